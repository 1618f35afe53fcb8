// Time steps of a 7-point stencil on a cube that is spread over the ranks, with zeros around it.
// Usage: stencil [EDGE [STEPS [OUTPUT.npy]]]
#include <chrono>
#include <cstdio>
#include <startile/startile.hpp>
#include <string>
#include <utility>

using namespace startile;

namespace {

/// One step on a slab of planes. It copies the new outer planes into tiles of their own, so that only those travel.
void step(const Index& n, In<double> u, In<double> below, In<double> above, Out<double> next, Out<double> bottom,
          Out<double> top) {
  const std::vector<double> zeros(n);
  for (Index line = 0; line < u.rows; line += n) {
    const Index y = line / n % n;
    const double* c = &u[line];
    const double* south = y > 0 ? c - n : zeros.data();
    const double* north = y < n - 1 ? c + n : zeros.data();
    const double* down = line >= n * n ? c - n * n : &below[y * n];
    const double* up = line + n * n < u.rows ? c + n * n : &above[y * n];
    const auto point = [&](Index x, double west, double east) {
      next[line + x] = 0.4 * c[x] + 0.1 * (west + east + south[x] + north[x] + down[x] + up[x]);
    };
    point(0, 0, c[1]);
    for (Index x = 1; x < n - 1; ++x) point(x, c[x - 1], c[x + 1]);
    point(n - 1, c[n - 2], 0);
  }
  std::copy_n(next.data, n * n, bottom.data);
  std::copy_n(&next[next.rows - n * n], n * n, top.data);
}

/// Point (x, y, z) is entry x + n (y + n z) of `u`. Tile k of each matrix belongs to slab k, and to one rank.
struct Field {
  Matrix<double> u, bottoms, tops;
};

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const Index n = std::max(2, argc > 1 ? std::stoi(argv[1]) : 64);
  const int steps = argc > 2 ? std::stoi(argv[2]) : 20;
  const Runtime runtime;
  const Codelet codelet("stencil", step);
  const Index depth = (n - 1) / runtime.cpu_workers() + 1;
  const Index slabs = (n - 1) / depth + 1;
  const auto planes = [&](Index count, Index each) {
    return Matrix<double>(runtime, count * n * n, 1, {each * n * n, {runtime.ranks(), 1}});
  };
  const Matrix<double> outside = planes(1, 1);
  Field now{planes(n, depth), planes(slabs, 1), planes(slabs, 1)};
  Field next{planes(n, depth), planes(slabs, 1), planes(slabs, 1)};
  const auto initial = [n](Index at, Index z) { return static_cast<double>((at % n + 2 * (at / n % n) + 3 * z) % 7); };
  now.u.fill([&](Index at, Index) { return initial(at, at / n / n); });
  now.bottoms.fill([&](Index at, Index) { return initial(at, at / n / n * depth); });
  now.tops.fill([&](Index at, Index) { return initial(at, std::min(n, (at / n / n + 1) * depth) - 1); });
  next.u.sync();

  // Submission runs ahead of the work, so each halo's receive is posted before its plane exists.
  const auto start = std::chrono::steady_clock::now();
  for (int time = 0; time < steps; ++time, std::swap(now, next)) {
    for (Index k = 0; k < slabs; ++k) {
      codelet.submit(n, now.u.tile(k), k > 0 ? std::as_const(now.tops).tile(k - 1) : outside.tile(0),
                     k + 1 < slabs ? std::as_const(now.bottoms).tile(k + 1) : outside.tile(0), next.u.tile(k),
                     next.bottoms.tile(k), next.tops.tile(k));
    }
  }
  runtime.wait();
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  if (argc > 3) save(now.u, argv[3]);
  const double centre = now.u.at(n / 2 * (1 + n + n * n), 0);
  if (runtime.rank() == 0) std::printf("{\"seconds\": %g, \"centre\": %.17g}\n", seconds.count(), centre);
}
