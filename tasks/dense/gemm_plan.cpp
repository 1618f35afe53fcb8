#include "tasks/dense/gemm_plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <vector>

#include "startile/tasks/plan.hpp"
#include "tasks/dense/blocking.hpp"
#include "tasks/dense/strassen.hpp"

namespace startile {
namespace detail {
namespace {

struct GemmProblem : GemmShape {
  std::size_t element_size;
};

struct Shape {
  Index rows;
  Index cols;
};

Shape stored(Index rows, Index cols, Op op) { return op == Op::none ? Shape{rows, cols} : Shape{cols, rows}; }

/// The matrix whose owners do the work; its tiles can be worked on at the same time.
Shape stationary_shape(const GemmProblem& problem, GemmAlgorithm algorithm) {
  if (algorithm == GemmAlgorithm::stationary_a) return stored(problem.m, problem.k, problem.op_a);
  if (algorithm == GemmAlgorithm::stationary_b) return stored(problem.k, problem.n, problem.op_b);
  return {problem.m, problem.n};
}

/// Tile edges that cut some dimension evenly, so that the last tile is no sliver.
std::vector<Index> candidate_tiles(const GemmProblem& problem, Index largest) {
  constexpr Index smallest = 128;
  constexpr Index multiple = 16;
  std::vector<Index> tiles;
  for (Index bound = largest; bound >= smallest; bound -= multiple) {
    for (const Index size : {problem.m, problem.n, problem.k}) {
      if (size > bound) tiles.push_back(ceil_div(ceil_div(size, ceil_div(size, bound)), multiple) * multiple);
    }
  }
  tiles.push_back(largest);
  std::sort(tiles.rbegin(), tiles.rend());
  tiles.erase(std::unique(tiles.begin(), tiles.end()), tiles.end());
  return tiles;
}

/// The largest edge that gives the least dimension whole tiles for two levels, or for one where those would be so small
/// that their sums cost what they save. A rank should have as many tiles in each product as half its workers.
/// Returns 0 for a product too thin to halve.
Index strassen_tile(const Runtime& runtime, const GemmProblem& problem, Index largest) {
  const Index least = std::min({problem.m, problem.n, problem.k});
  const Index parts = least >= 2 * largest ? 4 : 2;
  // Cores would wait for each other between products of one tile each.
  const Index longest = runtime.cuda_workers() > 0 ? largest : largest / 2;
  const auto for_workers = static_cast<Index>(std::sqrt(std::max(runtime.cpu_workers() / 2, runtime.ranks())) + 0.999);
  const Index count = parts * std::max({Index{1}, for_workers, least / (parts * (longest + longest / 8)) + 1});
  return least < 256 ? 0 : std::max<Index>(128, least / count / 8 * 8);
}

std::vector<Grid> candidate_grids(int ranks) {
  std::vector<Grid> grids;
  for (int cols = 1; cols <= ranks; ++cols) {
    if (ranks % cols == 0) grids.push_back({ranks / cols, cols});
  }
  return grids;
}

/// The busiest worker's time, in multiply-adds. Large tiles save on packing, small ones keep all workers busy.
double estimated_cost(const Runtime& runtime, const GemmProblem& problem, const GemmPlan& plan) {
  const bool on_gpus = runtime.cuda_workers() > 0;
  const double per_entry_packed = on_gpus ? 400 : 80;
  const double per_entry_received = on_gpus ? 4000 : 100;
  const double per_task = on_gpus ? 5e8 : 5e5;
  const Index workers = std::max((on_gpus ? runtime.cuda_workers() : runtime.cpu_workers()) / runtime.ranks(), 1);

  const auto& [tile, grid] = plan.layout;
  const auto tiles_in = [edge = tile](Index size) { return static_cast<double>(ceil_div(size, edge)); };
  const auto m = static_cast<double>(std::min(tile, problem.m));
  const auto n = static_cast<double>(std::min(tile, problem.n));
  const auto k = static_cast<double>(std::min(tile, problem.k));
  const Shape stationary = stationary_shape(problem, plan.algorithm);
  const LocalShape busiest = local_shape(stationary.rows, stationary.cols, plan.layout, 0);
  const double waves = std::ceil(tiles_in(busiest.rows) * tiles_in(busiest.cols) / static_cast<double>(workers));
  const double tasks_per_tile = tiles_in(problem.m) * tiles_in(problem.n) * tiles_in(problem.k) /
                                std::max(1.0, tiles_in(stationary.rows) * tiles_in(stationary.cols));
  const double received =
      (static_cast<double>(problem.m) * (grid.cols - 1) + static_cast<double>(problem.n) * (grid.rows - 1)) *
      static_cast<double>(problem.k) / runtime.ranks();
  const bool factors_travel = plan.algorithm == GemmAlgorithm::stationary_c;
  return waves * tasks_per_tile * (m * n * k + per_entry_packed * k * (m + n) + per_task) +
         (factors_travel ? per_entry_received * received : 0);
}

GemmPlan cheapest_plan(const Runtime& runtime, const GemmProblem& problem, const GemmPlan& wishes) {
  Layout wished = wishes.layout;
  const Index largest =
      tile_that_fits(*runtime.context(), runtime.context()->all_keep_to_gpus() ? 8192 : 2048, problem.element_size);
  if (wishes.algorithm == GemmAlgorithm::strassen && wished.tile == 0) {
    wished.tile = strassen_tile(runtime, problem, largest);
  }
  GemmPlan best;
  double least = std::numeric_limits<double>::infinity();
  for (const Index tile : wished.tile != 0 ? std::vector{wished.tile} : candidate_tiles(problem, largest)) {
    for (const Grid& grid : wished.grid.rows != 0 ? std::vector{wished.grid} : candidate_grids(runtime.ranks())) {
      GemmPlan plan{{{tile, grid}}, wishes.algorithm};
      for (const Shape shape : {Shape{problem.m, problem.k}, {problem.k, problem.n}, {problem.m, problem.n}}) {
        plan.layout = checked_layout(shape.rows, shape.cols, plan.layout, problem.element_size, runtime.ranks());
      }
      if (plan.algorithm == GemmAlgorithm::automatic) {
        plan.algorithm = choose_algorithm(Axis(problem.m, tile), Axis(problem.n, tile), Axis(problem.k, tile));
      }
      const double cost = estimated_cost(runtime, problem, plan);
      if (cost < least) std::tie(least, best) = std::pair{cost, plan};
    }
  }
  return best;
}

/// This rank's share of the three matrices, and the tiles passing through.
double gemm_bytes(const Runtime& runtime, const GemmProblem& problem, const GemmPlan& plan) {
  const auto& [m, n, k, op_a, op_b] = static_cast<const GemmShape&>(problem);
  const std::size_t element_size = problem.element_size;
  const Index tile = plan.layout.tile;
  const auto share = [&](Shape shape) {
    return local_bytes(shape.rows, shape.cols, plan.layout, element_size, runtime.rank());
  };
  const double factors = share(stored(m, k, op_a)) + share(stored(k, n, op_b));
  // Strassen's sums take 2/4 + 2/16 of each factor, and its products at most the result and a quarter.
  const bool with_sums = plan.algorithm == GemmAlgorithm::strassen;
  const double matrices = (with_sums ? 1.625 : 1) * factors + (with_sums ? 2.25 : 1) * share({m, n});
  if (runtime.ranks() == 1 && plan.algorithm == GemmAlgorithm::stationary_c) return matrices;
  const Index tile_bytes = std::min(tile, std::max(m, n)) * std::min(tile, k) * static_cast<Index>(element_size);
  const double panel = static_cast<double>(local_shape(m, n, plan.layout, runtime.rank()).rows) *
                       static_cast<double>(std::min(tile, k)) * static_cast<double>(element_size);
  return matrices + panel + static_cast<double>(runtime.context()->retiring_limit(tile_bytes) + tile_bytes);
}

}  // namespace

GemmAlgorithm choose_algorithm(const Axis& m, const Axis& n, const Axis& k) {
  // A product that travels must be much smaller than the tile that stays in its place.
  const bool narrow = 4 * std::min(m.size(), n.size()) <= k.longest();
  const bool few_results = m.count() <= 2 && n.count() <= 2 && k.count() >= 8;
  if (k.count() < 2 || !(narrow || few_results)) return GemmAlgorithm::stationary_c;
  return n.size() <= m.size() ? GemmAlgorithm::stationary_a : GemmAlgorithm::stationary_b;
}

}  // namespace detail

template <Scalar T>
GemmPlan plan_gemm(const Runtime& runtime, const GemmShape& shape, const Layout& wish, GemmAlgorithm algorithm) {
  const detail::GemmProblem problem{shape, sizeof(T)};
  GemmPlan plan = detail::cheapest_plan(runtime, problem, {{wish}, algorithm});
  plan.bytes = detail::gemm_bytes(runtime, problem, plan);
  const auto axis = [&](Index size) { return detail::Axis(size, plan.layout.tile); };
  if (algorithm == GemmAlgorithm::strassen)
    plan.strassen_levels = detail::strassen_levels(axis(shape.m), axis(shape.n), axis(shape.k));
  return plan;
}

#define INSTANTIATE(T) template GemmPlan plan_gemm<T>(const Runtime&, const GemmShape&, const Layout&, GemmAlgorithm);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
