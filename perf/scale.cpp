// What one rank of a large job submits, simulated in one process with kernels off and transfers only counted.
// Each rank has 8×8 tiles of 256, on a square grid. Usage: scale [GRID_EDGE...]
#include <malloc.h>

#include <ctime>

#include "config/environment.hpp"
#include "config/message.hpp"
#include "perf/pretend.hpp"
#include "startile/startile.hpp"
#include "tasks/dense/hermitian_operator.hpp"
#include "tasks/krylov/cg.hpp"

namespace startile::detail {
namespace {

constexpr Index tile = 256;
constexpr Index own_tiles = 8;
constexpr Index iterations = 20;

double thread_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

double measure_handle() {
  const Runtime runtime = pretend(0, 1);
  constexpr Index count = 1000;
  const std::size_t before = mallinfo2().uordblks;
  Tiles<double> tiles(runtime.context(), {Axis(count), Axis(), one_per_rank().owner});
  for (Index i = 0; i < count; ++i) static_cast<void>(tiles.handle(i, 0));
  return static_cast<double>(mallinfo2().uordblks - before) / count;
}

/// The state never advances, so the monitor stops it.
void iterate_cg(const Matrix<double>& a) {
  const auto product = std::make_shared<HermitianOperator<double>>(a.tiles());
  Matrix<double> r = make_matrix<double>(a.tiles().shared_context(), product->vectors());
  Matrix<double> x = vector_like(r);
  const auto has_enough = [heard = Index{0}](Index /*column*/, const Progress& /*state*/) mutable {
    return heard++ == iterations;
  };
  const System<double> system{.vectors = product->vectors(), .a = product};
  static_cast<void>(cg_method(CgVariant::classic).run<double>({system, r, x, {{}}, has_enough, nullptr, true}));
}

/// In entries, for a rank on the grid's diagonal or beside it.
double expected_entries(const std::string& work, int edge, bool on_diagonal) {
  const double side = own_tiles * tile;
  if (work == "gemm") return 2 * side * side * (edge - 1);
  // The rows of tiles in its row of the grid, and in its column, each as far as the diagonal.
  if (work == "cholesky") return side * side * (on_diagonal ? edge - 1 : 2 * edge - 1) / 2;
  // Two pieces of x come to each rank. One on the diagonal gets a product from each tile of its rows, but its own.
  const double sums = 2 * std::floor(std::log2(edge * edge)) * sizeof(Totals) / sizeof(double);
  return iterations * (sums + (on_diagonal ? side * own_tiles * (edge - 1) : 2 * side));
}

void simulate(const std::string& work, int edge, bool on_diagonal, double handle_bytes) {
  const Runtime runtime = pretend(edge / 2 * edge + (on_diagonal ? edge / 2 : 0), edge * edge);
  Context& context = *runtime.context();
  std::vector<Matrix<double>> matrices;
  for (int k = work == "gemm" ? 3 : 1; k > 0; --k) {
    matrices.emplace_back(runtime, edge * own_tiles * tile, edge * own_tiles * tile, Layout{tile, {edge, edge}}).sync();
  }

  const Index tasks_before = context.pending().entered();
  const Index sent_before = context.bytes_sent();
  const double start = thread_seconds();
  if (work == "gemm") gemm(1, matrices[0], matrices[1], 0, matrices[2]);
  if (work == "cholesky") static_cast<void>(cholesky(matrices[0]));
  if (work == "cg") iterate_cg(matrices[0]);
  const double seconds = thread_seconds() - start;
  context.wait();

  const Index tasks = context.pending().entered() - tasks_before - tally().transfers;
  const auto mebibytes = [](auto bytes) { return static_cast<double>(bytes) / (1 << 20); };
  fmt::print("| {}{} | {} | {} | {:.3g} | {:.1f} | {} | {:.1f} | {:.2f} | {:.2f} | {:.2f} |\n", work,
             on_diagonal ? ", diagonal" : "", edge * edge, tasks, 1e3 * seconds,
             1e6 * seconds / static_cast<double>(tasks), tally().most_handles,
             mebibytes(handle_bytes * static_cast<double>(tally().most_handles)),
             mebibytes(context.bytes_sent() - sent_before), mebibytes(tally().bytes_received),
             mebibytes(sizeof(double) * expected_entries(work, edge, on_diagonal)));
}

}  // namespace
}  // namespace startile::detail

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace startile::detail;
  std::vector<std::string> edges(argv + 1, argv + argc);
  if (edges.empty()) edges = {"4", "16", "32"};
  ScopedEnvironment variables;
  variables.set_default("STARPU_DISABLE_KERNELS", "1");
  const double handle_bytes = measure_handle();
  fmt::print(
      "| Work | Ranks | Tasks | Submission, ms | µs a task | Most handles | MiB of those | Sent, MiB | Received, MiB | "
      "By formula |\n"
      "| --- | --- | --- | --- | --- | --- | --- | --- | --- | --- |\n");
  for (const auto& [work, on_diagonal] : {std::pair{"gemm", false}, {"cholesky", false}, {"cg", false}, {"cg", true}}) {
    for (const std::string& edge : edges) simulate(work, std::max(2, std::stoi(edge)), on_diagonal, handle_bytes);
  }
}
