#include "tasks/check/verify/verify.hpp"

#include <bit>
#include <chrono>

#include "codelets/registry/registry.hpp"
#include "config/gpu/gpus.hpp"
#include "config/message.hpp"
#include "tasks/check/verify/dense_samples.hpp"
#include "tasks/check/verify/factor_samples.hpp"
#include "tasks/check/verify/krylov_samples.hpp"
#include "tasks/check/verify/least_squares_samples.hpp"
#include "tasks/check/verify/multigrid_samples.hpp"
#include "tasks/check/verify/sparse_samples.hpp"

namespace startile::detail {
namespace {

template <Scalar T>
const Samples<T>& samples() {
  static const Samples<T> all = [] {
    Samples<T> joined = dense_samples<T>();
    joined.merge(factor_samples<T>());
    joined.merge(sparse_samples<T>());
    joined.merge(krylov_samples<T>());
    joined.merge(least_squares_samples<T>());
    if constexpr (std::is_same_v<T, double>) joined.merge(multigrid_samples());
    return joined;
  }();
  return all;
}

/// A Sample of any type.
struct Trial {
  std::function<std::shared_ptr<AnyBench>(int n, int which, int padding)> set_up;
  int cases;
  int on_cpu;
  int on_gpu;
  double epsilon;
};

Trial trial_of(const Runtime& runtime, const AnyCodelet& codelet, ScalarType type) {
  return visit_scalar(type, [&](auto zero) {
    using T = decltype(zero);
    const Sample<T>& sample = samples<T>().at(codelet.name());
    const auto set_up = [&](int n, int which, int padding) -> std::shared_ptr<AnyBench> {
      const auto bench = std::make_shared<Bench<T>>(runtime.context(), padding);
      sample.set_up(*bench, n, which);
      return bench;
    };
    return Trial{set_up, sample.cases, sample.on_cpu, sample.on_gpu, epsilon<T>};
  });
}

/// n, or less if the device has no room for a sample of that size.
int size_that_fits(const Trial& trial, Device device, int n) {
  constexpr double room_for_any = 16e9;
  if (device == Device::cpu || gpu_capacity() >= room_for_any) return n;
  // From below, since a large sample takes long to make.
  int divisor = static_cast<int>(std::bit_floor(static_cast<unsigned>(n)));
  while (divisor > 1 && 4 * trial.set_up(n / (divisor / 2), 0, 0)->bytes <= gpu_capacity()) divisor /= 2;
  return n / divisor;
}

/// ‖found − expected‖ / ‖expected‖; infinite if either is not finite.
double relative_error(const AnyBench::Numbers& found, const AnyBench::Numbers& expected) {
  double error = 0;
  double size = 0;
  for (std::size_t k = 0; k < expected.size(); ++k) {
    error += std::norm(found.at(k) - expected[k]);
    size += std::norm(expected[k]);
  }
  return !std::isfinite(error) ? HUGE_VAL : error == 0 ? 0 : std::sqrt(error / size);
}

/// The largest relative error among the results of one case.
double compare(AnyCodelet& codelet, const Implementation& implementation, const Trial& trial, int n, int which) {
  const auto start = [&](const Implementation& chosen) {
    const Selection selection(codelet, chosen);
    std::shared_ptr<AnyBench> bench = trial.set_up(n, which, 3);
    bench->submit_task();
    return bench;
  };
  const auto expected = start(codelet.implementations().back());
  const auto found = start(implementation);
  double worst = 0;
  for (std::size_t k = 0; k < expected->readers.size(); ++k) {
    worst = std::max(worst, relative_error(found->readers[k](), expected->readers[k]()));
  }
  return worst;
}

}  // namespace

bool has_sample(const AnyCodelet& codelet) { return samples<double>().contains(codelet.name()); }

Verdict verify(const Runtime& runtime, AnyCodelet& codelet, const Implementation& implementation) {
  Verdict verdict;
  for (const ScalarType type : scalar_types) {
    if (implementation.kernel(type) == nullptr) continue;
    const Trial trial = trial_of(runtime, codelet, type);
    std::vector<int> sizes{1, 7, 64, 203};
    if (implementation.device == Device::cuda) sizes.push_back(trial.on_cpu);  // enough for many blocks of threads
    for (const int size : sizes) {
      const int n = size_that_fits(trial, implementation.device, size);
      // Coarse factors err by their own size, which in a tiny sample can be much more than their sum.
      const double allowed =
          trial.epsilon * (50 + 2 * std::sqrt(n)) + implementation.coarse_epsilon * (n < 64 ? 16 : 1);
      double error = 0;
      for (int which = 0; which < trial.cases; ++which)
        error = std::max(error, compare(codelet, implementation, trial, n, which));
      try {
        runtime.wait();
      } catch (const Error& thrown) {
        if (dynamic_cast<const InputError*>(&thrown) != nullptr && implementation.device == Device::cuda)
          return {{}, thrown.what(), true};
        return {{HUGE_VAL}, fmt::format("in {}, it threw: {}", name_of(type), thrown.what())};
      }
      error = runtime.context()->world().max(error);
      verdict.error_ratio = std::max(verdict.error_ratio, error / allowed);
      if (verdict.passed()) continue;
      verdict.problem = fmt::format("in {} at size {}, its relative error is {:.2g}", name_of(type), n, error);
      return verdict;
    }
  }
  return verdict;
}

Rate measure_rate(const Runtime& runtime, AnyCodelet& codelet, const Implementation& implementation) {
  constexpr double long_enough = 0.03;
  ScalarType type = ScalarType::f64;
  for (const ScalarType other : scalar_types) type = implementation.kernel(type) != nullptr ? type : other;
  const Trial trial = trial_of(runtime, codelet, type);
  const Selection selection(codelet, implementation);
  const int size = implementation.device == Device::cpu ? trial.on_cpu : trial.on_gpu;
  const auto bench = trial.set_up(size_that_fits(trial, implementation.device, size), 0, 0);
  const TaskLoop loop(*runtime.context(), "rate", implementation.device, bench->submit_task);
  const std::atomic<bool> never = false;
  const auto time = [&](Index calls) {
    const auto start = std::chrono::steady_clock::now();
    loop.submit(calls, never);
    runtime.wait();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    return runtime.context()->world().max(elapsed.count());
  };
  time(1);  // brings the operands
  for (Index calls = 1;;) {
    const double seconds = time(calls);
    if (seconds >= long_enough) return {type, seconds / static_cast<double>(calls), bench->flops, bench->bytes};
    calls = std::max(2 * calls, std::lround(1.2 * long_enough / seconds * static_cast<double>(calls)));
  }
}

}  // namespace startile::detail
