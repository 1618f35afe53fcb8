// K-FAC's symmetric factors. Each is kept, and travels, as a vector: its lower triangle, column after column.
#pragma once

#include <algorithm>

#include "learning/codelets/blocks.hpp"

namespace startile::learning {

/// Where entry (i, j), with i ≥ j, lies in such a vector.
STARTILE_HOST_DEVICE inline Index packed_place(Index order, Index i, Index j) {
  return i + j * (2 * order - j - 1) / 2;
}

inline Index packed_size(Index order) { return order * (order + 1) / 2; }

/// The panel starts on the diagonal, in column `first`.
template <class T>
struct PackEntry {
  int order, first;
  Block<const T> panel;
  Block<T> packed;

  STARTILE_HOST_DEVICE void operator()(int i, int j) const {
    if (i >= j) packed[packed_place(order, first + i, first + j)] = panel(i, j);
  }
};

/// x xᵀ over the first `count` columns of x. It goes through `panel`, which needs x's rows and any columns.
struct KroneckerFactor {
  static constexpr const char* name = "kronecker_factor";

  template <class Backend, class T>
  static void run(const int& count, In<T> x, Out<T> panel, Out<T> packed) {
    const Block<const T> used = columns_of(x, 0, count);
    for (int first = 0; first < x.rows; first += panel.cols) {
      const Block<T> part{panel.data, x.rows - first, std::min(panel.cols, x.rows - first), panel.ld};
      multiply<Backend>(rows_of(used, first, part.rows), Op::none, rows_of(used, first, part.cols), Op::transpose,
                        part);
      Backend::each(part.rows, part.cols, PackEntry<T>{x.rows, first, to_read(part), packed});
    }
  }
};

template <class T>
struct DiagonalEntry {
  int order;
  Block<const T> packed;

  STARTILE_HOST_DEVICE double operator()(int i, int /*col*/) const {
    return static_cast<double>(packed[packed_place(order, i, i)]) / order;
  }
};

struct MeanDiagonal {
  static constexpr const char* name = "mean_diagonal";

  template <class Backend, class T>
  static void run(const int& order, In<T> packed, Out<double> mean) {
    fill<Backend>(mean, 0);
    Backend::add_up(order, 1, DiagonalEntry<T>{order, packed}, mean.data);
  }
};

struct DampingArguments {
  int order;
  /// Of the tile in the whole factor.
  int top, left;
  double damping;
};

/// The two factors of a layer share the damping λ in proportion to their sizes: each gains √(λ own / other).
template <class T>
struct DampEntry {
  DampingArguments how;
  Block<const double> own_mean, other_mean;
  Block<const T> packed;
  Block<T> tile;

  STARTILE_HOST_DEVICE void operator()(int i, int j) const {
    const int row = how.top + i;
    const int col = how.left + j;
    tile(i, j) = row >= col ? packed[packed_place(how.order, row, col)] : T(0);
    if (row != col) return;
    const double ratio = *own_mean > 0 && *other_mean > 0 ? *own_mean / *other_mean : 1;
    tile(i, j) += static_cast<T>(std::sqrt(how.damping * ratio));
  }
};

/// One tile of the lower triangle of a damped factor.
struct Damp {
  static constexpr const char* name = "damp";

  template <class Backend, class T>
  static void run(const DampingArguments& how, In<double> own_mean, In<double> other_mean, In<T> packed, Out<T> tile) {
    Backend::each(tile.rows, tile.cols, DampEntry<T>{how, own_mean, other_mean, packed, tile});
  }
};

}  // namespace startile::learning
