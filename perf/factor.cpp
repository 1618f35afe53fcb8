// Times the library's lu or qr in place, after a warm-up, as the peers time LAPACK: factor lu|qr ROWS COLS [TILE]
#include <chrono>
#include <cstdio>
#include <startile/startile.hpp>
#include <string>

using namespace startile;

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  if (argc < 4) return 2;
  const Method method = std::string(argv[1]) == "lu" ? Method::lu : Method::qr;
  const Index rows = std::stol(argv[2]);
  const Index cols = std::stol(argv[3]);
  const Runtime runtime;
  Matrix<double> a(runtime, rows, cols,
                   plan_factors<double>(runtime, rows, cols, 0, {argc > 4 ? std::stol(argv[4]) : 0}, method).layout);
  std::chrono::duration<double> seconds{};
  for (int run = 0; run < 2; ++run) {
    generate_random(a);
    runtime.wait();
    const auto start = std::chrono::steady_clock::now();
    method == Method::lu ? void(lu(a)) : void(qr(a));
    runtime.wait();
    seconds = std::chrono::steady_clock::now() - start;
  }
  if (runtime.rank() == 0) std::printf("{\"seconds\": %g}\n", seconds.count());
}
