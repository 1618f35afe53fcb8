#include <algorithm>
#include <atomic>

#include "data/sparse/sparse_blocks.hpp"
#include "drivers/commands/job.hpp"
#include "startile/startile.hpp"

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
  GemmShape shape;
  GemmAlgorithm algorithm;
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
  auto& [m, n, k, op_a, op_b] = request.shape;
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

template <Scalar T>
T factor(std::complex<double> value) {
  const T narrowed = scalar_cast<T>(value);
  if (!is_finite(narrowed))
    refuse("the factor {} is beyond the range of {}", format_scalar(value), name_of(scalar_type<T>));
  return narrowed;
}

/// What both kinds of product share: B, C and the report.
template <Scalar T>
class ProductRun {
 public:
  /// Refuses the job unless the plan fits, with C0 beside it.
  ProductRun(Job& job, const GemmRequest& request, const Plan& plan, double largest_tile)
      : alpha(factor<T>(request.alpha)),
        beta(factor<T>(request.beta)),
        job_(job),
        request_(request),
        layout_(fitting(plan, largest_tile)),
        b_(request.b.allocate<T>(layout_)),
        c_(job.runtime(), request.shape.m, request.shape.n, layout_) {}

  void load() {
    request_.b.load_into(b_);
    load_c0();
  }
  void load_c0() {
    if (beta != T(0)) request_.c0->load_into(c_);
  }
  [[nodiscard]] View<T> right() const { return {b_, request_.shape.op_b}; }
  [[nodiscard]] Matrix<T>& c() { return c_; }

  /// Times the product as --repeat says. `terms` is how many products of two entries it has.
  void measure(const std::string& algorithm, double terms, const std::function<void()>& product,
               const std::function<std::string()>& progress) {
    const GemmShape& shape = request_.shape;
    job_.report().field("algorithm", algorithm);
    job_.report().line("gemm", fmt::format("{}x{} times {}x{}, {}, {}", shape.m, shape.k, shape.k, shape.n,
                                           name_of(scalar_type<T>), algorithm));
    const double seconds = job_.measure([&] { load_c0(); }, product, progress);
    const double sums = std::max(0.0, terms - static_cast<double>(shape.m) * static_cast<double>(shape.n));
    const double gflops = (is_complex<T> ? 6 * terms + 2 * sums : terms + sums) / seconds / 1e9;
    job_.report().field("gflops", gflops);
    job_.report().line("rate", fmt::format("{:.4g} GFLOP/s", gflops));
  }

  /// Runs check(c0) if wished, saves, and returns the exit code.
  int finish(const Layout& reported, const std::function<CheckResult(const Matrix<T>*)>& check) {
    const auto with_c0 = [&] {
      const std::optional<Matrix<T>> c0 = beta != T(0) ? std::optional(request_.c0->load<T>(layout_)) : std::nullopt;
      return check(c0 ? &*c0 : nullptr);
    };
    if (job_.checks() && !job_.verify(with_c0)) return job_.finish(reported, "check_failed", check_failure);
    job_.save(c_, (request_.a.info().flat && c_.rows() == 1) || (request_.b.info().flat && c_.cols() == 1));
    return job_.finish(reported, "ok");
  }

  const T alpha;
  const T beta;

 private:
  Layout fitting(const Plan& plan, double largest_tile) {
    const auto& [m, n, k, op_a, op_b] = request_.shape;
    const double c0 =
        beta != T(0) && job_.checks() ? local_bytes(m, n, plan.layout, sizeof(T), job_.runtime().rank()) : 0;
    job_.require_memory(plan.bytes + c0, std::max(largest_tile, tile_entries(std::max(m, k), n, plan.layout)));
    return plan.layout;
  }

  Job& job_;
  const GemmRequest& request_;
  Layout layout_;
  Matrix<T> b_;
  Matrix<T> c_;
};

template <Scalar T>
int multiply_dense(Job& job, const GemmRequest& request) {
  const GemmShape& shape = request.shape;
  const GemmPlan plan = plan_gemm<T>(job.runtime(), shape, job.wished_layout(), request.algorithm);
  ProductRun<T> run(job, request, plan, tile_entries(shape.m, shape.k, plan.layout));
  Matrix<T> a = request.a.allocate<T>(plan.layout);
  job.phase("load", [&] {
    request.a.load_into(a);
    run.load();
  });
  if (plan.algorithm == GemmAlgorithm::strassen) job.report().field("levels", Index{plan.strassen_levels});

  const View<T> left(a, shape.op_a);
  const auto tiles = [&](Index size) { return static_cast<double>(ceil_div(size, plan.layout.tile)); };
  const double own_tasks =
      tiles(shape.m) * tiles(shape.n) * tiles(shape.k) * std::pow(0.875, plan.strassen_levels) / job.runtime().ranks();
  std::atomic<Index> tasks_before = 0;
  const auto product = [&] {
    tasks_before = Job::tasks_run("gemm");
    gemm(run.alpha, left, run.right(), run.beta, run.c(), plan.algorithm);
  };
  const auto progress = [&] {
    return fmt::format("{:.0f}%",
                       std::min(99.0, 100 * static_cast<double>(Job::tasks_run("gemm") - tasks_before) / own_tasks));
  };
  run.measure(name_in(algorithms(), plan.algorithm),
              static_cast<double>(shape.m) * static_cast<double>(shape.n) * static_cast<double>(shape.k), product,
              progress);
  return run.finish(plan.layout, [&](const Matrix<T>* c0) {
    return check_product(run.alpha, left, run.right(), run.beta, c0, run.c(), plan.strassen_levels);
  });
}

bool stays_sparse(const Job& job, const GemmRequest& request, std::size_t element_size) {
  if (!request.a.is_sparse() || request.a.info().flat) return false;
  const Grid grid = job.wished_layout().grid;
  const bool by_rows = grid.rows == 0 || (grid.rows == job.runtime().ranks() && grid.cols == 1);
  if (request.algorithm != GemmAlgorithm::automatic || !by_rows || Job::selects("gemm")) return false;
  // The sparse product takes one column at a time, and cannot spill. It holds about 8 copies of an entry on the way.
  const auto& [m, n, k, op_a, op_b] = request.shape;
  const auto entries = static_cast<double>(*request.a.info().entries);
  const bool dense_is_quicker = n > 32 && static_cast<double>(m) * static_cast<double>(k) < 16 * entries + 1e6;
  const Context& context = *job.runtime().context();
  const double bytes = 8 * entries * static_cast<double>(element_size + sizeof(Index)) / context.ranks();
  return !dense_is_quicker && (context.scratch() == nullptr || bytes < static_cast<double>(context.room_for_tiles()));
}

template <Scalar T>
int multiply_sparse(Job& job, const GemmRequest& request) {
  const GemmShape& shape = request.shape;
  const bool is_plain = request.alpha == 1.0 && request.beta == 0.0;
  Plan plan = plan_beside_sparse<T>(job.runtime(), shape.m, shape.k, shape.n);
  if (!is_plain || shape.op_b != Op::none) plan.bytes *= 2;
  job.keep_sparse(request.a);
  ProductRun<T> run(job, request, plan, 0);
  std::optional<SparseMatrix<T>> a;
  std::optional<Matrix<T>> turned_b;
  job.phase("load", [&] {
    a = transposed(request.a.load_sparse<T>(job.wished_layout().tile), shape.op_a);
    run.load();
    if (shape.op_b != Op::none) copy(run.right(), turned_b.emplace(job.runtime(), shape.k, shape.n, plan.layout));
  });

  const Matrix<T>& right = turned_b ? *turned_b : run.right().matrix();
  const auto product = [&] {
    if (is_plain) return multiply(*a, right, run.c());
    scale(run.beta, run.c());
    if (run.alpha == T(0)) return;
    Matrix<T> term(job.runtime(), shape.m, shape.n, plan.layout);
    multiply(*a, right, term);
    axpy(run.alpha, term, run.c());
  };
  job.report().field("nonzeros", a->nonzeros());
  run.measure("sparse", static_cast<double>(a->nonzeros()) * static_cast<double>(shape.n), product,
              [] { return "multiplying"; });
  const Layout reported{job.wished_layout().tile > 0 ? job.wished_layout().tile : a->blocks().tiling.rows.longest(),
                        plan.layout.grid};
  return run.finish(reported,
                    [&](const Matrix<T>* c0) { return check_product(run.alpha, *a, right, run.beta, c0, run.c()); });
}

int run_gemm(const Options& options) {
  const std::optional<std::string> added = options.text("add");
  const std::complex<double> alpha = options.scalar("alpha").value_or(1);
  const std::complex<double> beta = options.scalar("beta").value_or(added ? 1 : 0);
  if (beta != 0.0 && !added) refuse("--beta multiplies a matrix to add; name it with --add");
  const GemmShape shape{.op_a = op_from(options, "op-a"), .op_b = op_from(options, "op-b")};
  const GemmAlgorithm algorithm = options.choice("algorithm", algorithms()).value_or(GemmAlgorithm::automatic);

  Job job(options, options.text("output"));
  const Operand a = job.open_first(options);
  GemmRequest request{alpha,
                      beta,
                      shape,
                      algorithm,
                      a,
                      job.open(options.operands()[1], 1, {"B"}, &a),
                      added ? std::optional(job.open(*added, 2)) : std::nullopt};
  match_shapes(request);
  const ScalarType type = job.choose_type({&request.a, &request.b, request.c0 ? &*request.c0 : nullptr},
                                          alpha.imag() != 0 || beta.imag() != 0);
  return visit_scalar(type, [&](auto zero) {
    using T = decltype(zero);
    return stays_sparse(job, request, sizeof(T)) ? multiply_sparse<T>(job, request) : multiply_dense<T>(job, request);
  });
}

}  // namespace

Command gemm_command() {
  return {"gemm",
          {"A", "B"},
          "Multiplies matrices: C = alpha op(A) op(B) + beta C0. A sparse A stays sparse.",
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
