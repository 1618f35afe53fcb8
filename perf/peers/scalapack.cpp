// Times ScaLAPACK: mpirun scalapack_peer ROUTINE M N K BLOCK GRID_ROWS REPEATS [cold]
// The result is M × N. It prints the median after a warm-up, or with `cold` the sum of all calls, from the first.
// The routines are pdgemm, pdgemm-T (with A transposed), pdsyrk, pdtrsm, pdpotrf-L, pdpotrf-U and pdgetrf.
#include <cblas.h>
#include <mpi.h>
#include <sys/resource.h>

#include <array>
#include <map>
#include <numeric>
#include <string>

#include "perf/peers/timing.hpp"

#define MATRIX double*, const int*, const int*, const int*
// NOLINTBEGIN(readability-identifier-naming): ScaLAPACK has no header
extern "C" {
void Cblacs_get(int, int, int*);
void Cblacs_gridinit(int*, const char*, int, int);
void Cblacs_gridinfo(int, int*, int*, int*, int*);
void Cblacs_gridexit(int);
int numroc_(const int*, const int*, const int*, const int*, const int*);
void pdgemm_(const char*, const char*, const int*, const int*, const int*, const double*, MATRIX, MATRIX, const double*,
             MATRIX);
void pdsyrk_(const char*, const char*, const int*, const int*, const double*, MATRIX, const double*, MATRIX);
void pdtrsm_(const char*, const char*, const char*, const char*, const int*, const int*, const double*, MATRIX, MATRIX);
void pdgetrf_(const int*, const int*, MATRIX, int*, int*);
void pdpotrf_(const char*, const int*, MATRIX, int*);
}
// NOLINTEND(readability-identifier-naming)

namespace {

constexpr int first = 1;
#define WHOLE(matrix) (matrix).local.get(), &first, &first, (matrix).descriptor.data()

struct Distributed {
  Distributed(int grid, int rows, int cols, int block) : descriptor{1, grid, rows, cols, block, block} {
    const int origin = 0;
    Cblacs_gridinfo(grid, &grid_rows, &grid_cols, &row, &col);
    descriptor[8] = std::max(1, numroc_(&rows, &block, &row, &origin, &grid_rows));
    own_cols = numroc_(&cols, &block, &col, &origin, &grid_cols);
    local = peer::random_array<double>(static_cast<std::size_t>(descriptor[8]) * own_cols);
  }

  template <class Entry>
  void fill(Entry entry) {
    const int block = descriptor[4];
    const auto global = [&](int own, int place, int places) {
      return (own / block * places + place) * block + own % block;
    };
    double* next = local.get();
    for (int j = 0; j < own_cols; ++j) {
      for (int i = 0; i < descriptor[8]; ++i) *next++ = entry(global(i, row, grid_rows), global(j, col, grid_cols));
    }
  }

  std::array<int, 9> descriptor;
  int grid_rows = 0;
  int grid_cols = 0;
  int row = 0;
  int col = 0;
  int own_cols = 0;
  peer::Array<double> local{nullptr, std::free};
};

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  MPI_Init(&argc, &argv);
  openblas_set_num_threads(1);
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::string& routine = arguments.at(0);
  const auto number = [&](int position) { return std::stoi(arguments.at(position)); };
  const int m = number(1);
  const int n = number(2);
  const int k = number(3);
  const int block = number(4);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int grid = 0;
  Cblacs_get(0, 0, &grid);
  Cblacs_gridinit(&grid, "R", number(5), ranks / number(5));

  const bool factors = routine.find("trf") != std::string::npos;
  const bool multiplies = routine.starts_with("pdgemm");
  Distributed a = routine == "pdgemm-T" ? Distributed(grid, k, m, block) : Distributed(grid, m, factors ? 0 : k, block);
  Distributed b(grid, k, multiplies ? n : 0, block);
  Distributed c(grid, m, n, block);
  if (routine == "pdtrsm") a.fill(peer::definite_entry);
  std::vector<int> pivots(m + block);
  const double one = 1;
  const double zero = 0;
  int info = 0;
  const auto multiply = [&](const char* op) {
    pdgemm_(op, "N", &m, &n, &k, &one, WHOLE(a), WHOLE(b), &zero, WHOLE(c));
  };
  const std::map<std::string, std::function<void()>> calls{
      {"pdgemm", [&] { multiply("N"); }},
      {"pdgemm-T", [&] { multiply("T"); }},
      {"pdsyrk", [&] { pdsyrk_("L", "N", &m, &k, &one, WHOLE(a), &zero, WHOLE(c)); }},
      {"pdtrsm", [&] { pdtrsm_("L", "L", "N", "N", &m, &n, &one, WHOLE(a), WHOLE(c)); }},
      {"pdpotrf-L", [&] { pdpotrf_("L", &m, WHOLE(c), &info); }},
      {"pdpotrf-U", [&] { pdpotrf_("U", &m, WHOLE(c), &info); }},
      {"pdgetrf", [&] { pdgetrf_(&m, &n, WHOLE(c), pivots.data(), &info); }}};

  std::mt19937_64 random(rank);
  const auto reset = [&] {
    if (routine.starts_with("pdpotrf")) c.fill(peer::definite_entry);
    if (routine == "pdgetrf" || routine == "pdtrsm")
      c.fill([&](int, int) { return std::uniform_real_distribution()(random); });
    MPI_Barrier(MPI_COMM_WORLD);
  };
  const auto work = [&, &call = calls.at(routine)] {
    call();
    if (info != 0) MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Barrier(MPI_COMM_WORLD);
  };
  const auto total_seconds = [&] {
    const std::vector<double> times = peer::each_seconds(number(6), work, reset);
    return std::accumulate(times.begin(), times.end(), 0.0);
  };
  const double seconds = arguments.size() > 7 ? total_seconds() : peer::median_seconds(number(6), work, reset);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  if (rank == 0) fmt::print("{{\"seconds\": {}, \"peak_mib\": {}}}\n", seconds, usage.ru_maxrss / 1024);
  Cblacs_gridexit(grid);
  MPI_Finalize();
}
