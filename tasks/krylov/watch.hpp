// Repeats a Krylov method's step until its state says that it has ended, without making the workers wait for the host.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "codelets/krylov/progress.hpp"
#include "tasks/checkpoint/checkpoint.hpp"

namespace startile::detail {

/// A worker that runs all tasks of the iterations.
struct LoneWorker {
  int rank;
  Device device;
};

/// So many steps may be submitted after the last.
inline constexpr int surplus_steps = 2;

/// A method's tasks. After either part, its state and x agree.
struct Recurrence {
  /// Submits what comes before the first step.
  std::function<void()> opening;
  /// Submits an iteration. It gets the number of steps before it, modulo the period, and its tasks depend on that
  /// alone.
  std::function<void(int)> step;
  int period = 1;
  /// Otherwise x lags behind the state, and checkpoints are saved only before the opening.
  bool can_be_saved = true;
};

/// Where a cycle stands.
struct Place {
  bool is_opened = false;
  int within_period = 0;
};

struct Watch {
  /// One record for each column, of a type that derives from Progress.
  TileId states;
  std::span<const CycleLimits> limits;
  /// It runs the steps as a TaskLoop, and its rank tells the others of the states. It needs a single column, and a
  /// place at the start of a period.
  std::optional<LoneWorker> alone;
  /// Hears of each of those records after the opening and each step, until it is frozen. It returns whether to stop,
  /// which it may do only with `may_stop`.
  std::function<bool(Index column, const Progress&)> hear;
  bool may_stop;
  /// May be null. When it is due, save() is called between two steps.
  CheckpointStore* checkpoint;
  std::function<void()> save;
};

/// Collective. Goes on from `place`, which it keeps up to date. Returns the bytes of the last records.
std::vector<char> iterate(const Recurrence& recurrence, Place& place, const Watch& watch);

}  // namespace startile::detail
