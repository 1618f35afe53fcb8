#include <cmath>

#include "drivers/history.hpp"
#include "drivers/job.hpp"
#include "tasks/blocking.hpp"
#include "tasks/dense_system.hpp"
#include "tasks/fingerprint.hpp"
#include "tasks/sparse_system.hpp"
#include "tasks/vectors.hpp"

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

struct CgRequest {
  SolveOptions options;
  Preconditioner preconditioner;
  Operand a;
  std::optional<Operand> b;
  std::optional<Operand> x0;
  /// The solution has one dimension.
  bool flat = false;

  [[nodiscard]] Index n() const { return a.info().rows; }
  [[nodiscard]] Index columns() const { return b ? b->info().cols : 1; }
};

bool has_solution(Status status) {
  return status == Status::converged || status == Status::fixed_iterations || status == Status::max_iterations ||
         status == Status::stagnated;
}

/// The vectors that an iteration reads or writes, counted once for each pass.
int vector_passes(const CgRequest& request) {
  const Preconditioner kind = request.preconditioner;
  const int applying = kind == Preconditioner::none ? 2 : kind == Preconditioner::jacobi ? 3 : 6;
  if (request.options.variant == CgVariant::classic)
    return kind == Preconditioner::none ? 10 : kind == Preconditioner::jacobi ? 12 : 18;
  return applying + (request.options.variant == CgVariant::pipelined ? 25 : 15);
}

template <Scalar T>
void report_solve(Report& report, const CgRequest& request, const System<T>& system, const SolveResult& result,
                  Index entries, double seconds_each) {
  const auto n = static_cast<double>(request.n());
  const double bytes = system.matrix_bytes + vector_passes(request) * n * sizeof(T);
  const double flops = (is_complex<T> ? 8.0 : 2.0) * static_cast<double>(entries) + 12.0 * parts<T> * n;
  report.field("nonzeros", entries);
  report.field("storage", system.storage);
  report.field("preconditioner", name_in(preconditioners(), request.preconditioner));
  report.field("variant", name_in(variants(), request.options.variant));
  report.field("gflops", flops / seconds_each / 1e9);
  report.field("bytes_per_second", bytes / seconds_each);
  report.field("iterations", result.iterations);
  report.field("restarts", result.restarts);
  report.field("relative_residual", result.relative_residual);
  report.field("condition_estimate", result.condition_estimate);
  if (request.preconditioner == Preconditioner::ic0) report.field("diagonal_shift", system.shift);
  if (system.refusal) return;

  report.line("method",
              fmt::format("{}, preconditioner {}{}, A as {}", name_in(variants(), request.options.variant),
                          name_in(preconditioners(), request.preconditioner),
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

/// What decides the bits of a solve, but for how A is cut.
template <Scalar T, class AnyMatrix>
void expect_problem(Checkpoint& checkpoint, const CgRequest& request, const AnyMatrix& a, const Matrix<T>& b,
                    const Matrix<T>& x0) {
  const SolveOptions& options = request.options;
  const auto count = [](std::optional<Index> given) { return given ? std::to_string(*given) : "default"; };
  checkpoint.expect("preconditioner", name_in(preconditioners(), request.preconditioner));
  checkpoint.expect("variant", name_in(variants(), options.variant));
  checkpoint.expect("rtol", format_scalar(relative_tolerance<T>(options)));
  checkpoint.expect("atol", format_scalar(options.atol));
  checkpoint.expect("max-iterations", count(options.max_iterations));
  checkpoint.expect("iterations", count(options.fixed_iterations));
  checkpoint.expect("shape", fmt::format("{}x{}", request.n(), request.columns()));
  if constexpr (std::is_same_v<AnyMatrix, Matrix<T>>) {
    checkpoint.expect("A", "dense " + fingerprint(a));
  } else {
    checkpoint.expect("A", "sparse " + fingerprint<T>(a.blocks()));
  }
  checkpoint.expect("b", fingerprint(b));
  checkpoint.expect("x0", fingerprint(x0));
}

/// `vectors` is the layout of b and x, and `reported` that of A.
template <Scalar T, class AnyMatrix>
int solve_with(Job& job, CgRequest& request, History& history, const AnyMatrix& a, Index entries, const Layout& vectors,
               const Layout& reported, const std::function<System<T>()>& set_up) {
  Matrix<T> b(job.runtime(), request.n(), request.columns(), vectors);
  Matrix<T> x(job.runtime(), request.n(), request.columns(), vectors);
  const auto start = [&] {
    request.x0 ? request.x0->load_into(x) : scale<T>(0, x);
    history.clear();
  };
  job.phase("load", [&] {
    request.b ? request.b->load_into(b) : set_all<T>(b, 1);
    start();
  });
  System<T> system;
  job.phase("setup", [&] {
    if (job.checkpoint() != nullptr) expect_problem(*job.checkpoint(), request, a, b, x);
    system = set_up();
  });

  job.report().line("cg", fmt::format("{0}x{0}, {1}, {2}, {3}", request.n(),
                                      request.a.is_sparse() ? counted(entries, "nonzero") : "dense",
                                      name_of(scalar_type<T>), counted(request.columns(), "right-hand side")));
  request.options.monitor = std::bind_front(&History::add, &history);
  SolveResult result;
  Index resumed_from = 0;
  const auto operation = [&] {
    Kept kept(job.checkpoint(), "history");
    if (job.checkpoint() != nullptr) resumed_from = history.keep_in(kept);
    result = solve(system, b, x, request.options, job.checkpoint());
  };
  const double seconds = job.measure(start, operation, [&] { return history.progress(); });
  const Index iterated = history.iterations() - resumed_from;
  report_solve(job.report(), request, system, result, entries,
               iterated > 0 ? seconds / static_cast<double>(iterated) : HUGE_VAL);
  job.report_resumption(resumed_from, "iteration");

  if (has_solution(result.status)) {
    // Short of convergence, the claim to check is the residual that is reported.
    const double rtol =
        result.status == Status::converged ? relative_tolerance<T>(request.options) : result.relative_residual;
    if (job.checks() && !job.verify([&] { return check_solution(a, b, x, rtol, request.options.atol); })) {
      return job.finish(reported, "check_failed", check_failure);
    }
    job.save(x, request.flat);
  }
  if (!system.refusal) history.save();
  return job.finish(reported, std::string(to_string(result.status)), result.message);
}

template <Scalar T>
int solve_dense(Job& job, CgRequest& request, History& history) {
  const Index n = request.n();
  check_dense_preconditioner(*job.runtime().context(), request.preconditioner);
  Layout layout = job.wished_layout();
  if (layout.tile == 0)
    layout.tile = tile_that_fits(*job.runtime().context(), dense_system_tile(job.runtime(), n), sizeof(T));
  layout = checked_layout(n, n, layout, sizeof(T), job.runtime().ranks());
  if (job.checkpoint() != nullptr) job.checkpoint()->expect("tile", std::to_string(layout.tile));
  job.require_memory(dense_system_bytes(job.runtime(), n, layout, sizeof(T)) +
                         2 * local_bytes(n, request.columns(), layout, sizeof(T), job.runtime().rank()),
                     tile_entries(n, std::max(n, request.columns()), layout));
  Matrix<T> a = request.a.allocate<T>(layout);
  job.phase("load", [&] { request.a.load_into(a); });
  return solve_with<T>(job, request, history, a, n * n, layout, layout,
                       [&] { return dense_system(a, request.preconditioner); });
}

template <Scalar T>
int solve_sparse(Job& job, CgRequest& request, History& history) {
  const Grid grid{job.runtime().ranks(), 1};
  const Layout wished = job.wished_layout();
  if (wished.grid.rows != 0 && (wished.grid.rows != grid.rows || wished.grid.cols != 1)) {
    refuse("a sparse matrix is spread by rows over all ranks, so its grid is {}x1", grid.rows);
  }
  std::optional<SparseMatrix<T>> a;
  Checkpoint* checkpoint = job.checkpoint();
  const Index shares = checkpoint != nullptr ? checkpoint->recorded("shares").value_or(0) : 0;
  if (checkpoint != nullptr) checkpoint->expect("tile", std::to_string(wished.tile));
  job.phase("load", [&] { a.emplace(cut_into_blocks(request.a.load_rows<T>(), wished.tile, shares)); });
  if (checkpoint != nullptr) checkpoint->expect("shares", std::to_string(a->blocks().shares));
  Layout vectors{std::max<Index>(1024, (1 << 18) / std::max<Index>(request.columns(), 1)), grid};
  vectors.tile = tile_that_fits(*job.runtime().context(), vectors.tile, sizeof(T));
  if (checkpoint != nullptr) {
    vectors.tile = checkpoint->recorded("vector-tile").value_or(vectors.tile);
    checkpoint->expect("vector-tile", std::to_string(vectors.tile));
  }
  const Layout reported{wished.tile > 0 ? wished.tile : a->blocks().tiling.rows.longest(), grid};
  return solve_with<T>(job, request, history, *a, a->nonzeros(), vectors, reported,
                       [&] { return sparse_system(a->blocks(), request.preconditioner, request.options.variant); });
}

int run_cg(const Options& options) {
  const SolveOptions solve_options{.rtol = options.tolerance("rtol"),
                                   .atol = options.tolerance("atol").value_or(0),
                                   .max_iterations = options.integer("max-iterations", 0),
                                   .fixed_iterations = options.integer("iterations", 0),
                                   .variant = options.choice("variant", variants()).value_or(CgVariant::classic)};
  const Preconditioner preconditioner =
      options.choice("preconditioner", preconditioners()).value_or(Preconditioner::jacobi);

  Job job(options, options.text("output"));
  History history(job.runtime(), options.text("history"));
  CgRequest request{solve_options, preconditioner, job.open(options.operands()[0], 0), {}, {}};
  if (request.a.info().cols != request.n()) refuse("cg needs a square matrix, not {}", request.a.describe());
  if (options.operands().size() > 1) request.b = job.open(options.operands()[1], 1);
  if (const auto x0 = options.text("x0")) request.x0 = job.open(*x0, 2);
  request.flat = !request.b || request.b->fit_to(request.a);
  if (request.x0) {
    request.x0->fit_to(request.a);
    if (request.x0->info().cols != request.columns()) {
      refuse("{} needs {}, as the right-hand side has", request.x0->describe(), counted(request.columns(), "column"));
    }
  }
  const ScalarType type =
      job.choose_type({&request.a, request.b ? &*request.b : nullptr, request.x0 ? &*request.x0 : nullptr});
  return visit_scalar(type, [&](auto zero) {
    using T = decltype(zero);
    return request.a.is_sparse() ? solve_sparse<T>(job, request, history) : solve_dense<T>(job, request, history);
  });
}

}  // namespace

Command cg_command() {
  return {
      "cg",
      {"A", "[b]"},
      "Solves A x = b by conjugate gradients, for a symmetric or Hermitian positive definite A.\n"
      "A may be dense or sparse. b defaults to ones; each of its columns gives a solution.",
      "startile cg a.mtx b.csv -o x.npy --rtol 1e-10",
      with_checkpoint_options({{"rtol", "X", "stop at |b - A x| <= X |b| (default 1e-8, or 1e-5 in single precision)"},
                               {"atol", "X", "or at |b - A x| <= X (default 0)"},
                               {"max-iterations", "N", "default: 10 times the order, and at least 10000"},
                               {"iterations", "N", "run exactly N iterations, for timing"},
                               {"x0", "FILE", "the first guess (default zeros)"},
                               {"history", "FILE", "save each iteration's residual as CSV"},
                               {"preconditioner", "NAME", "none, jacobi (default), sgs or ic0"},
                               {"variant", "NAME", "classic (default), single-reduction or pipelined"}}),
      run_cg};
}

}  // namespace startile::detail
