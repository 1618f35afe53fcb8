#include "tasks/hpcg/benchmark.hpp"

#include <chrono>
#include <list>
#include <random>

#include "codelets/hpcg/multigrid.hpp"
#include "codelets/registry/registry.hpp"
#include "codelets/vector/dot.hpp"
#include "config/message.hpp"
#include "startile/tasks/vectors.hpp"
#include "tasks/hpcg/multigrid.hpp"
#include "tasks/krylov/cg.hpp"
#include "tasks/submit/transport_queue.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

/// While it lives, and if wanted, the multigrid's codelets run their reference implementations. So does the dot
/// product, whose rounding decides a residual below about 1e-19.
class ReferenceKernels {
 public:
  explicit ReferenceKernels(bool wanted) {
    for (AnyCodelet* codelet :
         std::array<AnyCodelet*, 4>{&dot_codelet(), &relax_codelet(), &rows_product_codelet(), &prolong_codelet()}) {
      if (wanted) selections_.emplace_back(*codelet, codelet->implementations().back());
    }
  }

 private:
  std::list<Selection> selections_;
};

/// Collective. Until the step's tasks have ended on all ranks.
double seconds_for(Context& context, const std::function<void()>& step) {
  context.wait();
  const auto start = std::chrono::steady_clock::now();
  step();
  context.wait();
  return context.world().max(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

PointOrder order_for(const Context& context, const HpcgGrid& grid, Smoothing smoothing, Index block_rows) {
  PointOrder order = grid.natural_order();
  order.colour_points = smoothing == Smoothing::colours;
  if (smoothing != Smoothing::blocks) return order;
  const Index rows = volume(grid.local);
  if (block_rows > 0) return grid.block_order(ceil_div(rows, block_rows));

  // Each worker needs a block of each colour: there are two if slabs are enough, and four otherwise.
  constexpr Index least_rows = 1 << 14;
  const Index workers = context.world().min(context.starpu().cpu_workers());
  const Index colours = grid.block_order(2 * workers).cuts[1] == 1 ? 2 : 4;
  const Index busy = std::min(workers, rows / least_rows / colours);
  return busy > 1 ? grid.block_order(colours * busy) : order;
}

/// Entries in [1, 2).
Matrix<double> random_like(const Matrix<double>& vector, unsigned seed) {
  Matrix<double> made = vector_like(vector);
  visit_tiles<Out>("random", made.tiles(), [seed](Out<double> tile, Index top, Index /*left*/) {
    std::mt19937_64 random(2 * top + seed);
    std::generate_n(tile.data, tile.rows, [&] { return std::uniform_real_distribution(1.0, 2.0)(random); });
  });
  return made;
}

}  // namespace

PerKernel hpcg_flops(const HpcgGrid& grid, Index iterations) {
  const auto count = static_cast<double>(iterations);
  const auto nonzeros = [&](int level) { return static_cast<double>(grid.nonzeros(level)); };
  const double vectors = (3 * count + 1) * 2 * static_cast<double>(grid.equations());
  double cycle = 4 * nonzeros(HpcgGrid::levels - 1);
  for (int level = 0; level + 1 < HpcgGrid::levels; ++level) cycle += 10 * nonzeros(level);
  return {vectors, vectors, (count + 1) * 2 * nonzeros(0), count * cycle};
}

std::vector<std::string> Hpcg::Results::failures() const {
  std::vector<std::string> failed;
  if (!spectrum_passes()) failed.emplace_back("the spectral test");
  if (!symmetry_passes()) failed.emplace_back("the symmetry test");
  if (!reaches_reference) failed.emplace_back("to reach the reference residual");
  if (ended_early) failed.emplace_back("to run all the iterations of a set");
  if (!is_reproducible()) failed.emplace_back("the reproducibility test");
  // The recurrence's residual goes on falling after the true one has reached the level of rounding.
  if (!(true_residual <= 1.01 * mean + 1e-12)) failed.emplace_back("the check of its true residual");
  return failed;
}

Hpcg::Hpcg(const Runtime& runtime, const HpcgGrid& grid, Smoothing smoothing, CgVariant variant, Index block_rows,
           TransportKind transport)
    : context_(runtime.context()), grid_(grid), smoothing_(smoothing), variant_(variant) {
  grid.check(runtime.ranks());
  constexpr double bytes_per_equation = 640;
  context_->memory().require(bytes_per_equation * static_cast<double>(volume(grid.local)),
                             fmt::format("HPCG with {}", counted(grid.nonzeros(0), "nonzero")));
  order_ = order_for(*context_, grid, smoothing, block_rows);
  queue_ = TransportQueue::make(context_, transport);
}

Hpcg::Problem Hpcg::make_problem(const PointOrder& order, bool plain, bool exaggerated) const {
  std::vector<GridLevel> levels;
  levels.reserve(HpcgGrid::levels);
  for (int level = 0; level < HpcgGrid::levels; ++level) {
    levels.push_back(grid_.level(level, order, context_->rank(), exaggerated && level == 0));
  }
  const GridLevel& fine = levels.front();
  Problem problem{multigrid_system(context_, levels, plain, queue_), make_matrix<double>(context_, fine.blocks),
                  make_matrix<double>(context_, fine.blocks), variant_};

  // The solution is all ones. The spectral test scales each entry of b as it does the diagonal.
  visit_tiles<Out>("right_side", problem.b.tiles(), [&](Out<double> b, Index top, Index /*left*/) {
    double* next = b.data;
    fine.rows(fine.blocks.rows.find(top), [&](std::span<const Index> /*columns*/, std::span<const double> values) {
      const double factor = std::ranges::max(values) / HpcgGrid::diagonal;
      *next++ = factor * (HpcgGrid::diagonal - static_cast<double>(values.size() - 1));
    });
  });
  return problem;
}

Hpcg::Outcome Hpcg::iterate(Problem& problem, Index iterations, double tolerance) {
  Matrix<double> r = vector_like(problem.b);
  scale<double>(0, problem.x);
  problem.system.a->apply(problem.x, r);
  combine<double>(1, problem.b, -1, r);
  const double initial = dot(r, r);
  const CycleLimits limits{tolerance * tolerance * initial, HUGE_VAL, iterations};
  const CycleResult last = cg_method(problem.variant).run<double>({problem.system, r, problem.x, {limits}}).front();
  return {last.iterations, std::sqrt(last.squared_residual / initial)};
}

void Hpcg::run_reference() {
  const ReferenceKernels kernels(true);
  Problem problem = make_problem(grid_.natural_order(), true, false);
  problem.variant = CgVariant::classic;
  results_.reference_seconds = seconds_for(
      *context_, [&] { results_.reference_residual = iterate(problem, reference_iterations, 0).scaled_residual; });
}

void Hpcg::test_spectrum() {
  const ReferenceKernels kernels(smoothing_ == Smoothing::reference);
  Problem problem = make_problem(order_, smoothing_ == Smoothing::reference, true);
  const auto iterations = [&] {
    constexpr double tolerance = 1e-12;
    const Outcome outcome = iterate(problem, reference_iterations, tolerance);
    return outcome.scaled_residual <= tolerance ? outcome.iterations : reference_iterations;
  };
  results_.preconditioned_spectral_iterations = iterations();
  problem.system.preconditioner = nullptr;
  problem.variant = CgVariant::classic;
  results_.spectral_iterations = iterations();
  context_->wait();
}

void Hpcg::set_up() {
  results_.setup_seconds =
      seconds_for(*context_, [&] { problem_ = make_problem(order_, smoothing_ == Smoothing::reference, false); });
}

void Hpcg::test_symmetry() {
  const ReferenceKernels kernels(smoothing_ == Smoothing::reference);
  const Matrix<double> x = random_like(problem_->b, 0);
  const Matrix<double> y = random_like(problem_->b, 1);
  const auto departure = [&](Operator<double>& map) {
    map.apply(y, problem_->x);
    const double xy = dot(x, problem_->x);
    map.apply(x, problem_->x);
    const double yx = dot(y, problem_->x);
    constexpr double norm_of_a = 2 * HpcgGrid::diagonal;
    return std::abs(xy - yx) / (2 * dot(x, x) * norm_of_a * dot(y, y) * epsilon<double>);
  };
  results_.spmv_asymmetry = departure(*problem_->system.a);
  results_.multigrid_asymmetry = departure(*problem_->system.preconditioner);
}

void Hpcg::calibrate(double seconds) {
  const ReferenceKernels kernels(smoothing_ == Smoothing::reference);
  const double goal = results_.reference_residual * (1 + 1e-6);  // so that rounding alone costs no iteration
  Outcome outcome{};
  const double each = seconds_for(*context_, [&] { outcome = iterate(*problem_, 10 * reference_iterations, goal); });
  results_.reaches_reference = outcome.scaled_residual <= goal;
  results_.iterations_per_set = std::max(outcome.iterations, reference_iterations);
  results_.sets = static_cast<Index>(std::min(seconds / each, 1e12)) + 1;
}

void Hpcg::run_sets() {
  const ReferenceKernels kernels(smoothing_ == Smoothing::reference);
  TaskClock clock(context_->submission());
  std::vector<double> residuals;
  for (; set_ < results_.sets; ++set_) {
    const Outcome outcome = iterate(*problem_, results_.iterations_per_set, 0);
    residuals.push_back(outcome.scaled_residual);
    if (outcome.iterations < results_.iterations_per_set) results_.ended_early = true;
  }
  context_->wait();

  PerKernel own;
  for (const auto& [account, seconds] : clock.seconds()) {
    const bool updates =
        account == "combine" || account == "cg_advance" || account == "cg_direction" || account == "cg_residual";
    (account == multigrid_account ? own.multigrid
     : account == product_account ? own.spmv
     : updates                    ? own.waxpby
                                  : own.dot) += seconds;
  }
  const auto mean = [&](double value) { return context_->world().sum(value) / context_->ranks(); };
  results_.seconds = {mean(own.dot), mean(own.waxpby), mean(own.spmv), mean(own.multigrid)};

  const auto count = static_cast<double>(residuals.size());
  results_.mean = residuals.front();
  for (const double residual : residuals) results_.mean += (residual - residuals.front()) / count;
  for (const double residual : residuals) results_.variance += std::pow(residual - results_.mean, 2) / count;
}

void Hpcg::check_last_set() {
  Matrix<double> r = vector_like(problem_->b);
  problem_->system.a->apply(problem_->x, r);
  combine<double>(1, problem_->b, -1, r);
  results_.true_residual = static_cast<double>(wide_norm(r) / wide_norm(problem_->b));
}

std::string Hpcg::progress() const { return fmt::format("set {} of {}", set_ + 1, results_.sets); }

}  // namespace startile::detail
