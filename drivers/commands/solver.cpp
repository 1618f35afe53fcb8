#include "drivers/commands/solver.hpp"

#include "data/sparse/sparse_blocks.hpp"

namespace startile::detail {

std::vector<OptionSpec> with_solver_options(const std::string& residual, const std::string& right_side,
                                            std::vector<OptionSpec> own) {
  own.insert(own.begin(),
             {{"rtol", "X",
               fmt::format("stop at |{}| <= X |{}| (default 1e-8, or 1e-5 in single precision)", residual, right_side)},
              {"atol", "X", fmt::format("or at |{}| <= X (default 0)", residual)},
              {"max-iterations", "N", "default: 10 for each unknown, and at least 10000"},
              {"iterations", "N", "run exactly N iterations, for timing"},
              {"x0", "FILE", "the first guess (default zeros)"},
              {"history", "FILE", "save each iteration's residual as CSV"}});
  return with_checkpoint_options(std::move(own));
}

SolveOptions solve_options(const Options& options) {
  return {.rtol = options.tolerance("rtol"),
          .atol = options.tolerance("atol").value_or(0),
          .max_iterations = options.integer("max-iterations", 0),
          .fixed_iterations = options.integer("iterations", 0)};
}

bool has_solution(Status status) {
  return status == Status::converged || status == Status::fixed_iterations || status == Status::max_iterations ||
         status == Status::stagnated || status == Status::breakdown;
}

SolverJob::SolverJob(const Options& given, SolveOptions solve_options, bool square)
    : job(given, given.text("output")),
      options(std::move(solve_options)),
      a(job.open_first(given)),
      history_(job.runtime(), given.text("history")) {
  options.checkpoint = job.checkpoint();
  if (square && rows() != unknowns())
    refuse("{} needs a square matrix, not {}", to_string(options.method), a.describe());
  b_ = job.open_right_side(given, a);
  if (const auto x0 = given.text("x0")) x0_ = job.open(*x0, 2);
  flat_ = !b_ || b_->fit_to(a);
  if (!x0_) return;
  x0_->fit_to(a, unknowns());
  if (x0_->info().cols != columns()) {
    refuse("{} needs {}, as the right-hand side has", x0_->describe(), counted(columns(), "column"));
  }
}

void SolverJob::lay_out_dense(const Plan& plan) {
  reported_ = layout_ = plan.layout;
  job.require_memory(plan.bytes, std::max(tile_entries(rows(), unknowns(), layout_),
                                          tile_entries(std::max(rows(), unknowns()), columns(), layout_)));
}

template <Scalar T>
SparseMatrix<T> SolverJob::load_sparse() {
  const Grid grid{job.runtime().ranks(), 1};
  const Layout wished = job.wished_layout();
  if (wished.grid.rows != 0 && (wished.grid.rows != grid.rows || wished.grid.cols != 1)) {
    refuse("a sparse matrix is spread by rows over all ranks, so its grid is {}x1", grid.rows);
  }
  std::optional<SparseMatrix<T>> matrix;
  job.phase("load", [&] { matrix = a.load_sparse<T>(wished.tile, job.checkpoint()); });
  layout_ = plan_beside_sparse<T>(job.runtime(), rows(), unknowns(), columns()).layout;
  reported_ = {wished.tile > 0 ? wished.tile : matrix->blocks().tiling.rows.longest(), grid};
  return *matrix;
}

template <Scalar T>
void SolverJob::load_guess(Matrix<T>& x) {
  x0_ ? x0_->load_into(x) : scale<T>(0, x);
  history_.clear();
}

template <Scalar T>
SolverJob::Vectors<T> SolverJob::load_vectors() {
  Vectors<T> vectors{{job.runtime(), rows(), columns(), layout_}, {job.runtime(), unknowns(), columns(), layout_}};
  job.phase("load", [&] {
    b_ ? b_->load_into(vectors.b) : vectors.b.fill([](Index /*row*/, Index /*col*/) { return T(1); });
    load_guess(vectors.x);
  });
  return vectors;
}

template <Scalar T>
double SolverJob::measure(Matrix<T>& x, const std::function<void()>& solve) {
  return job.measure([&] { load_guess(x); }, solve, [&] { return history_.progress(); });
}

template <Scalar T>
int SolverJob::finish(const SolveResult& result, const Matrix<T>& x,
                      const std::function<CheckResult(double, bool)>& check, const std::string& unit) {
  job.report().field("iterations", result.iterations);
  job.report().field("restarts", result.restarts);
  job.report().field("relative_residual", result.relative_residual);
  job.report().field("condition_estimate", result.condition_estimate);
  job.report_resumption(unit);
  if (has_solution(result.status)) {
    // Short of convergence, the claim to check is the residual that is reported.
    const bool converged = result.status == Status::converged;
    const double rtol = converged ? options.rtol.value_or(default_rtol<T>) : result.relative_residual;
    if (job.checks() && !job.verify([&] { return check(rtol, converged); }))
      return job.finish(reported_, "check_failed", check_failure);
    job.save(x, flat_);
  }
  if (history_.has_entries() || has_solution(result.status)) history_.save();
  if (result.status != Status::converged)
    return job.finish(reported_, std::string(to_string(result.status)), result.message);
  if (!result.message.empty()) {
    job.report().field("warning", result.message);
    if (job.runtime().rank() == 0) tell("warning: " + result.message);
  }
  return job.finish(reported_, "converged");
}

#define INSTANTIATE(T)                                                          \
  template SparseMatrix<T> SolverJob::load_sparse();                            \
  template SolverJob::Vectors<T> SolverJob::load_vectors();                     \
  template double SolverJob::measure(Matrix<T>&, const std::function<void()>&); \
  template int SolverJob::finish(const SolveResult&, const Matrix<T>&,          \
                                 const std::function<CheckResult(double, bool)>&, const std::string&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
