#pragma once

#include <optional>

#include "codelets/sparse/spmv_sliced.hpp"
#include "data/sparse/sliced_block.hpp"
#include "tasks/sparse/exterior.hpp"

namespace startile::detail {

/// A sparse matrix of any shape, for products that are fused with vector updates. Each block multiplies one block of x
/// while the halo travels, and then the others in their order, so the bits do not depend on which ranks have those.
template <Scalar T>
class SlicedOperator {
 public:
  /// Collective. y and x are cut and spread like `outputs` and `inputs`. source(i) is the block of x that holds most of
  /// what block i needs, and has the same owner on any number of ranks; or −1 if there is none.
  SlicedOperator(const std::shared_ptr<Context>& context, const ScaledMatrix<Widened<T>>& matrix, const Tiling& outputs,
                 const Tiling& inputs, const std::function<Index(Index)>& source = std::identity());

  /// Collective. Submits y = α A x + β u + γ v, for this rank's blocks of y. u and v may be null, and none may be y.
  void multiply(const SlicedArguments& factors, Tiles<T>& x, Tiles<T>* u, Tiles<T>* v, Tiles<T>& y);

  /// Of this rank's blocks.
  [[nodiscard]] double bytes() const;

 private:
  struct Part {
    Index block;
    Index source;
    Resident<Slice> slices;
    Resident<std::uint16_t> words;
    Resident<T> values;
    Exterior<T> outside;
  };
  std::vector<Part> parts_;
  std::optional<Halo<T>> halo_;
};

}  // namespace startile::detail
