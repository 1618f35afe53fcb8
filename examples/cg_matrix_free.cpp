// Solves −u″ = 2 on (0, 1) with u(0) = u(1) = 0, by conjugate gradients on a matrix that is never stored.
// The program owns MPI: it starts and ends it, and its operator exchanges its own halo. Run it alone or under mpirun.
#include <mpi.h>

#include <cmath>
#include <iostream>
#include <startile/startile.hpp>
#include <vector>

using startile::Index;
using Vector = startile::Matrix<double>;

constexpr Index points = 50;  // on each rank

/// y(i) = 2 x(i) − x(i − 1) − x(i + 1).
class SecondDifference : public startile::Operator<double> {
 public:
  SecondDifference(int rank, int ranks)
      : left_(rank > 0 ? rank - 1 : MPI_PROC_NULL), right_(rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL) {}

  void apply(const Vector& x, Vector& y) override {
    std::vector<double> u(points + 2);  // with a neighbour's point, or the boundary's zero, at each end
    x.visit([&](Index row, Index /*col*/, double value) { u[row % points + 1] = value; });
    shift(u[1], left_, u[points + 1], right_);
    shift(u[points], right_, u[0], left_);
    y.fill([&](Index row, Index /*col*/) {
      const Index i = row % points + 1;
      return 2 * u[i] - u[i - 1] - u[i + 1];
    });
  }

 private:
  static void shift(const double& out, int to, double& in, int from) {
    MPI_Sendrecv(&out, 1, MPI_DOUBLE, to, 0, &in, 1, MPI_DOUBLE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }

  int left_, right_;
};

/// Returns whether the solution is x (1 − x), which second differences reproduce exactly.
bool solve() {
  const startile::Runtime runtime({.communicator = MPI_COMM_WORLD});
  const double h = 1.0 / static_cast<double>(points * runtime.ranks() + 1);
  std::vector<double> f(points, 2 * h * h), u(points);

  SecondDifference a(runtime.rank(), runtime.ranks());
  const Vector b = Vector::wrap_rows(runtime, f.data(), points);
  Vector x = Vector::wrap_rows(runtime, u.data(), points);
  const startile::SolveResult result = startile::cg(a, b, x, {.rtol = 1e-10});
  x.sync();

  double error = 0;
  for (Index i = 0; i < points; ++i) {
    const double at = static_cast<double>(points * runtime.rank() + i + 1) * h;
    error += std::abs(u[i] - at * (1 - at)) * h;
  }
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (runtime.rank() == 0) {
    std::cout << to_string(result.status) << " after " << result.iterations << " iterations; error " << error << '\n';
  }
  return result.status == startile::Status::converged && error < 1e-9;
}

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  bool right = false;
  try {
    right = solve();  // the runtime and its matrices must end before MPI does
  } catch (const startile::Error& error) {
    std::cerr << error.what() << '\n';
  }
  MPI_Finalize();
  return right ? 0 : 1;
}
