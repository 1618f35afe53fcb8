// Products of a matrix with one vector in extended precision, which the checks compare. They use none of the codelets.
#pragma once

#include <cmath>
#include <mutex>
#include <random>
#include <vector>

#include "data/sparse/sparse_blocks.hpp"
#include "startile/data/sparse_matrix.hpp"
#include "tasks/dense/residual.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {

using Wide = long double;
template <class T>
using WideOf = std::conditional_t<is_complex<T>, std::complex<Wide>, Wide>;

/// A vector that every rank has, with a size for each entry that bounds its rounding error.
template <class T>
struct Probe {
  std::vector<WideOf<T>> values;
  std::vector<Wide> sizes;

  explicit Probe(Index count) : values(count), sizes(count) {}

  void sum_over(const Communicator& ranks) {
    ranks.sum_each(std::span(reinterpret_cast<Wide*>(values.data()), values.size() * parts<T>));
    ranks.sum_each(std::span(sizes));
  }
};

/// How the sizes of a product come from those of its terms.
enum class Growth { sum, root_of_squares };

/// y += op(tile) x.
template <Scalar T>
void multiply_tile(In<T> tile, Op op, const WideOf<T>* x, const Wide* x_sizes, Growth growth, Probe<T>& y) {
  constexpr int chunk = 16;  // columns at a time, so that sums stay in registers and lines stay in the cache
  const int inner = op == Op::none ? tile.cols : tile.rows;
  for (int start = 0; start < inner; start += chunk) {
    for (int i = 0; i < static_cast<int>(y.values.size()); ++i) {
      WideOf<T> value = 0;
      Wide size = 0;
      for (int j = start; j < std::min(inner, start + chunk); ++j) {
        const T stored = op == Op::none ? tile(i, j) : tile(j, i);
        const auto entry = scalar_cast<WideOf<T>>(op == Op::adjoint ? conjugate(stored) : stored);
        const Wide term = (std::fabs(real_part(entry)) + std::fabs(imaginary_part(entry))) * x_sizes[j];
        value += entry * x[j];
        size += growth == Growth::sum ? term : term * term;
      }
      y.values[i] += value;
      y.sizes[i] += size;
    }
  }
}

/// With `hermitian`, the lower triangle of the matrix stands for the upper one too. With `load`, the matrix is blank,
/// and each tile is loaded for its turn.
template <Scalar T>
Probe<T> multiply(const View<T>& a, const Probe<T>& x, Growth growth, bool hermitian = false,
                  const TileLoader<T>& load = {}) {
  Probe<T> y(a.rows());
  std::mutex mutex;
  const auto add = [&](In<T> tile, Op op, Index top, Index left) {
    const int rows = op == Op::none ? tile.rows : tile.cols;
    if (op != Op::none) std::swap(top, left);
    Probe<T> part(rows);
    multiply_tile(tile, op, &x.values[left], &x.sizes[left], growth, part);
    const std::lock_guard lock(mutex);
    for (int i = 0; i < rows; ++i) {
      y.values[top + i] += part.values[i];
      y.sizes[top + i] += part.sizes[i];
    }
  };
  const auto take = [&](In<T> tile, Index top, Index left) {
    if (!hermitian) return add(tile, a.op(), top, left);
    for (int j = 0; j < (top == left ? tile.cols : top > left ? 1 : 0); ++j) {
      // A tile on the diagonal goes column by column.
      const int below = top == left ? j + 1 : 0;
      const In<T> part{{&tile(below, j), tile.rows - below, top == left ? 1 : tile.cols, tile.ld}};
      const T diagonal = real_part(tile(j, j));
      if (top == left) add({{&diagonal, 1, 1, 1}}, Op::none, top + j, left + j);
      if (part.rows == 0) continue;
      add(part, Op::none, top + below, left + j);
      add(part, Op::adjoint, top + below, left + j);
    }
  };
  Tiles<T>& tiles = a.matrix().tiles();
  tiles.for_each_local([&](Index i, Index j) {
    if (!load) return;
    load(tiles(i, j));
    submit_on_host<In<T>>(
        "check", [&, i, j](In<T> tile) { take(tile, tiles.rows().start(i), tiles.cols().start(j)); }, tiles(i, j));
    tiles.discard(i, j);
  });
  visit_written_tiles("check", tiles, take);
  y.sum_over(a.matrix().tiles().context().world());
  if (growth == Growth::root_of_squares) {
    for (Wide& size : y.sizes) size = std::sqrt(size);
  }
  return y;
}

template <Scalar T>
Probe<T> multiply(const SparseMatrix<T>& a, const Probe<T>& x, Growth /*sum*/, bool turned = false) {
  const Csr<T>& own = a.blocks().own;
  Probe<T> y(turned ? a.cols() : a.rows());
  for (Index row = 0; row < own.rows(); ++row) {
    for (Index k = own.starts[row]; k < own.starts[row + 1]; ++k) {
      const Index to = turned ? own.columns[k] : own.first_row + row;
      const Index from = turned ? own.first_row + row : own.columns[k];
      y.values[to] += scalar_cast<WideOf<T>>(turned ? conjugate(own.values[k]) : own.values[k]) * x.values[from];
      y.sizes[to] += magnitude(own.values[k]) * x.sizes[from];
    }
  }
  y.sum_over(a.blocks().context->world());
  return y;
}

template <Scalar T>
Probe<T> multiply_adjoint(const SparseMatrix<T>& a, const Probe<T>& x) {
  return multiply(a, x, Growth::sum, true);
}

template <Scalar T>
Probe<T> multiply_adjoint(const Matrix<T>& a, const Probe<T>& x) {
  return multiply(adjoint(a), x, Growth::sum);
}

template <Scalar T>
Probe<T> column_of(const Matrix<T>& a, Index col) {
  Probe<T> column(a.rows());
  visit_tiles<In>("check", a.tiles(), [&](In<T> tile, Index top, Index left) {
    if (col < left || col >= left + tile.cols) return;
    for (int i = 0; i < tile.rows; ++i) {
      column.values[top + i] = scalar_cast<WideOf<T>>(tile(i, col - left));
      column.sizes[top + i] = std::abs(column.values[top + i]);
    }
  });
  column.sum_over(a.tiles().context().world());
  return column;
}

template <Scalar T>
Probe<T> random_signs(Index count) {
  Probe<T> signs(count);
  std::mt19937_64 random(count);
  for (Index j = 0; j < count; ++j) {
    // Sizes other than 1, or swapping two columns could go unseen half the time.
    signs.sizes[j] = 1 + static_cast<Wide>(random() % 1024) / 1024;
    signs.values[j] = random() % 2 == 0 ? signs.sizes[j] : -signs.sizes[j];
  }
  return signs;
}

}  // namespace startile::detail
