// CoSaMP for a batch of signals. It runs on CPUs alone: sorting and gathering a few dozen columns at each step would
// leave a GPU idle.
#pragma once

#include "codelets/least_squares/column_outcome.hpp"
#include "codelets/registry/codelet.hpp"

namespace startile::detail {

struct CosampArguments {
  int sparsity = 1;
  double rtol = 0;
  double atol = 0;
  Index iterations = 0;
};

/// Scales each row of a panel, and so each column of A, to a norm of 1. `weights` gets the factors times `scale`.
template <Scalar T>
void normalise_columns(double scale, InOut<T> panel, Out<double> weights);

/// For each column of y, finds x with at most `sparsity` nonzeros and A x close to y, from the results of that.
/// The outcome's residual is ‖y − A x‖ / ‖y‖.
template <Scalar T>
void cosamp(const CosampArguments& arguments, In<T> panel, In<double> weights, In<T> y, Block<T> x,
            Out<ColumnOutcome> outcomes);

}  // namespace startile::detail
