#pragma once

#include "codelets/sparse/halo.hpp"
#include "tasks/sparse/halo.hpp"

namespace startile::detail {

/// Finds what lists of couplings need of other ranks, and makes their places point into that instead of the blocks.
template <Scalar T>
typename Halo<T>::Needs point_into_halo(const Tiling& vectors, int rank, std::span<std::vector<Coupling<T>>> lists);

/// The entries of a block of rows in other blocks' columns, ready for tasks.
template <Scalar T>
class Exterior {
 public:
  Exterior() = default;
  /// For couplings that point into a halo.
  Exterior(const std::shared_ptr<Context>& context, std::vector<Coupling<T>> couplings);

  [[nodiscard]] bool empty() const { return parts_.empty(); }
  [[nodiscard]] double bytes() const;

  /// Submits y += factor C x, in the order of the blocks of x. Given the block of x that matches y, it adds
  /// their product's share to `terms`.
  void multiply(CouplingArguments arguments, Tiles<T>& x, const Halo<T>& halo, const Tile<T>& y,
                const Tile<T>& own_x = {}, const Tile<Terms>& terms = {}) const;

 private:
  struct Part {
    std::vector<Index> sources;
    Resident<CoupledRow> rows;
    Resident<SourcePlace> places;
    Resident<T> values;
  };

  std::vector<Part> parts_;
};

}  // namespace startile::detail
