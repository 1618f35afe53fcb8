#pragma once

#include "data/dense/cyclic_order.hpp"
#include "data/dense/tiles.hpp"

namespace startile::detail {

/// Collective. Throws InputError unless the description is sound, and each rank's array can hold its entries.
template <Scalar T>
void check_block_cyclic(const Context& context, const BlockCyclic<T>& array);

/// This rank's entries of the array's part, from that column of the part on.
template <Scalar T>
Block<T> own_entries(const Context& context, const BlockCyclic<T>& array, Index first_col);

/// Tiles that hold a matrix's rows and columns in these orders.
template <Scalar T>
struct Ordered {
  Tiles<T>& tiles;
  const CyclicOrder& rows;
  const CyclicOrder& cols;
};

/// An array's matrix in given orders. If both fit, the tiles are the array itself, and their end waits for their tasks.
/// Otherwise they are new ones on the same grid, which are yet to be filled.
template <Scalar T>
class CyclicTiles {
 public:
  CyclicTiles(const std::shared_ptr<Context>& context, const BlockCyclic<T>& array, CyclicOrder rows, CyclicOrder cols);
  /// In the array's own orders.
  CyclicTiles(const std::shared_ptr<Context>& context, const BlockCyclic<T>& array, Index edge)
      : CyclicTiles(context, array, {array.rows, edge}, {array.cols, edge}) {}

  [[nodiscard]] bool is_in_place() const { return is_in_place_; }
  [[nodiscard]] Matrix<T>& matrix() { return matrix_; }
  [[nodiscard]] Ordered<T> ordered() const { return {matrix_.tiles(), rows_, cols_}; }

 private:
  CyclicOrder rows_;
  CyclicOrder cols_;
  bool is_in_place_;
  Matrix<T> matrix_;
};

}  // namespace startile::detail
