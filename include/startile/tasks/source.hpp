#pragma once

#include <functional>

#include "startile/tasks/vectors.hpp"

namespace startile {

/// A matrix that can be read again and again, so that a job need not keep a copy of it.
template <Scalar T>
struct MatrixSource {
  Index rows = 0;
  Index cols = 0;
  /// Collective. Sets every entry of a matrix of that shape.
  std::function<void(Matrix<T>&)> load{};
  /// May be empty. Submits a task that sets one tile; only the rank that owns the tile calls it.
  std::function<void(TileRef<T>)> load_tile{};
};

/// `matrix` must outlive the source.
template <Scalar T>
MatrixSource<T> source_of(const Matrix<T>& matrix) {
  return {matrix.rows(), matrix.cols(), [&matrix](Matrix<T>& into) { copy(matrix, into); }};
}

template <Scalar T>
MatrixSource<T> source_of(const Matrix<T>&& temporary) = delete;

}  // namespace startile
