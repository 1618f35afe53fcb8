// Times the library's lu or qr in place, as the peers time LAPACK: factor lu|qr ROWS COLS [MIB SCRATCH]
// A warm-up comes first, unless a memory cap is named. A cap of 0 is none.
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
  const bool is_long = argc > 5;
  const Runtime runtime({.memory = is_long ? std::stol(argv[4]) << 20 : 0, .scratch = is_long ? argv[5] : ""});
  Matrix<double> a(runtime, rows, cols, plan_factors<double>(runtime, rows, cols, 0, {0}, method).layout);
  std::chrono::duration<double> seconds{};
  for (int run = is_long ? 1 : 0; run < 2; ++run) {
    generate_random(a);
    runtime.wait();
    const auto start = std::chrono::steady_clock::now();
    method == Method::lu ? void(lu(a)) : void(qr(a));
    runtime.wait();
    seconds = std::chrono::steady_clock::now() - start;
  }
  if (runtime.rank() == 0) std::printf("{\"seconds\": %g}\n", seconds.count());
}
