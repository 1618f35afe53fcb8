// Times a Solver's first set-up with multigrid, and an update with other values in the same pattern.
// Usage: updated FOLDER OTHER_FOLDER, both of peers/meshes.py. It prints a JSON object.
#include <chrono>
#include <filesystem>

#include "config/message.hpp"
#include "startile/startile.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using startile::Matrix;
  if (argc != 3) return 2;
  const startile::Runtime runtime;
  const std::filesystem::path folder = argv[1];
  const auto a = startile::load_sparse<double>(runtime, folder / "a.npz");
  const auto other = startile::load_sparse<double>(runtime, std::filesystem::path(argv[2]) / "a.npz");
  const auto b = startile::load<double>(runtime, folder / "b.npy");
  std::optional<Matrix<double>> points;
  if (exists(folder / "coordinates.npy")) points = startile::load<double>(runtime, folder / "coordinates.npy");

  std::optional<startile::Solver<double>> solver;
  std::vector<std::string> fields;
  const auto measure = [&](const char* name, const auto& set_up) {
    const auto start = std::chrono::steady_clock::now();
    set_up();
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    Matrix<double> x(runtime, b.rows(), 1);
    const startile::SolveResult result = solver->solve(b, x);
    if (result.status != startile::Status::converged) throw startile::SystemError(result.message);
    fields.push_back(fmt::format(R"("{0}": {1}, "{0}_iterations": {2})", name, seconds.count(), result.iterations));
  };
  const startile::MultigridOptions<double> options{.coordinates = points ? &*points : nullptr};
  measure("first", [&] { solver.emplace(a, startile::SolveOptions{}, startile::Preconditioner::amg, options); });
  measure("update", [&] { solver->update(other); });
  if (runtime.rank() == 0) fmt::print("{{{}}}\n", startile::detail::format_list(fields));
}
