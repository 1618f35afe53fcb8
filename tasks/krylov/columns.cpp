#include "tasks/krylov/columns.hpp"

#include <cmath>

#include "config/message.hpp"
#include "tasks/checkpoint/checkpoint.hpp"
#include "tasks/vector/diagnosis.hpp"
#include "tasks/vector/status.hpp"

namespace startile::detail {

template <Scalar T>
void check_arguments(const Matrix<T>& b, const Matrix<T>& x, Index unknowns, const SolveOptions& options) {
  if (x.rows() != unknowns || x.cols() != b.cols()) {
    refuse("the solution is {}x{}, but the right-hand side is {}x{} and needs one of {}x{}", x.rows(), x.cols(),
           b.rows(), b.cols(), unknowns, b.cols());
  }
  if (&x == &b) refuse("the solution and the right-hand side must be two matrices");
  for (const double tolerance : {options.rtol.value_or(0), options.atol}) {
    if (!(tolerance >= 0) || std::isinf(tolerance))
      refuse("a tolerance must be finite and at least 0, not {}", tolerance);
  }
  for (const Index count : {options.max_iterations.value_or(0), options.fixed_iterations.value_or(0)}) {
    if (count < 0) refuse("a number of iterations must be at least 0, not {}", count);
  }
}

template <Scalar T>
std::optional<SolveResult> refuse_not_finite(const Matrix<T>& b, const Matrix<T>& x) {
  const std::optional<SolveResult> refusal = find_not_finite(b, "b");
  return refusal ? refusal : find_not_finite(x, "x0");
}

bool tell_monitors(Context& context, const SolveOptions& options, Index column, Index iteration,
                   double relative_residual) {
  const UsersTasks users(context.submission());
  if (options.monitor) options.monitor(column, iteration, relative_residual);
  if (!options.stop) return false;
  bool stops = false;
  context.world().together([&] { stops = options.stop(column, iteration, relative_residual); });
  return context.world().any(stops);
}

void take_worst(SolveResult& worst, const SolveResult& result, Index column, Index columns) {
  if (is_worse(result.status, worst.status) || (result.status == worst.status && worst.message.empty())) {
    worst.status = result.status;
    const bool name_column = columns > 1 && !result.message.empty();
    worst.message = (name_column ? fmt::format("column {}: ", column + 1) : "") + result.message;
  }
  worst.iterations = std::max(worst.iterations, result.iterations);
  worst.restarts = std::max(worst.restarts, result.restarts);
  worst.condition_estimate = std::fmax(worst.condition_estimate, result.condition_estimate);
  if (!(result.relative_residual <= worst.relative_residual) && !std::isnan(worst.relative_residual)) {
    worst.relative_residual = result.relative_residual;
  }
}

template <Scalar T>
SolveResult for_each_column(Matrix<T>& x, CheckpointStore* checkpoint, const std::function<SolveResult(Index)>& solve) {
  SolveResult worst;
  Index column = 0;
  CheckpointScope scope(checkpoint, "solve");
  scope.keep("column", column);
  Index status = stored_number(worst.status);
  scope.keep("status", status);
  worst.status = stored_status(status);
  scope.keep("message", worst.message);
  scope.keep("iterations", worst.iterations);
  scope.keep("restarts", worst.restarts);
  scope.keep("relative_residual", worst.relative_residual);
  scope.keep("condition", worst.condition_estimate);
  scope.keep("x", x, [&](Index /*i*/, Index j) { return x.tiles().cols().start(j) < column; });
  for (; column < x.cols(); ++column) {
    take_worst(worst, solve(column), column, x.cols());
    status = stored_number(worst.status);
  }
  x.tiles().context().wait();
  return worst;
}

#define INSTANTIATE(T)                                                                           \
  template void check_arguments(const Matrix<T>&, const Matrix<T>&, Index, const SolveOptions&); \
  template std::optional<SolveResult> refuse_not_finite(const Matrix<T>&, const Matrix<T>&);     \
  template SolveResult for_each_column(Matrix<T>&, CheckpointStore*, const std::function<SolveResult(Index)>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
