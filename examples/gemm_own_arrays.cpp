// C = A B, in place on arrays that the program owns. Run it alone or under mpirun.
//
// Each rank has a slab of the rows of each matrix: one tile high, on a grid of one column.
#include <iostream>
#include <startile/startile.hpp>
#include <vector>

using startile::Index;
using Matrix = startile::Matrix<double>;

int main() try {
  const startile::Runtime runtime;
  const Index rows = 200;  // on this rank
  const Index first_row = rows * runtime.rank();
  const Index n = rows * runtime.ranks();

  // Column-major, with A(i, j) = i + j and B(i, j) = i − j.
  std::vector<double> a(rows * n), b(rows * n), c(rows * n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < rows; ++i) {
      a[i + j * rows] = static_cast<double>(first_row + i + j);
      b[i + j * rows] = static_cast<double>(first_row + i - j);
    }
  }

  const startile::Layout slabs{.tile = rows, .grid = {runtime.ranks(), 1}};
  const auto wrap = [&](std::vector<double>& local) { return Matrix::wrap(runtime, n, n, local.data(), rows, slabs); };
  const Matrix left = wrap(a), right = wrap(b);
  Matrix product = wrap(c);
  startile::gemm(1.0, left, right, 0.0, product);
  product.sync();  // c is the program's again

  // C(i, j) = Σ (i + k)(k − j) = Σk² + (i − j) Σk − n i j. Whole numbers of this size are not rounded.
  const Index sum = n * (n - 1) / 2, sum_of_squares = sum * (2 * n - 1) / 3;
  Index wrong = 0;
  for (Index j = 0; j < n; ++j) {
    for (Index i = first_row; i < first_row + rows; ++i) {
      if (c[i - first_row + j * rows] != static_cast<double>(sum_of_squares + (i - j) * sum - n * i * j)) ++wrong;
    }
  }
  std::cout << "rank " << runtime.rank() << ": " << wrong << " of " << c.size() << " entries are wrong\n";
  return wrong == 0 ? 0 : 1;
} catch (const startile::Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
