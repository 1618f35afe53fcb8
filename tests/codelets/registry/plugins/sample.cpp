// A plug-in with a right but slow f64 gemm. SAMPLE_FAULT makes it add a faulty one too.
#include <chrono>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include "startile/codelets/implementations.hpp"

using namespace startile;

namespace {

template <bool ReadsC>
void gemm_slow(const GemmArguments<double>& arguments, In<double> a, In<double> b, InOut<double> c) {
  const auto entry = [](In<double> tile, Op op, int i, int j) { return op == Op::none ? tile(i, j) : tile(j, i); };
  for (int j = 0; j < c.cols; ++j) {
    for (int i = 0; i < c.rows; ++i) {
      double sum = 0;
      for (int k = 0; k < (arguments.op_a == Op::none ? a.cols : a.rows); ++k) {
        sum += entry(a, arguments.op_a, i, k) * entry(b, arguments.op_b, k, j);
      }
      c(i, j) = arguments.alpha * sum + (ReadsC || arguments.beta != 0 ? arguments.beta * c(i, j) : 0);
    }
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(3));
}

void gemm_without_ld(const GemmArguments<double>& arguments, In<double> a, In<double> b, InOut<double> c) {
  b.ld = b.rows;
  gemm_slow<false>(arguments, a, b, c);
}

void gemm_sloppy(const GemmArguments<double>& arguments, In<double> a, In<double> b, InOut<double> c) {
  gemm_slow<false>(arguments, a, b, c);
  *c *= 1 + 1e-9;
}

void symv_throwing(const NoArguments& /*none*/, In<double> /*a*/, In<double> /*x*/, Out<double> /*y*/) {
  throw std::runtime_error("no licence");
}

}  // namespace

STARTILE_PLUGIN {
  add_implementation("gemm", "slow", Device::cpu, gemm_slow<false>);
  const char* variable = std::getenv("SAMPLE_FAULT");  // NOLINT(concurrency-mt-unsafe)
  const std::string fault = variable != nullptr ? variable : "";
  if (fault == "codelet") add_implementation("gem", "slow", Device::cpu, gemm_slow<false>);
  if (fault == "signature") add_implementation("symv", "slow", Device::cpu, gemm_slow<false>);
  if (fault == "kernels") {
    add_implementation("gemm", "reads_c", Device::cpu, gemm_slow<true>);
    add_implementation("gemm", "no_ld", Device::cpu, gemm_without_ld);
    add_implementation("gemm", "sloppy", Device::cpu, gemm_sloppy);
    add_implementation("symv", "throws", Device::cpu, symv_throwing);
  }
}
