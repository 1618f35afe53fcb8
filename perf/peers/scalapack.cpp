// Times ScaLAPACK on square matrices: mpirun scalapack_peer N BLOCK GRID_ROWS REPEATS [L|U|pdgetrf]
// It runs pdgemm, or pdpotrf on the triangle that is named, or pdgetrf.
#include <cblas.h>
#include <mpi.h>

#include <array>
#include <string>

#include "perf/peers/timing.hpp"

// NOLINTBEGIN(readability-identifier-naming): ScaLAPACK has no header
extern "C" {
void Cblacs_get(int, int, int*);
void Cblacs_gridinit(int*, const char*, int, int);
void Cblacs_gridinfo(int, int*, int*, int*, int*);
void Cblacs_gridexit(int);
int numroc_(const int*, const int*, const int*, const int*, const int*);
void pdgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*, const int*,
             const int*, const int*, const double*, const int*, const int*, const int*, const double*, double*,
             const int*, const int*, const int*);
void pdgetrf_(const int*, const int*, double*, const int*, const int*, const int*, int*, int*);
void pdpotrf_(const char*, const int*, double*, const int*, const int*, const int*, int*);
}
// NOLINTEND(readability-identifier-naming)

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  MPI_Init(&argc, &argv);
  openblas_set_num_threads(1);
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const int n = std::stoi(arguments.at(0));
  const int block = std::stoi(arguments.at(1));
  int grid_rows = std::stoi(arguments.at(2));
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int grid_cols = ranks / grid_rows;

  int grid = 0;
  int row = 0;
  int col = 0;
  Cblacs_get(0, 0, &grid);
  Cblacs_gridinit(&grid, "R", grid_rows, grid_cols);
  Cblacs_gridinfo(grid, &grid_rows, &grid_cols, &row, &col);
  const int origin = 0;
  const int first = 1;
  const int rows = numroc_(&n, &block, &row, &origin, &grid_rows);
  const std::size_t count = static_cast<std::size_t>(rows) * numroc_(&n, &block, &col, &origin, &grid_cols);
  const std::array<int, 9> descriptor{1, grid, n, n, block, block, origin, origin, std::max(rows, 1)};
  const auto a = peer::random_array<double>(count);
  const bool factors = arguments.size() > 4;
  const bool pivots = factors && arguments[4] == "pdgetrf";
  std::vector<int> swaps(n + block);
  std::mt19937_64 random(row * grid_cols + col);
  const auto b = peer::random_array<double>(factors ? 0 : count);
  const auto c = peer::random_array<double>(factors ? 0 : count);

  const auto reset = [&] {
    const auto global = [&](std::size_t own, int place, int places) {
      return static_cast<int>((own / block * places + place) * block + own % block);
    };
    for (std::size_t k = 0; factors && k < count; ++k) {
      a.get()[k] = pivots ? std::uniform_real_distribution()(random)
                          : peer::definite_entry(global(k % rows, row, grid_rows), global(k / rows, col, grid_cols));
    }
    MPI_Barrier(MPI_COMM_WORLD);
  };
  const auto work = [&] {
    const double one = 1;
    const double zero = 0;
    int info = 0;
    if (pivots) {
      pdgetrf_(&n, &n, a.get(), &first, &first, descriptor.data(), swaps.data(), &info);
    } else if (factors) {
      pdpotrf_(arguments[4].c_str(), &n, a.get(), &first, &first, descriptor.data(), &info);
    } else {
      pdgemm_("N", "N", &n, &n, &n, &one, a.get(), &first, &first, descriptor.data(), b.get(), &first, &first,
              descriptor.data(), &zero, c.get(), &first, &first, descriptor.data());
    }
    if (info != 0) MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Barrier(MPI_COMM_WORLD);
  };
  const double seconds = peer::median_seconds(std::stoi(arguments.at(3)), work, reset);
  if (row == 0 && col == 0) peer::report(seconds);
  Cblacs_gridexit(grid);
  MPI_Finalize();
}
