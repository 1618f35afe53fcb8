#include <atomic>
#include <cmath>

#include "drivers/job.hpp"
#include "tasks/dense_system.hpp"
#include "tasks/vectors.hpp"

namespace startile::detail {
namespace {

struct Request {
  SolveOptions options;
  Preconditioner preconditioner;
  Operand a;
  std::optional<Operand> b;
  std::optional<Operand> x0;

  [[nodiscard]] Index n() const { return a.info().rows; }
  [[nodiscard]] Index columns() const { return b ? b->info().cols : 1; }
};

/// Takes a row of the right length as a vector. Returns whether the operand is one that has no second dimension.
bool fit_to(const Operand& a, Operand& operand) {
  const bool is_row = operand.info().rows == 1 && operand.info().cols == a.info().rows && a.info().rows != 1;
  if (is_row) operand.turn_vector();
  if (operand.info().rows != a.info().rows) {
    refuse("{} does not fit {}: it needs {}", operand.describe(), a.describe(), counted(a.info().rows, "row"));
  }
  return is_row || operand.info().flat;
}

bool has_solution(Status status) {
  return status == Status::converged || status == Status::fixed_iterations || status == Status::max_iterations ||
         status == Status::stagnated;
}

template <Scalar T>
int solve_request(Job& job, Request& request, bool flat) {
  const Index n = request.n();
  Layout layout = job.wished_layout();
  if (layout.tile == 0) layout.tile = dense_system_tile(job.runtime(), n);
  layout = checked_layout(n, n, layout, sizeof(T), job.runtime().ranks());
  job.require_memory(dense_system_bytes(job.runtime(), n, layout, sizeof(T)) +
                     2 * local_bytes(n, request.columns(), layout, sizeof(T), job.runtime().rank()));

  Matrix<T> a = request.a.allocate<T>(layout);
  Matrix<T> b(job.runtime(), n, request.columns(), layout);
  Matrix<T> x(job.runtime(), n, request.columns(), layout);
  const auto load_x0 = [&] { request.x0 ? request.x0->load_into(x) : scale<T>(0, x); };
  job.phase("load", [&] {
    request.a.load_into(a);
    request.b ? request.b->load_into(b) : set_all<T>(b, 1);
    load_x0();
  });
  System<T> system;
  job.phase("setup", [&] { system = dense_system(a, request.preconditioner); });

  job.report().line("cg", fmt::format("{}x{}, dense, {}, {}", n, n, name_of(scalar_type<T>),
                                      counted(request.columns(), "right-hand side")));
  std::atomic<Index> iterations = 0;  // over all columns
  std::atomic<double> residual = 1;
  request.options.monitor = [&](Index /*column*/, Index iteration, double relative_residual) {
    iterations += iteration > 0 ? 1 : 0;
    residual = relative_residual;
  };
  SolveResult result;
  const double seconds = job.measure(
      [&] {
        load_x0();
        iterations = 0;
      },
      [&] { result = solve(system, b, x, request.options); },
      [&] { return fmt::format("iteration {}, residual {:.1e}", iterations.load(), residual.load()); });
  const double flops_each = (is_complex<T> ? 8.0 : 2.0) * static_cast<double>(n) * static_cast<double>(n) +
                            12.0 * parts<T> * static_cast<double>(n);
  job.report().field("gflops", flops_each * static_cast<double>(iterations) / seconds / 1e9);
  job.report().field("iterations", result.iterations);
  job.report().field("relative_residual", result.relative_residual);
  if (iterations > 0) {
    job.report().line("iterations", fmt::format("{}, {:.3g} ms each", result.iterations,
                                                1e3 * seconds / static_cast<double>(iterations)));
  }
  if (!std::isnan(result.relative_residual)) {
    job.report().line("residual", fmt::format("{:.2e}, relative to b and recomputed", result.relative_residual));
  }

  if (has_solution(result.status)) {
    // Short of convergence, the claim to check is the residual that is reported.
    const double rtol =
        result.status == Status::converged ? relative_tolerance<T>(request.options) : result.relative_residual;
    if (job.checks() && !job.verify([&] { return check_solution(a, b, x, rtol, request.options.atol); })) {
      return job.finish(layout, "check_failed", check_failure);
    }
    job.save(x, flat);
  }
  return job.finish(layout, std::string(to_string(result.status)), result.message);
}

int run(const Options& options) {
  const SolveOptions solve_options{.rtol = options.tolerance("rtol"),
                                   .atol = options.tolerance("atol").value_or(0),
                                   .max_iterations = options.integer("max-iterations", 0),
                                   .fixed_iterations = options.integer("iterations", 0)};
  const Preconditioner preconditioner =
      options
          .choice<Preconditioner>("preconditioner",
                                  {{"none", Preconditioner::none}, {"jacobi", Preconditioner::jacobi}})
          .value_or(Preconditioner::jacobi);

  Job job(options, options.text("output"));
  Request request{solve_options, preconditioner, job.open(options.operands()[0], 0), {}, {}};
  if (request.a.info().cols != request.n()) refuse("cg needs a square matrix, not {}", request.a.describe());
  if (options.operands().size() > 1) request.b = job.open(options.operands()[1], 1);
  if (const auto x0 = options.text("x0")) request.x0 = job.open(*x0, 2);
  const bool flat = !request.b || fit_to(request.a, *request.b);
  if (request.x0) {
    fit_to(request.a, *request.x0);
    if (request.x0->info().cols != request.columns()) {
      refuse("{} needs {}, as the right-hand side has", request.x0->describe(), counted(request.columns(), "column"));
    }
  }
  const ScalarType type =
      job.choose_type({&request.a, request.b ? &*request.b : nullptr, request.x0 ? &*request.x0 : nullptr});
  return visit_scalar(type, [&](auto zero) { return solve_request<decltype(zero)>(job, request, flat); });
}

}  // namespace

Command cg_command() {
  return {
      "cg",
      {"A", "[b]"},
      "Solves A x = b by conjugate gradients, for a symmetric or Hermitian positive definite A.\n"
      "b defaults to ones; each of its columns gives a solution.",
      "startile cg a.npy b.npy -o x.npy --rtol 1e-10",
      with_operation_options({{"rtol", "X", "stop at |b - A x| <= X |b| (default 1e-8, or 1e-5 in single precision)"},
                              {"atol", "X", "or at |b - A x| <= X (default 0)"},
                              {"max-iterations", "N", "default: 10 times the order, and at least 10000"},
                              {"iterations", "N", "run exactly N iterations, for timing"},
                              {"x0", "FILE", "the first guess (default zeros)"},
                              {"preconditioner", "NAME", "none or jacobi (default)"}}),
      run};
}

}  // namespace startile::detail
