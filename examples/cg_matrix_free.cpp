// Solves −u″ = 2 on (0, 1) with u(0) = u(1) = 0, by conjugate gradients on a matrix that is never stored.
// The program owns MPI: it starts and ends it, and its operator exchanges its own halo. Run it alone or under mpirun.
#include <mpi.h>

#include <cmath>
#include <iostream>
#include <startile/startile.hpp>

namespace {

constexpr int points = 50;  // on each rank

bool solve() {
  const startile::Runtime runtime({.communicator = MPI_COMM_WORLD});
  const int left = runtime.rank() > 0 ? runtime.rank() - 1 : MPI_PROC_NULL;
  const int right = runtime.rank() + 1 < runtime.ranks() ? runtime.rank() + 1 : MPI_PROC_NULL;
  startile::LocalOperator<double> second_difference([&](std::span<const double> x, std::span<double> y) {
    double before = 0, after = 0;  // a neighbour's point, or the boundary's zero
    MPI_Sendrecv(&x.front(), 1, MPI_DOUBLE, left, 0, &after, 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(&x.back(), 1, MPI_DOUBLE, right, 0, &before, 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < points; ++i)
      y[i] = 2 * x[i] - (i > 0 ? x[i - 1] : before) - (i + 1 < points ? x[i + 1] : after);
  });

  const double h = 1.0 / (points * runtime.ranks() + 1);
  std::vector<double> f(points, 2 * h * h), u(points);
  const auto b = startile::Matrix<double>::wrap_rows(runtime, f.data(), points);
  auto x = startile::Matrix<double>::wrap_rows(runtime, u.data(), points);
  const startile::SolveResult result = startile::cg(second_difference, b, x, {.rtol = 1e-10});
  x.sync();

  if (runtime.rank() == 0) std::cout << to_string(result.status) << " after " << result.iterations << " iterations\n";
  const double at = h * points * (runtime.rank() + 1);
  return std::abs(u.back() - at * (1 - at)) < 1e-9;  // second differences are exact for a parabola
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  const bool right = solve();  // the runtime and its matrices must end before MPI does
  MPI_Finalize();
  return right ? 0 : 1;
}
