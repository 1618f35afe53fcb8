#include "tasks/trace/rival.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>

#include "config/runtime/blas.hpp"

namespace startile::detail {
namespace {

using KernelCall = std::function<void(AnyKernel)>;

/// On operands of the task's shapes, but no larger than shows a kernel's speed. Empty for any other codelet.
template <Scalar T>
KernelCall sample_call(const std::string& codelet, std::span<const Block<char>> tiles) {
  if (codelet != "gemm" && codelet != "symv" && codelet != "symv_pair") return {};
  const Block<char>& shape = codelet == "gemm" ? tiles[2] : tiles[0];
  const int longest = codelet == "gemm" ? 256 : 512;
  const int m = std::min(shape.rows, longest);
  const int n = std::min(shape.cols, longest);
  const int k = static_cast<int>(std::min<Index>(Index{tiles[0].rows} * tiles[0].cols / shape.rows, longest));
  std::vector<T> ones(static_cast<std::size_t>(longest) * longest, T(1));
  return [=, results = ones](AnyKernel kernel) mutable {
    const auto in = [&](int rows, int cols) { return In<T>{{ones.data(), rows, cols, rows}}; };
    const auto out = [&](int rows, int offset) { return Out<T>{{&results[offset], rows, 1, rows}}; };
    if (codelet == "gemm") {
      reinterpret_cast<Gemm<T>*>(kernel)({1, 1, Op::none, Op::none}, in(m, k), in(k, n), {{results.data(), m, n, m}});
    } else if (codelet == "symv") {
      reinterpret_cast<Symv<T>*>(kernel)({}, in(m, m), in(m, 1), out(m, 0));
    } else {
      reinterpret_cast<SymvPair<T>*>(kernel)({}, in(m, n), in(n, 1), in(m, 1), out(m, 0), out(n, m));
    }
  };
}

/// The least of some calls, since other work may interrupt one. Infinite for a kernel that throws.
double seconds_of(const KernelCall& call, AnyKernel kernel) {
  using Clock = std::chrono::steady_clock;
  double least = HUGE_VAL;
  const Clock::time_point enough = Clock::now() + std::chrono::milliseconds(5);
  try {
    for (int calls = 0; calls < 3 || Clock::now() < enough; ++calls) {
      const Clock::time_point start = Clock::now();
      call(kernel);
      least = std::min(least, std::chrono::duration<double>(Clock::now() - start).count());
    }
  } catch (...) {
    return HUGE_VAL;
  }
  return least;
}

}  // namespace

Rival best_rival(const AnyCodelet& codelet, const Implementation& used, ScalarType type,
                 std::span<const Block<char>> tiles) {
  std::vector<const Implementation*> others;
  for (const Implementation& other : codelet.implementations()) {
    if (&other != &used && other.device == Device::cpu && other.kernel(type) != nullptr && other.name != "reference")
      others.push_back(&other);
  }
  if (others.empty()) return {};
  const KernelCall call =
      visit_scalar(type, [&](auto zero) { return sample_call<decltype(zero)>(codelet.name(), tiles); });
  if (!call) return used.name == "reference" ? Rival{others.front()->name} : Rival{};

  const BlasThreadLimit serial(1);
  const double own = seconds_of(call, used.kernel(type));
  Rival best;
  for (const Implementation* other : others) {
    const double speedup = own / seconds_of(call, other->kernel(type));
    if (std::isfinite(speedup) && speedup > best.speedup) best = {other->name, speedup};
  }
  return best;
}

}  // namespace startile::detail
