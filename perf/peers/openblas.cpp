// Times one threaded OpenBLAS call on square matrices: openblas_peer sgemm|dgemm|dsymv|dgemv N REPEATS
// dpotrf-L and dpotrf-U time dpotrf on that triangle, and sgemv-40 forty calls on an N×2N matrix, every other
// transposed. After dgemm's repeats may come its n and k.
#include <cblas.h>

#include <string>

#include "perf/peers/timing.hpp"

extern "C" void dpotrf_(const char*, const int*, double*, const int*, int*);  // NOLINT(readability-identifier-naming)

namespace {

template <class T, class Gemm>
double time_gemm(Gemm gemm, int m, int n, int k, int repeats) {
  const auto a = peer::random_array<T>(static_cast<std::size_t>(m) * k);
  const auto b = peer::random_array<T>(static_cast<std::size_t>(k) * n);
  const auto c = peer::random_array<T>(static_cast<std::size_t>(m) * n);
  return peer::median_seconds(repeats, [&] {
    gemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a.get(), m, b.get(), k, 0, c.get(), m);
  });
}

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

double time_potrf(const char* triangle, int n, int repeats) {
  const auto a = peer::random_array<double>(static_cast<std::size_t>(n) * n);
  const auto reset = [&] {
    double* entry = a.get();
    for (int col = 0; col < n; ++col) {
      for (int row = 0; row < n; ++row) *entry++ = peer::definite_entry(row, col);
    }
  };
  const auto factor = [&] {
    int info = 0;
    dpotrf_(triangle, &n, a.get(), &n, &info);
    if (info != 0) std::abort();
  };
  return peer::median_seconds(repeats, factor, reset);
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::string& routine = arguments.at(0);
  const int n = std::stoi(arguments.at(1));
  const int repeats = std::stoi(arguments.at(2));
  if (routine == "sgemm") {
    peer::report(time_gemm<float>(cblas_sgemm, n, n, n, repeats));
  } else if (routine == "dgemm") {
    const auto size = [&](std::size_t place) { return arguments.size() > 3 ? std::stoi(arguments.at(place)) : n; };
    peer::report(time_gemm<double>(cblas_dgemm, n, size(3), size(4), repeats));
  } else if (routine == "sgemv-40") {
    peer::report(time_small_products(n, repeats));
  } else if (routine == "dsymv" || routine == "dgemv") {
    peer::report(time_product(routine == "dsymv", n, repeats));
  } else if (routine == "dpotrf-L" || routine == "dpotrf-U") {
    peer::report(time_potrf(&routine.back(), n, repeats));
  } else {
    return 2;
  }
}
