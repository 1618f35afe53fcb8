// The steps of an LU factorisation with partial pivoting.
#pragma once

#include "codelets/dense/panel.hpp"

namespace startile::detail {

/// Overwrites the panel with L and U, as LAPACK does. Row k was swapped with row pivots[k] − 1: of the entries with the
/// largest |re| + |im|, the first. A column of zeros is passed over.
template <class T>
using Getrf = void(const PanelArguments&, InOut<T> panel, Out<int> pivots);
STARTILE_CODELET(getrf, Getrf)

/// What the swaps of one panel do to a row of its top tile. Together they reorder that tile, and then exchange some of
/// its rows with rows below. No two exchanges share a row, so those may come in any order.
struct RowMove {
  /// The row of the top tile that comes here first.
  int source;
  /// The row that it is then exchanged with, counted from the top tile's first; or 0.
  int partner;
};

struct SwapArguments {
  bool reorders;
  /// Makes the moves backwards.
  bool undoes;
  /// The first row of each tile below, counted like the partners.
  int starts[ManyInOut<float>::capacity]{};  // NOLINT(*-avoid-c-arrays): device code reads it
};

/// Reorders the top tile if it is asked to, and makes those exchanges whose partners lie in these tiles.
template <class T>
using SwapRows = void(const SwapArguments&, In<RowMove> moves, InOut<T> top, ManyInOut<T> below);
STARTILE_CODELET(swap_rows, SwapRows)

/// The row of these tiles that has this number; empty if there is none.
template <class T>
STARTILE_HOST_DEVICE Block<T> partner_row(const SwapArguments& how, const ManyInOut<T>& below, int partner) {
  for (int k = 0; k < below.count; ++k) {
    const int row = partner - how.starts[k];
    if (row >= 0 && row < below[k].rows) return {&below[k](row, 0), 1, below[k].cols, below[k].ld};
  }
  return {};
}

}  // namespace startile::detail
