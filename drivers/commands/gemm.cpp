#include "startile/tasks/gemm.hpp"

#include <algorithm>
#include <atomic>

#include "codelets/dense/gemm.hpp"
#include "drivers/commands/job.hpp"
#include "tasks/dense/gemm_plan.hpp"
#include "tasks/dense/strassen.hpp"

namespace startile::detail {
namespace {

const std::vector<std::pair<std::string, GemmAlgorithm>>& algorithms() {
  static const std::vector<std::pair<std::string, GemmAlgorithm>> by_name{{"auto", GemmAlgorithm::automatic},
                                                                          {"stationary-c", GemmAlgorithm::stationary_c},
                                                                          {"stationary-a", GemmAlgorithm::stationary_a},
                                                                          {"stationary-b", GemmAlgorithm::stationary_b},
                                                                          {"strassen", GemmAlgorithm::strassen}};
  return by_name;
}

struct GemmRequest {
  std::complex<double> alpha;
  std::complex<double> beta;
  GemmProblem problem;
  GemmPlan plan;
  Operand a;
  Operand b;
  std::optional<Operand> c0;
};

Op op_from(const Options& options, const std::string& name) {
  return options.choice<Op>(name, {{"n", Op::none}, {"t", Op::transpose}, {"c", Op::adjoint}}).value_or(Op::none);
}

Index rows_of(const Operand& operand, Op op) { return op == Op::none ? operand.info().rows : operand.info().cols; }
Index cols_of(const Operand& operand, Op op) { return op == Op::none ? operand.info().cols : operand.info().rows; }

/// Fixes m, n and k. As in NumPy, a one-dimensional A is a row and a one-dimensional B a column, where that fits.
void match_shapes(GemmRequest& request) {
  auto& [m, n, k, op_a, op_b, element_size] = request.problem;
  if (request.a.info().flat && cols_of(request.a, op_a) != rows_of(request.b, op_b)) request.a.turn_vector();
  m = rows_of(request.a, op_a);
  k = cols_of(request.a, op_a);
  n = cols_of(request.b, op_b);
  if (k != rows_of(request.b, op_b)) {
    refuse("cannot multiply {} by {}: op(A) has {}, and op(B) has {}", request.a.describe(), request.b.describe(),
           counted(k, "column"), counted(rows_of(request.b, op_b), "row"));
  }
  if (!request.c0) return;
  if (request.c0->info().flat && m == 1) request.c0->turn_vector();
  if (request.c0->info().rows != m || request.c0->info().cols != n) {
    refuse("cannot add {} to a product of {}x{}", request.c0->describe(), m, n);
  }
}

Index gemm_tasks_run() {
  Index tasks = 0;
  for (const Implementation& implementation : gemm_codelet().implementations()) tasks += implementation.tasks_run;
  return tasks;
}

template <Scalar T>
T factor(std::complex<double> value) {
  const T narrowed = scalar_cast<T>(value);
  if (!is_finite(narrowed))
    refuse("the factor {} is beyond the range of {}", format_scalar(value), name_of(scalar_type<T>));
  return narrowed;
}

template <Scalar T>
int multiply(Job& job, GemmRequest& request) {
  request.problem.element_size = sizeof(T);
  const GemmProblem& problem = request.problem;
  const GemmPlan plan = plan_gemm(job.runtime(), problem, request.plan);
  const Layout& layout = plan.layout;
  const T alpha = factor<T>(request.alpha);
  const T beta = factor<T>(request.beta);
  const bool adds = beta != T(0);
  const double c_bytes = local_bytes(problem.m, problem.n, layout, sizeof(T), job.runtime().rank());
  job.require_memory(gemm_bytes(job.runtime(), problem, plan) + (adds && job.checks() ? c_bytes : 0),
                     std::max({tile_entries(problem.m, problem.n, layout), tile_entries(problem.m, problem.k, layout),
                               tile_entries(problem.k, problem.n, layout)}));

  Matrix<T> a = request.a.allocate<T>(layout);
  Matrix<T> b = request.b.allocate<T>(layout);
  Matrix<T> c(job.runtime(), problem.m, problem.n, layout);
  const auto load_c0 = [&] {
    if (adds) request.c0->load_into(c);
  };
  job.phase("load", [&] {
    request.a.load_into(a);
    request.b.load_into(b);
    load_c0();
  });

  const auto axis = [&](Index size) { return Axis(size, layout.tile); };
  const int levels = plan.algorithm == GemmAlgorithm::strassen
                         ? strassen_levels(axis(problem.m), axis(problem.n), axis(problem.k))
                         : 0;
  if (plan.algorithm == GemmAlgorithm::strassen) job.report().field("levels", Index{levels});
  const std::string name = name_in(algorithms(), plan.algorithm);
  job.report().field("algorithm", name);
  job.report().line("gemm", fmt::format("{}x{} times {}x{}, {}, {}", problem.m, problem.k, problem.k, problem.n,
                                        name_of(scalar_type<T>), name));
  const View<T> left(a, problem.op_a);
  const View<T> right(b, problem.op_b);
  const auto tiles = [&](Index size) { return static_cast<double>(ceil_div(size, layout.tile)); };
  const double own_tasks =
      tiles(problem.m) * tiles(problem.n) * tiles(problem.k) * std::pow(0.875, levels) / job.runtime().ranks();
  std::atomic<Index> tasks_before = 0;
  const double seconds = job.measure(
      [&] {
        load_c0();
        tasks_before = gemm_tasks_run();
      },
      [&] { gemm(alpha, left, right, beta, c, plan.algorithm); },
      [&] {
        const auto started = static_cast<double>(gemm_tasks_run() - tasks_before);
        return fmt::format("{:.0f}%", std::min(99.0, 100 * started / own_tasks));
      });
  const double gflops = gemm_flops(problem, is_complex<T>) / seconds / 1e9;
  job.report().field("gflops", gflops);
  job.report().line("rate", fmt::format("{:.4g} GFLOP/s", gflops));

  const auto check = [&] {
    const std::optional<Matrix<T>> c0 = adds ? std::optional(request.c0->load<T>(layout)) : std::nullopt;
    return check_product(alpha, left, right, beta, c0 ? &*c0 : nullptr, c, levels);
  };
  if (job.checks() && !job.verify(check)) return job.finish(layout, "check_failed", check_failure);
  job.save(c, (request.a.info().flat && problem.m == 1) || (request.b.info().flat && problem.n == 1));
  return job.finish(layout, "ok");
}

int run_gemm(const Options& options) {
  const std::optional<std::string> added = options.text("add");
  const std::complex<double> alpha = options.scalar("alpha").value_or(1);
  const std::complex<double> beta = options.scalar("beta").value_or(added ? 1 : 0);
  if (beta != 0.0 && !added) refuse("--beta multiplies a matrix to add; name it with --add");
  const GemmProblem problem{.op_a = op_from(options, "op-a"), .op_b = op_from(options, "op-b")};
  const GemmAlgorithm algorithm = options.choice("algorithm", algorithms()).value_or(GemmAlgorithm::automatic);

  Job job(options, options.text("output"));
  GemmRequest request{alpha,
                      beta,
                      problem,
                      {job.wished_layout(), algorithm},
                      job.open(options.operands()[0], 0),
                      job.open(options.operands()[1], 1),
                      added ? std::optional(job.open(*added, 2)) : std::nullopt};
  match_shapes(request);
  const ScalarType type = job.choose_type({&request.a, &request.b, request.c0 ? &*request.c0 : nullptr},
                                          alpha.imag() != 0 || beta.imag() != 0);
  return visit_scalar(type, [&](auto zero) { return multiply<decltype(zero)>(job, request); });
}

}  // namespace

Command gemm_command() {
  return {"gemm",
          {"A", "B"},
          "Multiplies matrices: C = alpha op(A) op(B) + beta C0.",
          "startile gemm a.npy b.npy --op-a t -o c.npy --check",
          with_operation_options({{"alpha", "X", "factor of the product, such as 2 or 1+2j (default 1)"},
                                  {"add", "C0", "a matrix to add"},
                                  {"beta", "X", "factor of C0 (default 1)"},
                                  {"op-a", "n|t|c", "A as it is, transposed, or transposed and conjugated"},
                                  {"op-b", "n|t|c", "the same for B"},
                                  {"algorithm", "NAME", "auto, stationary-c, stationary-a, stationary-b or strassen"}}),
          run_gemm};
}

}  // namespace startile::detail
