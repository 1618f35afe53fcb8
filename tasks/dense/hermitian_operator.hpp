#pragma once

#include <map>

#include "tasks/vector/system_operator.hpp"

namespace startile::detail {

/// Of each tile and its mirror, one is read: the half ring below the diagonal, wrapping round to the top.
/// Unlike a triangle, that gives every row and column of tiles, and so every rank, the same work.
inline bool is_read(Index i, Index j, Index count) {
  const Index below = (i - j + count) % count;
  return 2 * below < count || (2 * below == count && i > j);
}

/// y = A x, reading n²/2 entries. A's tiles never move: pieces of x go to them, and their products to y's owners.
/// x may have several columns side by side in its tiles, which then share the pass over A.
template <Scalar T>
class HermitianOperator final : public SystemOperator<T> {
 public:
  /// `a` must outlive it.
  explicit HermitianOperator(Tiles<T>& a);

  /// Each block of its vectors lies with the tile on the diagonal.
  [[nodiscard]] Tiling vectors() const;

 private:
  void submit_product(const Matrix<T>& x, Matrix<T>& y) override;
  /// Finds the tasks that concern this rank.
  void plan();
  Tiles<T>& products_for(Index columns);

  Tiles<T>& a_;
  std::optional<Tiles<T>> products_;  // (i, j): A(i, j) x(j)
  std::vector<std::pair<Index, Index>> order_;
  /// For each block of y that this rank adds up or contributes to, the columns of its own products.
  std::map<Index, std::vector<Index>> sums_;
};

}  // namespace startile::detail
