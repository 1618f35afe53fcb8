// Recording with StarPU's FxT: where the ranks write, and what Startile adds to StarPU's own events.
#pragma once

#include <filesystem>
#include <string>

#include "config/environment.hpp"
#include "config/mpi/communicator.hpp"
#include "config/trace/trace_file.hpp"

struct starpu_task;
struct _starpu_data_state;

namespace startile::detail {

/// One rank's recording. It must exist from before StarPU starts until after it has stopped.
class Tracing {
 public:
  /// Of one task: StarPU 1.4's converter writes three characters for each into a buffer of 200.
  static constexpr int most_tiles = 66;

  /// Collective. Records into `folder` unless that is empty; STARPU_FXT_TRACE and STARPU_FXT_PREFIX win over it.
  /// Throws InputError if a rank cannot record, or if only some would.
  Tracing(const std::string& folder, const Communicator& world);
  Tracing(const Tracing&) = delete;
  Tracing& operator=(const Tracing&) = delete;
  ~Tracing();

  /// A trace that could not be written whole gives a warning, since the destructor finds that out. After
  /// keep_losses(), it makes throw_loss() throw SystemError instead.
  static void keep_losses();
  static void throw_loss();

  [[nodiscard]] static bool is_on() { return current_ != nullptr; }
  /// Empty when tracing is off.
  [[nodiscard]] static std::string folder();

  /// Notes which tile a task is for, before it is submitted. That is its operand number `operand`.
  static void label(starpu_task& task, int operand, Index i, Index j) {
    if (is_on()) current_->add_label(task, operand, i, j);
  }
  /// Call this straight after posting a receive.
  static void note_receive(_starpu_data_state* handle, Index tag) {
    if (is_on()) current_->add_receipt(handle, tag);
  }
  /// Notes the command line and these settings, once StarPU records. `memory` is the cap, or 0.
  void begin(const std::string& scheduler, Index memory);
  /// Has `note` called when the run is over, to add its last notes.
  static void before_seal(void (*note)()) { current_->last_notes_ = note; }
  /// Ends the recording with its seal, between the last transfer and StarPU's shutdown.
  void seal();

 private:
  void add_label(starpu_task& task, int operand, Index i, Index j);
  void add_receipt(_starpu_data_state* handle, Index tag);

  static inline Tracing* current_ = nullptr;
  ScopedEnvironment variables_;
  std::filesystem::path file_;
  TraceSeal seal_;
  void (*last_notes_)() = nullptr;
  bool sealed_ = false;
};

/// Tasks submitted while this object lives belong to an iteration, counted from 0. Of nested ones the outer counts.
class TracedIteration {
 public:
  TracedIteration();
  TracedIteration(const TracedIteration&) = delete;
  TracedIteration& operator=(const TracedIteration&) = delete;
  ~TracedIteration();

  void next();

 private:
  Index number_ = 0;
};

}  // namespace startile::detail
