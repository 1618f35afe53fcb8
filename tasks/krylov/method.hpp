// Where a Krylov method and the driver meet.
#pragma once

#include <functional>
#include <tuple>

#include "codelets/krylov/progress.hpp"
#include "tasks/krylov/system.hpp"

namespace startile::detail {

/// Hears of a column before its first iteration and after each. It returns whether to stop, alike on all ranks.
using CycleMonitor = std::function<bool(Index column, const Progress&)>;

/// Asks for one cycle on A x = r from x = 0, which trusts its own recurrence for r. The columns of r and x lie side by
/// side in their tiles, and each has its own scalars and ending.
template <Scalar T>
struct CycleRequest {
  const System<T>& system;
  Matrix<T>& r;
  Matrix<T>& x;
  /// For each column.
  std::vector<CycleLimits> limits;
  CycleMonitor monitor{};
  /// These two are for a single column. With `may_stop`, each iteration waits for the monitor's answer.
  CheckpointStore* checkpoint = nullptr;
  bool may_stop = false;
  /// If set, a method for a general system must bring these times r to the target. They are as CgWeigh takes them.
  std::shared_ptr<const Matrix<T>> row_weights{};
};

/// For one column.
struct CycleResult : Progress {
  /// Of the preconditioned matrix, estimated from below; NaN if the method cannot tell.
  double condition = std::numeric_limits<double>::quiet_NaN();
  /// If the cycle ran off along A's null space, the number of iterations after which it was best.
  std::optional<Index> best_before_null_direction{};
};

struct KrylovMethod {
  template <Scalar T>
  using Run = std::vector<CycleResult>(const CycleRequest<T>&);

  /// Collective.
  template <Scalar T>
  [[nodiscard]] std::vector<CycleResult> run(const CycleRequest<T>& request) const {
    return std::get<Run<T>*>(runs)(request);
  }

  std::tuple<Run<float>*, Run<double>*, Run<std::complex<float>>*, Run<std::complex<double>>*> runs;
  /// A sturdier method, which takes over if this one ends short of the tolerance.
  const KrylovMethod* fallback = nullptr;
};

/// The method that calls Cycle<T>(request).run(), for a single column.
template <template <class> class Cycle>
constexpr KrylovMethod method_of() {
  constexpr auto run = []<Scalar T>(const CycleRequest<T>& request) -> std::vector<CycleResult> {
    return {Cycle<T>(request).run()};
  };
  return {{run, run, run, run}};
}

}  // namespace startile::detail
