#include <atomic>
#include <cmath>

#include "drivers/commands/job.hpp"
#include "startile/startile.hpp"

namespace startile::detail {
namespace {

/// `seconds` is 0 if A was refused before its factorisation.
template <Scalar T>
void report_factorisation(Job& job, const CholeskyResult<T>& result, Index order, Index columns, double seconds,
                          double resumed_part) {
  Report& report = job.report();
  if (seconds == 0) {
    for (const char* field : {"seconds", "seconds_min", "seconds_max", "gflops"}) report.field(field, 0.0);
  } else {
    const auto n = static_cast<double>(order);
    const double flops = n * n * (n / 3 * (1 - resumed_part) + 2 * static_cast<double>(columns)) * parts<T> * parts<T>;
    report.field("gflops", result.pivot ? NAN : flops / seconds / 1e9);
    if (!result.pivot) report.line("rate", fmt::format("{:.4g} GFLOP/s", flops / seconds / 1e9));
    job.report_resumption("step");
  }
  if (result.pivot) report.field("pivot", *result.pivot + 1);
  if (result.log_determinant) {
    report.field("log_determinant", *result.log_determinant);
    report.line("log det", fmt::format("{:.12g}", *result.log_determinant));
  }
  if (!result.relative_residual) return;
  report.field("relative_residual", *result.relative_residual);
  report.line("residual", fmt::format("{:.2e}, relative to b and recomputed", *result.relative_residual));
}

/// `flat`: the solution has one dimension.
template <Scalar T>
int factor_or_solve(Job& job, const Operand& a, const std::optional<Operand>& b, bool flat) {
  const Index n = a.info().rows;
  const Index columns = b ? b->info().cols : 0;
  const MatrixSource<T> source = source_from<T>(a);
  const auto [layout, bytes] = plan_cholesky<T>(job.runtime(), n, columns, job.wished_layout(), !source.load_tile);
  job.require_memory(bytes, tile_entries(n, std::max(n, columns), layout), "solve with cg, which keeps it sparse");
  job.report().line("cholesky", fmt::format("{0}x{0}, {1}{2}", n, name_of(scalar_type<T>),
                                            b ? ", " + counted(columns, "right-hand side") : ""));

  std::atomic<double> submitted = 0;
  double seconds = 0;
  const auto run_phase = [&](std::string_view phase, const std::function<void()>& work,
                             const std::function<void()>& reset) {
    if (!reset) return job.phase(std::string(phase), work);
    seconds = job.measure(reset, work, [&] { return fmt::format("{:.0f}%", std::min(99.0, 100 * submitted)); });
  };
  CholeskyTiming timing{[&](double part) { submitted = part; }, run_phase};
  const MatrixSource<T> sides = b ? source_from<T>(*b) : MatrixSource<T>();
  const CholeskyResult<T> result =
      timed_cholesky(job.runtime(), source, b ? &sides : nullptr, {layout, job.checks(), job.checkpoint()}, timing);

  report_factorisation(job, result, n, columns, seconds, timing.resumed_part);
  const bool passed = !result.check || job.verify([&] { return *result.check; });
  if (!passed && (result.matrix || result.status == Status::singular))
    return job.finish(layout, "check_failed", check_failure);
  if (!result.matrix) return job.finish(layout, std::string(to_string(result.status)), result.message);
  if (!result.message.empty() && job.runtime().rank() == 0) tell("warning: " + result.message);
  job.save(*result.matrix, flat);
  return job.finish(layout, "ok");
}

int run_cholesky(const Options& options) {
  Job job(options, options.text("output"));
  const Operand a = job.open_first(options);
  if (a.info().rows != a.info().cols) refuse("cholesky needs a square matrix, not {}", a.describe());
  std::optional<Operand> b;
  if (options.operands().size() > 1) b = job.open_right_side(options, a);  // without it, L is wanted
  const bool flat = b && b->fit_to(a);
  return visit_scalar(job.choose_type({&a, b ? &*b : nullptr}),
                      [&](auto zero) { return factor_or_solve<decltype(zero)>(job, a, b, flat); });
}

}  // namespace

Command cholesky_command() {
  return {"cholesky",
          {"A", "[b]"},
          "Factors a symmetric or Hermitian positive definite A as L L', or with b solves A x = b.\n"
          "The result is L, with zeros above its diagonal, or a solution for each column of b.",
          "startile cholesky a.npy b.npy -o x.npy",
          with_checkpoint_options({}),
          run_cholesky};
}

}  // namespace startile::detail
