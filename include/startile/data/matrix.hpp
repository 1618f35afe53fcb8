#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "startile/config/runtime.hpp"
#include "startile/config/scalar.hpp"

namespace startile {

namespace detail {
template <class T>
class Tiles;
class TileStore;

/// Names a tile, on any rank, whether or not that rank has it.
struct TileId {
  TileStore* store = nullptr;
  Index i = 0;
  Index j = 0;
};
}  // namespace detail

/// A grid of ranks. Tile (i, j) belongs to rank (i mod rows) · cols + (j mod cols).
struct Grid {
  int rows = 0;
  int cols = 0;
};

/// How a matrix is cut and spread. Matrices that meet in an operation should have the same tile edge.
struct Layout {
  Index tile = 1024;
  /// 0 × 0 stands for the squarest grid of all ranks. A smaller grid leaves the last ranks without tiles.
  Grid grid{};
};

/// Names one tile of a matrix, on any rank, as an operand of a Codelet. T is const for one that may only be read.
template <class T>
struct TileRef {
  /// The position of its first entry in the matrix.
  Index top;
  Index left;
  detail::TileId id;

  operator TileRef<const T>() const { return {top, left, id}; }  // NOLINT(*-explicit-*)
};

/// A dense matrix of tiles, block-cyclic over the ranks. A vector is a matrix with one column.
/// Every rank makes the same calls on it, in the same order.
template <Scalar T>
class Matrix {
 public:
  /// Zeros, in tiles that the matrix owns. Throws InputError for a bad shape or layout, SystemError if it cannot fit.
  Matrix(const Runtime& runtime, Index rows, Index cols, const Layout& layout = {});

  /// Partitions the caller's column-major array in place. On several ranks, `local` holds the rank's own tiles side
  /// by side, as in ScaLAPACK. The array must outlive the matrix; touch it only after sync() or the destructor.
  static Matrix wrap(const Runtime& runtime, Index rows, Index cols, T* local, Index leading_dimension,
                     const Layout& layout = {});

  /// The same for a matrix of which each rank has some whole rows, in the order of the ranks and without padding:
  /// the right-hand side and solution of a sparse system, say. A rank's part must be under 2 GiB.
  static Matrix wrap_rows(const Runtime& runtime, T* local, Index local_rows, Index cols = 1);

  /// Zeros, all on one rank: in one tile, or in square ones of the given edge. It throws as the constructor does.
  static Matrix on_rank(const Runtime& runtime, int rank, Index rows, Index cols, Index tile = 0);

  explicit Matrix(std::unique_ptr<detail::Tiles<T>> tiles);
  Matrix(Matrix&& other) noexcept;
  Matrix& operator=(Matrix&& other) noexcept;
  ~Matrix();

  [[nodiscard]] Index rows() const;
  [[nodiscard]] Index cols() const;

  /// How many rows and columns of tiles there are.
  [[nodiscard]] Index tile_rows() const;
  [[nodiscard]] Index tile_cols() const;
  /// Throws InputError for a tile that the matrix does not have.
  [[nodiscard]] TileRef<T> tile(Index i, Index j = 0);
  [[nodiscard]] TileRef<const T> tile(Index i, Index j = 0) const;

  /// Sets each entry to value(row, column). Each rank asks for its own entries only, on the calling thread.
  void fill(const std::function<T(Index, Index)>& value);
  /// Shows each of this rank's own entries to see(row, column, value), on the calling thread.
  void visit(const std::function<void(Index, Index, T)>& see) const;
  /// One entry, on every rank.
  [[nodiscard]] T at(Index row, Index col) const;
  /// All entries in column-major order, on every rank.
  [[nodiscard]] std::vector<T> gather() const;
  /// Waits for all tasks. A wrapped array is then current, and may be changed until the next operation.
  void sync();

  [[nodiscard]] detail::Tiles<T>& tiles() const { return *tiles_; }

 private:
  std::unique_ptr<detail::Tiles<T>> tiles_;
};

/// A matrix as a product reads it: itself, its transpose or its adjoint. Nothing is copied.
template <Scalar T>
class View {
 public:
  View(const Matrix<T>& matrix, Op op = Op::none) : matrix_(&matrix), op_(op) {}  // NOLINT(*-explicit-*)

  [[nodiscard]] const Matrix<T>& matrix() const { return *matrix_; }
  [[nodiscard]] Op op() const { return op_; }
  [[nodiscard]] Index rows() const { return op_ == Op::none ? matrix_->rows() : matrix_->cols(); }
  [[nodiscard]] Index cols() const { return op_ == Op::none ? matrix_->cols() : matrix_->rows(); }

 private:
  const Matrix<T>* matrix_;
  Op op_;
};

template <Scalar T>
View<T> transpose(const Matrix<T>& matrix) {
  return {matrix, Op::transpose};
}

template <Scalar T>
View<T> adjoint(const Matrix<T>& matrix) {
  return {matrix, Op::adjoint};
}

}  // namespace startile
