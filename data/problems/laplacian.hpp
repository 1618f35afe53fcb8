#pragma once

#include "data/sparse/sparse_rows.hpp"

namespace startile::detail {

/// The Laplacian on a cube of points with zeros around it: −1 for each of a point's 6 or 26 neighbours, and their
/// number on the diagonal. Points are numbered with x running fastest.
struct Laplacian {
  Index edge = 0;
  /// 7 or 27.
  int points = 7;

  [[nodiscard]] Index rows() const { return edge * edge * edge; }
  [[nodiscard]] Index entries() const;

  /// Collective. Each rank makes its own share of the rows.
  template <Scalar T>
  [[nodiscard]] SparseRows<T> generate(const std::shared_ptr<Context>& context) const;
};

}  // namespace startile::detail
