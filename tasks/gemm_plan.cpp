#include "tasks/gemm_plan.hpp"

#include <limits>
#include <tuple>

#include "config/context.hpp"

namespace startile::detail {
namespace {

struct Shape {
  Index rows;
  Index cols;
};

Shape stored(Index rows, Index cols, Op op) { return op == Op::none ? Shape{rows, cols} : Shape{cols, rows}; }

GemmAlgorithm algorithm_for(const GemmProblem& problem, Index tile, GemmAlgorithm wish) {
  if (wish != GemmAlgorithm::automatic) return wish;
  return choose_algorithm(Axis(problem.m, tile), Axis(problem.n, tile), Axis(problem.k, tile));
}

/// The matrix whose owners do the work; its tiles can be worked on at the same time.
Shape stationary_shape(const GemmProblem& problem, GemmAlgorithm algorithm) {
  if (algorithm == GemmAlgorithm::stationary_a) return stored(problem.m, problem.k, problem.op_a);
  if (algorithm == GemmAlgorithm::stationary_b) return stored(problem.k, problem.n, problem.op_b);
  return {problem.m, problem.n};
}

/// The largest edge that leaves each worker several tiles, then evened out so that the last tile is no sliver.
Index choose_tile(const Runtime& runtime, const GemmProblem& problem, GemmAlgorithm wish) {
  constexpr Index smallest = 256;
  constexpr Index multiple = 16;
  const bool on_gpus = runtime.cuda_workers() > 0;
  const double wanted = 4.0 * (on_gpus ? runtime.cuda_workers() : runtime.cpu_workers());
  Index tile = on_gpus ? 4096 : 1024;
  Shape shape{};
  for (;; tile /= 2) {
    shape = stationary_shape(problem, algorithm_for(problem, tile, wish));
    const double tiles = static_cast<double>(ceil_div(shape.rows, tile)) * static_cast<double>(ceil_div(shape.cols, tile));
    if (tiles >= wanted || tile == smallest) break;
  }
  const Index longest = std::max(shape.rows, shape.cols);
  if (longest <= tile) return tile;
  const Index cuts = (longest + tile / 2) / tile;
  return ceil_div(ceil_div(longest, cuts), multiple) * multiple;
}

/// The grid that gives its busiest rank the least work, and of those the one that moves the least.
Grid choose_grid(int ranks, const GemmProblem& problem, Shape stationary, Index tile) {
  Grid best;
  std::pair least{std::numeric_limits<double>::infinity(), 0.0};
  for (int cols = 1; cols <= ranks; ++cols) {
    if (ranks % cols != 0) continue;
    const Grid grid{ranks / cols, cols};
    const LocalShape busiest = local_shape(stationary.rows, stationary.cols, {tile, grid}, 0);
    const std::pair cost{static_cast<double>(busiest.rows) * static_cast<double>(busiest.cols),
                         static_cast<double>(problem.m) * (grid.cols - 1) + static_cast<double>(problem.n) * (grid.rows - 1)};
    if (cost < least) std::tie(least, best) = std::pair{cost, grid};
  }
  return best;
}

}  // namespace

GemmAlgorithm choose_algorithm(const Axis& m, const Axis& n, const Axis& k) {
  // A product that travels must be much smaller than the tile that stays in its place.
  const bool narrow = 4 * std::min(m.size(), n.size()) <= k.longest();
  const bool few_results = m.count() <= 2 && n.count() <= 2 && k.count() >= 8;
  if (k.count() < 2 || !(narrow || few_results)) return GemmAlgorithm::stationary_c;
  return n.size() <= m.size() ? GemmAlgorithm::stationary_a : GemmAlgorithm::stationary_b;
}

GemmPlan plan_gemm(const Runtime& runtime, const GemmProblem& problem, GemmPlan wishes) {
  auto& [tile, grid] = wishes.layout;
  if (tile == 0) tile = choose_tile(runtime, problem, wishes.algorithm);
  wishes.algorithm = algorithm_for(problem, tile, wishes.algorithm);
  if (grid.rows == 0) grid = choose_grid(runtime.ranks(), problem, stationary_shape(problem, wishes.algorithm), tile);
  for (const Shape shape : {Shape{problem.m, problem.k}, {problem.k, problem.n}, {problem.m, problem.n}}) {
    wishes.layout = checked_layout(shape.rows, shape.cols, wishes.layout, problem.element_size, runtime.ranks());
  }
  return wishes;
}

double gemm_bytes(const Runtime& runtime, const GemmProblem& problem, const GemmPlan& plan) {
  const auto& [m, n, k, op_a, op_b, element_size] = problem;
  const Index tile = plan.layout.tile;
  const auto share = [&, size = element_size](Shape shape) {
    return local_bytes(shape.rows, shape.cols, plan.layout, size, runtime.rank());
  };
  const double matrices = share(stored(m, k, op_a)) + share(stored(k, n, op_b)) + share({m, n});
  if (runtime.ranks() == 1 && plan.algorithm == GemmAlgorithm::stationary_c) return matrices;
  const Index tile_bytes = std::min(tile, std::max(m, n)) * std::min(tile, k) * static_cast<Index>(element_size);
  const double panel = static_cast<double>(local_shape(m, n, plan.layout, runtime.rank()).rows) *
                       static_cast<double>(std::min(tile, k)) * static_cast<double>(element_size);
  return matrices + panel + static_cast<double>(runtime.context()->retiring_limit(tile_bytes) + tile_bytes);
}

double gemm_flops(const GemmProblem& problem, bool complex) {
  const double entries = static_cast<double>(problem.m) * static_cast<double>(problem.n);
  const auto k = static_cast<double>(problem.k);
  return entries * (k * (complex ? 6 : 1) + std::max(k - 1, 0.0) * (complex ? 2 : 1));
}

}  // namespace startile::detail
