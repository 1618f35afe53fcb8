// A codelet of your own: B = (A + Aᵀ) / 2, tile by tile. Under mpirun, each mirror tile travels to where it is needed.
#include <iostream>
#include <startile/startile.hpp>

using namespace startile;

namespace {

/// The first parameter is any value that can be copied. The types of the others say how the tiles are used.
void symmetrise(const double& weight, In<double> a, In<double> mirror, Out<double> b) {
  for (int j = 0; j < b.cols; ++j) {
    for (int i = 0; i < b.rows; ++i) b(i, j) = weight * (a(i, j) + mirror(j, i));
  }
}

}  // namespace

int main() {
  const Runtime runtime;
  const Codelet codelet("symmetrise", symmetrise);

  Matrix<double> a(runtime, 1000, 1000, {.tile = 256});
  Matrix<double> b(runtime, 1000, 1000, {.tile = 256});
  a.fill([](Index row, Index col) { return static_cast<double>(2 * row + 4 * col); });
  for (Index j = 0; j < b.tile_cols(); ++j) {
    for (Index i = 0; i < b.tile_rows(); ++i) codelet.submit(0.5, a.tile(i, j), a.tile(j, i), b.tile(i, j));
  }

  const double entry = b.at(900, 100);
  if (runtime.rank() == 0) std::cout << "B(900, 100) = " << entry << '\n';
  return entry == 3 * (900 + 100) ? 0 : 1;
}
