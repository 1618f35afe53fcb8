// The steps of a multigrid cycle on one block. T stands for the entries in the arrays of a PackedRows, and D for the
// diagonal. They exist in double precision only.
#pragma once

#include "codelets/sparse/rows_view.hpp"

namespace startile::detail {

/// How a sweep finds x for a row, from the sum s of its entries times the newest x.
enum class Relaxation {
  plain,         // x = (b − s) / D; t is left out
  first,         // t = b − s; x = t / D
  again,         // x = (b − s − t) / D; t = b − s
  back,          // x = (t − s) / D; b is left out
  back_and_keep  // the same, and then t = s
};

struct RelaxArguments {
  RowsFormat format;
  Stages stages;
  Relaxation relaxation = Relaxation::plain;
  bool backward = false;
};

/// Half a symmetric Gauss-Seidel sweep, row after row.
template <class>
using Relax = void(const RelaxArguments&, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<double> values,
                   In<double> diagonal, In<double> b, InOut<double> t, InOut<double> x);
STARTILE_CODELET(relax, Relax)

/// y = T x + D x + t at the anchors, or if b is given, b minus that. Only x and y must be given.
template <class>
using RowsProduct = void(const RowsFormat&, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<double> values,
                         In<int> anchors, In<double> diagonal, In<double> t, In<double> b, In<double> x, Out<double> y);
STARTILE_CODELET(rows_product, RowsProduct)

/// x += coarse at the anchors, and t += Tᵀ coarse. T and t may be left out.
template <class>
using Prolong = void(const RowsFormat&, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<double> values,
                     In<int> anchors, In<double> coarse, InOut<double> t, InOut<double> x);
STARTILE_CODELET(prolong, Prolong)

struct RelaxVectors {
  const double* diagonal;
  const double* b;
  double* t;
  double* x;

  /// The reciprocal does not wait for the row before, as a division would.
  STARTILE_HOST_DEVICE void finish(Relaxation relaxation, int row, double sum) const {
    const bool from_t = relaxation == Relaxation::back || relaxation == Relaxation::back_and_keep;
    const double start = from_t ? t[row] : relaxation == Relaxation::again ? b[row] - t[row] : b[row];
    x[row] = (start - sum) * (1 / diagonal[row]);
    if (relaxation == Relaxation::first || relaxation == Relaxation::again) t[row] = b[row] - sum;
    if (relaxation == Relaxation::back_and_keep) t[row] = sum;
  }
};

struct ProductVectors {
  const int* anchors;
  const double* diagonal;
  const double* t;
  const double* b;
  const double* x;
  double* y;

  [[nodiscard]] STARTILE_HOST_DEVICE int anchor(int row) const { return anchors != nullptr ? anchors[row] : row; }

  STARTILE_HOST_DEVICE void finish(int row, double sum) const {
    const int at = anchor(row);
    if (diagonal != nullptr) sum += diagonal[at] * x[at];
    if (t != nullptr) sum += t[at];
    y[row] = b != nullptr ? b[at] - sum : sum;
  }
};

/// Prolongs one coarse point, with add(column, term) for what goes to t.
template <class Offset, class Add>
STARTILE_HOST_DEVICE void prolong_point(const RowsView<Offset>& a, int row, int anchor, double coarse, double* x,
                                        Add add) {
  x[anchor] += coarse;
  if (a.starts == nullptr) return;
  for (Index k = a.starts[row]; k < a.starts[row + 1]; ++k) add(a.column(anchor, k), a.values[k] * coarse);
}

}  // namespace startile::detail
