#include <climits>

#include "codelets/least_squares/cosamp.hpp"
#include "config/message.hpp"
#include "config/timeline/timeline.hpp"
#include "startile/tasks/least_squares.hpp"
#include "tasks/krylov/columns.hpp"
#include "tasks/least_squares/batches.hpp"
#include "tasks/least_squares/normal_equations.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/diagnosis.hpp"

namespace startile {
namespace detail {
namespace {

void check_sparsity(Index sparsity, Index rows, Index cols) {
  if (sparsity < 1 || sparsity > cols)
    refuse("the sparsity must be from 1 to A's {}, not {}", counted(cols, "column"), sparsity);
  if (std::min(3 * sparsity, cols) <= rows) return;
  refuse(
      "a sparsity of {} is too large for {}: CoSaMP fits up to 3 x {} columns at once, and needs a measurement for "
      "each; these allow a sparsity of at most {}",
      sparsity, counted(rows, "measurement"), sparsity, rows / 3);
}

RecoverResult summary_of(const std::vector<ColumnOutcome>& outcomes) {
  RecoverResult all;
  std::vector<std::string> named;
  for (Index column = 0; column < std::ssize(outcomes); ++column) {
    const auto& [ending, iterations, relative_residual, misfit] = outcomes[column];
    const Status status = ending == ColumnOutcome::converged           ? Status::converged
                          : ending == ColumnOutcome::out_of_iterations ? Status::max_iterations
                          : ending == ColumnOutcome::stalled           ? Status::stagnated
                                                                       : Status::not_finite;
    take_worst(all, {status, static_cast<Index>(iterations), relative_residual}, column, 1);
    if (status == Status::converged) continue;
    all.unfitted.push_back(column);
    if (named.size() <= 10) named.push_back(named.size() < 10 ? std::to_string(column + 1) : "...");
  }
  if (all.status == Status::not_finite) {
    all.message = "a signal leaves the range of its type; rescale A or y";
  } else if (!named.empty()) {
    all.message = fmt::format(
        "{} of {} could not be fitted ({}, counting from 1), with relative residuals of up to {:.2g}; "
        "set the tolerance to the level of the noise, or allow {}",
        all.unfitted.size(), counted(std::ssize(outcomes), "signal"), format_list(named), all.relative_residual,
        all.status == Status::max_iterations ? "more iterations" : "a larger sparsity");
  }
  return all;
}

}  // namespace
}  // namespace detail

template <Scalar T>
RecoverResult recover(const Matrix<T>& a, const Matrix<T>& y, Matrix<T>& x, Index sparsity,
                      const RecoverOptions& options) {
  const detail::TracedPhase phase("recover");
  using namespace detail;
  const SolveOptions limits{.rtol = options.rtol, .atol = options.atol, .max_iterations = options.max_iterations};
  if (y.rows() != a.rows()) refuse("A has {} rows, but the measurements have {}", a.rows(), y.rows());
  if (&x == &a) refuse("the signals and A must be two matrices");
  check_arguments(y, x, a.cols(), limits);
  check_sparsity(sparsity, a.rows(), a.cols());
  const double bytes = static_cast<double>(a.rows()) * static_cast<double>(a.cols()) * sizeof(T);
  if (bytes > INT_MAX)
    refuse("each rank holds A whole to recover signals, so it must be under 2 GiB, not {}", format_bytes(bytes));

  const NormalEquations<T> equations = normal_equations(a, 0, {a.rows() * a.cols()});
  if (equations.system.refusal) return {*equations.system.refusal};
  if (auto refusal = find_not_finite(y, "y")) return {*refusal};
  if (y.cols() == 0) return {};

  const Tile<T> panel = equations.panel.value();
  Tiles<double> weights(y.tiles().shared_context(), equations.system.vectors);
  submit_on_host<InOut<T>, Out<double>>("normalise", std::bind_front(normalise_columns<T>, equations.scale), panel,
                                        weights(0));
  const CosampArguments arguments{static_cast<int>(sparsity), relative_tolerance<T>(limits), options.atol,
                                  options.max_iterations};
  const Index width =
      std::min<Index>({16, a.rows(), a.cols(), ceil_div<Index>(y.cols(), y.tiles().context().cpu_workers())});
  return summary_of(solve_in_batches(
      y, x, width, [&](const Tile<T>& measured, const Tile<T>& signals, const Tile<ColumnOutcome>& outcomes) {
        submit_on_host<In<T>, In<double>, In<T>, Out<T>, Out<ColumnOutcome>>(
            "cosamp", std::bind_front(cosamp<T>, arguments), panel, weights(0), measured, signals, outcomes);
      }));
}

#define INSTANTIATE(T) \
  template RecoverResult recover(const Matrix<T>&, const Matrix<T>&, Matrix<T>&, Index, const RecoverOptions&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
