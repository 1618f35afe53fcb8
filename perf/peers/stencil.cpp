// The stencil of examples/stencil.cpp in plain MPI, one slab for each rank: stencil_peer EDGE STEPS
#include <mpi.h>

#include <string>

#include "perf/peers/timing.hpp"

namespace {

/// Both arrays have a plane of the neighbours' before and after their own.
void step(std::ptrdiff_t n, std::ptrdiff_t planes, const double* u, double* next) {
  const std::vector<double> zeros(n);
  for (std::ptrdiff_t line = n; line < (planes + 1) * n; ++line) {
    const double* c = u + line * n;
    const double* south = line % n > 0 ? c - n : zeros.data();
    const double* north = line % n < n - 1 ? c + n : zeros.data();
    const auto point = [&](std::ptrdiff_t x, double west, double east) {
      next[line * n + x] = 0.4 * c[x] + 0.1 * (west + east + south[x] + north[x] + c[x - n * n] + c[x + n * n]);
    };
    point(0, 0, c[1]);
    for (std::ptrdiff_t x = 1; x < n - 1; ++x) point(x, c[x - 1], c[x + 1]);
    point(n - 1, c[n - 2], 0);
  }
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const int n = std::stoi(arguments.at(0));
  int rank = 0;
  int ranks = 0;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int first = n * rank / ranks;
  const int planes = n * (rank + 1) / ranks - first;
  const std::ptrdiff_t plane = std::ptrdiff_t{n} * n;
  auto now = peer::random_array<double>((planes + 2) * plane);
  auto next = peer::random_array<double>((planes + 2) * plane);
  std::fill_n(now.get(), (planes + 2) * plane, 0);
  std::fill_n(next.get(), (planes + 2) * plane, 0);
  for (std::ptrdiff_t at = 0; at < planes * plane; ++at) {
    now.get()[plane + at] = static_cast<double>((at % n + 2 * (at / n % n) + 3 * (first + at / plane)) % 7);
  }

  const int below = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int above = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  const auto shift = [&](int from_plane, int to, int to_plane, int from) {
    MPI_Sendrecv(now.get() + from_plane * plane, n * n, MPI_DOUBLE, to, 0, now.get() + to_plane * plane, n * n,
                 MPI_DOUBLE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  };
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int time = std::stoi(arguments.at(1)); time > 0; --time, std::swap(now, next)) {
    shift(planes, above, 0, below);
    shift(1, below, planes + 1, above);
    step(n, planes, now.get(), next.get());
  }
  MPI_Barrier(MPI_COMM_WORLD);
  const double seconds = MPI_Wtime() - start;
  if (n / 2 >= first && n / 2 < first + planes) {
    const double centre = now.get()[(n / 2 - first + 1) * plane + n / 2 * (n + 1)];
    fmt::print("{{\"seconds\": {}, \"centre\": {}}}\n", seconds, centre);
  }
  MPI_Finalize();
}
