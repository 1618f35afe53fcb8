// Times a sparse product, and a solve whose x is already right, in turns: solved_again MATRIX
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <startile/startile.hpp>

using namespace startile;

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (argc != 2) return 2;
  const Runtime runtime;
  const SparseMatrix<double> a = load_sparse<double>(runtime, argv[1]);
  Matrix<double> x = make_vector(a);
  Matrix<double> b = make_vector(a);
  generate_random(x);
  Solver<double> solver(a, {.method = Method::cg}, Preconditioner::jacobi);
  const auto seconds_for = [&](const auto& step) {
    runtime.wait();
    const auto start = std::chrono::steady_clock::now();
    step();
    runtime.wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  std::vector<double> products;
  std::vector<double> solves;
  for (int round = 0; round < 21; ++round) {
    SolveResult result;
    products.push_back(seconds_for([&] { multiply(a, x, b); }));
    solves.push_back(seconds_for([&] { result = solver.solve(b, x); }));
    if (result.status != Status::converged || result.iterations != 0) return 3;
  }
  std::ranges::sort(products);
  std::ranges::sort(solves);
  if (runtime.rank() == 0) std::printf("{\"product\": %g, \"solve\": %g}\n", products[10], solves[10]);
}
