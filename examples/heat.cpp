// Implicit time steps of the heat equation on a square, with one Solver for all of them.
// Usage: heat [EDGE [STEPS [RATIO]]], for RATIO = Δt / h². Run it alone or under mpirun.
#include <chrono>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <startile/startile.hpp>
#include <string>

using namespace startile;

namespace {

/// centre · u + side · (its four neighbours) on an n × n grid, with zeros around it. Each rank makes its own rows.
SparseMatrix<double> five_points(const Runtime& runtime, Index n, double centre, double side) {
  std::vector<Index> starts{0};
  std::vector<Index> columns;
  std::vector<double> values;
  const auto first_row = [&](Index rank) { return n * n * rank / runtime.ranks(); };
  for (Index row = first_row(runtime.rank()); row < first_row(runtime.rank() + 1); ++row) {
    for (const Index col : {row - n, row - 1, row, row + 1, row + n}) {
      if (col < 0 || col >= n * n || (col / n != row / n && col % n != row % n)) continue;
      columns.push_back(col);
      values.push_back(col == row ? centre : side);
    }
    starts.push_back(std::ssize(columns));
  }
  return {runtime, n * n, starts, columns, values};
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const Index n = std::max(4, argc > 1 ? std::stoi(argv[1]) : 64);
  const int steps = argc > 2 ? std::stoi(argv[2]) : 20;
  const double ratio = argc > 3 ? std::stod(argv[3]) : 2;
  const Runtime runtime;

  // Crank-Nicolson: (I + L Δt/2) u' = (I − L Δt/2) u.
  const SparseMatrix<double> implicit_half = five_points(runtime, n, 1 + 2 * ratio, -ratio / 2);
  const SparseMatrix<double> explicit_half = five_points(runtime, n, 1 - 2 * ratio, ratio / 2);
  Matrix<double> u = make_vector(implicit_half);
  Matrix<double> b = make_vector(implicit_half);
  Matrix<double> mode = make_vector(implicit_half);
  u.fill([n](Index at, Index) { return at % n < n / 2 && at / n < n / 3 ? 1.0 : 0.0; });  // a hot corner
  const double angle = std::numbers::pi / static_cast<double>(n + 1);
  const auto wave = [angle](Index k) { return std::sin(angle * static_cast<double>(k + 1)); };
  mode.fill([&](Index at, Index) { return wave(at % n) * wave(at / n); });
  const double at_first = dot(mode, u);

  const auto start = std::chrono::steady_clock::now();
  Solver<double> solver(implicit_half);
  Index iterations = 0;
  for (int step = 0; step < steps; ++step) {
    multiply(explicit_half, u, b);
    const SolveResult result = solver.solve(b, u);
    if (result.status != Status::converged) return 3;
    iterations += result.iterations;
  }
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;

  // The slowest mode decays by a known factor in each step.
  const double rate = 2 * ratio * (1 - std::cos(angle));
  const double error = dot(mode, u) / at_first - std::pow((1 - rate) / (1 + rate), steps);
  const double length = norm(u);
  if (runtime.rank() == 0) {
    std::printf("{\"seconds\": %g, \"iterations\": %ld, \"norm\": %.17g}\n", seconds.count(), iterations, length);
  }
  return std::abs(error) < 1e-7 * steps ? 0 : 1;
}
