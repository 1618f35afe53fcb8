// What the submitting thread does, as notes among the events of a trace. All of this does nothing without a trace.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "startile/config/scalar.hpp"

namespace startile::detail {

/// A phase is of one of the first five. The last two are for the time outside any phase.
enum class Activity { reading, set_up, submission, checking, writing, waiting, other, unrecorded };

inline constexpr std::array<std::string_view, 8> activity_names{"reading", "set-up",  "submission", "checking",
                                                                "writing", "waiting", "other",      "unrecorded"};

inline std::string_view name_of(Activity activity) { return activity_names.at(static_cast<std::size_t>(activity)); }

/// A note is this word and then one of these:
///   phase ACTIVITY PATH    from now on; without a path, no phase
///   wait, resume           these pairs may nest
///   argument HEX           the next one of the program's command line
///   host HEX, scheduler HEX, memory BYTES, layout TILE ROWS COLS
///   kernel ...             see tasks/trace/kernel_meter.hpp
///   end                    the run is over
inline constexpr std::string_view note_start = "startile-note ";

class Timeline {
 public:
  /// Between these, StarPU must be recording.
  static void start();
  static void stop();
  [[nodiscard]] static bool is_on() { return is_on_; }

  static void note(std::string_view text);
  /// For text from outside, whose quotes and line ends would break the converter's files. A long one is cut short.
  static void note_in_hex(std::string_view name, std::string_view text);
  /// Offers a matrix's layout as that of the run. The matrix with the most entries wins.
  static void offer_layout(double entries, Index tile, int grid_rows, int grid_cols);

 private:
  static inline bool is_on_ = false;
};

/// Labels the time, and the tasks that are submitted, while it lives. A phase within another is "outer / inner".
class TracedPhase {
 public:
  explicit TracedPhase(std::string_view name, Activity activity = Activity::submission) {
    if (Timeline::is_on()) enter(name, activity, -1);
  }
  /// "name 3".
  TracedPhase(std::string_view name, Index number, Activity activity = Activity::submission) {
    if (Timeline::is_on()) enter(name, activity, number);
  }
  TracedPhase(const TracedPhase&) = delete;
  TracedPhase& operator=(const TracedPhase&) = delete;
  ~TracedPhase() {
    if (is_entered_) leave();
  }

 private:
  void enter(std::string_view name, Activity activity, Index number);
  static void leave();

  bool is_entered_ = false;
};

/// The submitting thread waits, for tasks or for other ranks, while this lives. On a worker it notes nothing.
class TracedWait {
 public:
  explicit TracedWait(bool applies = true) : is_noted_(applies && Timeline::is_on() && begin()) {}
  TracedWait(const TracedWait&) = delete;
  TracedWait& operator=(const TracedWait&) = delete;
  ~TracedWait() {
    if (is_noted_) Timeline::note("resume");
  }

 private:
  static bool begin();

  bool is_noted_;
};

}  // namespace startile::detail
