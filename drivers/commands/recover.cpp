#include "drivers/commands/solver.hpp"
#include "startile/tasks/least_squares.hpp"
#include "tasks/dense/blocking.hpp"

namespace startile::detail {
namespace {

template <Scalar T>
int recover_signals(Job& job, const Operand& sensing, const Operand& measured, bool flat, Index sparsity,
                    const RecoverOptions& options) {
  const Index m = sensing.info().rows;
  const Index n = sensing.info().cols;
  const Index signals = measured.info().cols;
  Layout layout = job.wished_layout();
  if (layout.tile == 0) layout.tile = tile_that_fits(*job.runtime().context(), 1024, sizeof(T));
  layout = checked_layout(m, n, layout, sizeof(T), job.runtime().ranks());
  Matrix<T> a = sensing.allocate<T>(layout);
  Matrix<T> y = measured.allocate<T>(layout);
  Matrix<T> x(job.runtime(), n, signals, layout);
  job.phase("load", [&] {
    sensing.load_into(a);
    measured.load_into(y);
  });
  Report& report = job.report();
  report.line("recover",
              fmt::format("{} of {} unknowns, at most {} nonzero, from {} each, {}", counted(signals, "signal"), n,
                          sparsity, counted(m, "measurement"), name_of(scalar_type<T>)));

  RecoverResult result;
  job.measure([] {}, [&] { result = recover(a, y, x, sparsity, options); }, [] { return "fitting"; });
  report.field("signals", signals);
  report.field("sparsity", sparsity);
  for (Index& column : result.unfitted) ++column;  // reports count from 1
  report.field("unfitted", result.unfitted);
  report.field("iterations", result.iterations);
  report.field("relative_residual", result.relative_residual);
  if (has_solution(result.status)) {
    report.line("fitted", fmt::format("{} of {}, in up to {}", signals - std::ssize(result.unfitted), signals,
                                      counted(result.iterations, "iteration")));
    report.line("residual", fmt::format("{:.2e} at most, relative to y and recomputed", result.relative_residual));
    const auto check = [&] { return check_solution(a, y, x, result.relative_residual + 16 * epsilon<T>, 0, false); };
    if (job.checks() && !job.verify(check)) return job.finish(layout, "check_failed", check_failure);
    job.save(x, flat);
  }
  return job.finish(layout, std::string(to_string(result.status)), result.message);
}

int run_recover(const Options& options) {
  const std::optional<Index> sparsity = options.integer("sparsity", 1);
  if (!sparsity) refuse("recover needs --sparsity K, the most nonzeros that a signal has");
  RecoverOptions limits{options.tolerance("rtol"), options.tolerance("atol").value_or(0)};
  limits.max_iterations = options.integer("max-iterations", 0).value_or(limits.max_iterations);
  Job job(options, options.text("output"));
  const Operand a = job.open_first(options);
  Operand y = job.open(options.operands()[1], 1, {"y", a.info().rows}, &a);
  const bool flat = y.fit_to(a);
  return visit_scalar(job.choose_type({&a, &y}),
                      [&](auto zero) { return recover_signals<decltype(zero)>(job, a, y, flat, *sparsity, limits); });
}

}  // namespace

Command recover_command() {
  return {"recover",
          {"A", "y"},
          "Finds the sparse x behind measurements y = A x, by CoSaMP.\n"
          "Each column of y is one signal. Those that cannot be fitted are listed, and get the best x that was found.",
          "startile recover a.npy y.npy --sparsity 10 -o x.npy",
          with_operation_options(
              {{"sparsity", "K", "the most nonzeros that a signal has; at most a third of A's rows"},
               {"rtol", "X", "fitted means |y - A x| <= X |y| (default 1e-8, or 1e-5 in single precision)"},
               {"atol", "X", "or |y - A x| <= X (default 0); set one of them to the level of the noise"},
               {"max-iterations", "N", "for each signal (default 100)"}}),
          run_recover};
}

}  // namespace startile::detail
