#include "tasks/krylov/cg.hpp"
#include "drivers/commands/solver.hpp"
#include "tasks/krylov/driver.hpp"
#include "tasks/krylov/narrow.hpp"
#include "tasks/solve/dense_system.hpp"
#include "tasks/solve/sparse_system.hpp"

namespace startile::detail {
namespace {

const std::vector<std::pair<std::string, Preconditioner>>& preconditioners() {
  static const std::vector<std::pair<std::string, Preconditioner>> by_name{{"none", Preconditioner::none},
                                                                           {"jacobi", Preconditioner::jacobi},
                                                                           {"sgs", Preconditioner::sgs},
                                                                           {"ic0", Preconditioner::ic0}};
  return by_name;
}

const std::vector<std::pair<std::string, CgVariant>>& variants() {
  static const std::vector<std::pair<std::string, CgVariant>> by_name{{"classic", CgVariant::classic},
                                                                      {"single-reduction", CgVariant::single_reduction},
                                                                      {"pipelined", CgVariant::pipelined}};
  return by_name;
}

/// The vectors that an iteration reads or writes, counted once for each pass.
int vector_passes(Preconditioner kind, CgVariant variant) {
  const int applying = kind == Preconditioner::none ? 2 : kind == Preconditioner::jacobi ? 3 : 6;
  if (variant == CgVariant::classic)
    return kind == Preconditioner::none ? 10 : kind == Preconditioner::jacobi ? 12 : 18;
  return applying + (variant == CgVariant::pipelined ? 25 : 15);
}

template <Scalar T>
void report_solve(SolverJob& solver, Preconditioner preconditioner, const System<T>& system, const SolveResult& result,
                  Index entries, double seconds_each) {
  Report& report = solver.job.report();
  const CgVariant variant = solver.options.variant;
  const auto n = static_cast<double>(solver.rows());
  const bool in_single = system.narrow && !system.narrow->fell_short;
  const double bytes = (in_single ? system.narrow->system.matrix_bytes : system.matrix_bytes) +
                       vector_passes(preconditioner, variant) * n * (in_single ? sizeof(Narrow<T>) : sizeof(T));
  const double flops = (is_complex<T> ? 8.0 : 2.0) * static_cast<double>(entries) + 12.0 * parts<T> * n;
  report.field("nonzeros", entries);
  report.field("storage", system.storage);
  report.field("preconditioner", name_in(preconditioners(), preconditioner));
  report.field("variant", name_in(variants(), variant));
  report.field("gflops", flops / seconds_each / 1e9);
  report.field("bytes_per_second", bytes / seconds_each);
  if (preconditioner == Preconditioner::ic0) report.field("diagonal_shift", system.shift);
  if (system.narrow) {
    report.field("mixed_precision", in_single ? "used" : "fell_back");
    report.line("precision", in_single ? "mixed" : "single fell short, so it went on in double");
  }
  if (system.refusal) return;

  report.line("method",
              fmt::format("{}, preconditioner {}{}, A as {}", name_in(variants(), variant),
                          name_in(preconditioners(), preconditioner),
                          system.shift > 0 ? fmt::format(" (diagonal shifted by {:g} of itself)", system.shift) : "",
                          system.storage));
  if (result.iterations > 0) {
    report.line("iterations", fmt::format("{}{}, {:.3g} ms each, moving {:.3g} GB/s", result.iterations,
                                          result.restarts > 0 ? " with " + counted(result.restarts, "restart") : "",
                                          1e3 * seconds_each, bytes / seconds_each / 1e9));
  }
  if (!std::isnan(result.relative_residual)) {
    report.line("residual", fmt::format("{:.2e}, relative to b and recomputed", result.relative_residual));
  }
  if (!std::isnan(result.condition_estimate)) {
    report.line("condition", fmt::format("at least {:.3g}, after preconditioning", result.condition_estimate));
  }
}

template <Scalar T, class AnyMatrix>
int solve_with(SolverJob& solver, Preconditioner preconditioner, const AnyMatrix& a, Index entries,
               const std::function<System<T>()>& set_up) {
  Job& job = solver.job;
  if (job.checkpoint() != nullptr) {
    job.checkpoint()->expect("preconditioner", name_in(preconditioners(), preconditioner));
    job.checkpoint()->expect("variant", name_in(variants(), solver.options.variant) +
                                            (solver.options.mixed_precision ? ", mixed precision" : ""));
  }
  SolverJob::Vectors<T> vectors = solver.load_vectors<T>(a);
  System<T> system;
  job.phase("setup", [&] { system = set_up(); });
  job.report().line("cg", fmt::format("{0}x{0}, {1}, {2}, {3}", solver.rows(),
                                      solver.a.is_sparse() ? counted(entries, "nonzero") : "dense",
                                      name_of(scalar_type<T>), counted(solver.columns(), "right-hand side")));

  SolveResult result;
  const double seconds = solver.measure(vectors.x, [&] {
    result = solve(system, cg_method(solver.options.variant), vectors.b, vectors.x, solver.options, job.checkpoint());
  });
  const Index iterated = solver.iterations_run();
  report_solve(solver, preconditioner, system, result, entries,
               iterated > 0 ? seconds / static_cast<double>(iterated) : HUGE_VAL);
  return solver.finish(result, vectors.x, [&](double rtol, bool scaled) {
    return check_solution(a, vectors.b, vectors.x, rtol, solver.options.atol, scaled);
  });
}

template <Scalar T>
int solve_dense(SolverJob& solver, Preconditioner preconditioner) {
  Job& job = solver.job;
  const Index n = solver.rows();
  solver.lay_out_dense(plan_cg<T>(job.runtime(), n, solver.columns(), job.wished_layout(), preconditioner));
  Matrix<T> a = solver.a.allocate<T>(solver.layout());
  job.phase("load", [&] { solver.a.load_into(a); });
  return solve_with<T>(solver, preconditioner, a, n * n,
                       [&] { return dense_system(a, preconditioner, solver.options.mixed_precision); });
}

template <Scalar T>
int solve_sparse(SolverJob& solver, Preconditioner preconditioner) {
  const SparseMatrix<T> a = solver.load_sparse<T>();
  return solve_with<T>(solver, preconditioner, a, a.nonzeros(), [&] {
    return sparse_system(a.blocks(), preconditioner, solver.options.variant, solver.options.mixed_precision);
  });
}

int run_cg(const Options& options) {
  SolveOptions limits = solve_options(options);
  limits.variant = options.choice("variant", variants()).value_or(CgVariant::classic);
  limits.mixed_precision = options.flag("mixed-precision");
  const Preconditioner preconditioner =
      options.choice("preconditioner", preconditioners()).value_or(Preconditioner::jacobi);
  SolverJob solver(options, limits, true);
  return visit_scalar(solver.choose_type(), [&](auto zero) {
    using T = decltype(zero);
    return solver.a.is_sparse() ? solve_sparse<T>(solver, preconditioner) : solve_dense<T>(solver, preconditioner);
  });
}

}  // namespace

Command cg_command() {
  return {"cg",
          {"A", "[b]"},
          "Solves A x = b by conjugate gradients, for a symmetric or Hermitian positive definite A.\n"
          "A may be dense or sparse. b defaults to ones; each of its columns gives a solution.",
          "startile cg a.mtx b.csv -o x.npy --rtol 1e-10",
          with_solver_options(
              "b - A x", "b",
              {{"preconditioner", "NAME", "none, jacobi (default), sgs or ic0"},
               {"variant", "NAME", "classic (default), single-reduction or pipelined"},
               {"mixed-precision", "", "iterate on a copy of A in single precision, and correct in double"}}),
          run_cg};
}

}  // namespace startile::detail
