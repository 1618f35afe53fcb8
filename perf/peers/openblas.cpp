// Times one threaded OpenBLAS call on square matrices: openblas_peer dsymv|dgemv N REPEATS
// sgemv-40 times forty calls on an N×2N matrix, every other transposed.
#include <cblas.h>

#include <string>

#include "perf/peers/timing.hpp"

namespace {

/// The faster of the routine's two forms: either triangle, or plain and transposed.
double time_product(bool symmetric, int n, int repeats) {
  const auto a = peer::random_array<double>(static_cast<std::size_t>(n) * n);
  const auto x = peer::random_array<double>(n);
  const auto y = peer::random_array<double>(n);
  const auto time_form = [&](bool first) {
    return peer::median_seconds(repeats, [&] {
      if (symmetric) {
        cblas_dsymv(CblasColMajor, first ? CblasLower : CblasUpper, n, 1, a.get(), n, x.get(), 1, 0, y.get(), 1);
      } else {
        cblas_dgemv(CblasColMajor, first ? CblasNoTrans : CblasTrans, n, n, 1, a.get(), n, x.get(), 1, 0, y.get(), 1);
      }
    });
  };
  return std::min(time_form(true), time_form(false));
}

/// On one thread or all, whichever is faster.
double time_small_products(int m, int repeats) {
  const int n = 2 * m;
  const auto a = peer::random_array<float>(static_cast<std::size_t>(m) * n);
  const auto x = peer::random_array<float>(n);
  const auto y = peer::random_array<float>(m);
  const auto z = peer::random_array<float>(n);
  const auto products = [&] {
    for (int pair = 0; pair < 20; ++pair) {
      cblas_sgemv(CblasColMajor, CblasNoTrans, m, n, 1, a.get(), m, x.get(), 1, 0, y.get(), 1);
      cblas_sgemv(CblasColMajor, CblasTrans, m, n, 1, a.get(), m, y.get(), 1, 0, z.get(), 1);
    }
  };
  const double threaded = peer::median_seconds(repeats, products);
  openblas_set_num_threads(1);
  return std::min(threaded, peer::median_seconds(repeats, products));
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::string& routine = arguments.at(0);
  const int n = std::stoi(arguments.at(1));
  const int repeats = std::stoi(arguments.at(2));
  if (routine == "sgemv-40") {
    peer::report(time_small_products(n, repeats));
  } else if (routine == "dsymv" || routine == "dgemv") {
    peer::report(time_product(routine == "dsymv", n, repeats));
  } else {
    return 2;
  }
}
