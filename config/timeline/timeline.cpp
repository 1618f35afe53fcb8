#include "config/timeline/timeline.hpp"

#include <fmt/format.h>
#include <starpu.h>

#include <algorithm>
#include <vector>

namespace startile::detail {
namespace {

struct OpenPhase {
  std::string name;
  std::string path;
  Activity activity;
};

std::vector<OpenPhase> open_phases;
double most_entries = 0;

void note_phase() {
  if (open_phases.empty()) return Timeline::note("phase other");
  Timeline::note(fmt::format("phase {} {}", name_of(open_phases.back().activity), open_phases.back().path));
}

}  // namespace

void Timeline::start() {
  is_on_ = true;
  most_entries = 0;
  note_phase();
}

void Timeline::stop() { is_on_ = false; }

void Timeline::note(std::string_view text) {
  if (is_on_) starpu_fxt_trace_user_meta_string(fmt::format("{}{}", note_start, text).c_str());
}

void Timeline::note_in_hex(std::string_view name, std::string_view text) {
  constexpr std::size_t longest = 900;  // an event holds 2,032 bytes
  const std::vector<unsigned char> bytes(text.begin(), text.begin() + std::min(text.size(), longest));
  note(fmt::format("{} {:02x}", name, fmt::join(bytes, "")));
}

void Timeline::offer_layout(double entries, Index tile, int grid_rows, int grid_cols) {
  if (!is_on_ || entries <= most_entries) return;
  most_entries = entries;
  note(fmt::format("layout {} {} {}", tile, grid_rows, grid_cols));
}

// A command and the library may both name a phase, so one that is open already is not entered again.
void TracedPhase::enter(std::string_view name, Activity activity, Index number) {
  std::string own = number < 0 ? std::string(name) : fmt::format("{} {}", name, number);
  if (std::ranges::find(open_phases, own, &OpenPhase::name) != open_phases.end()) return;
  std::string path = open_phases.empty() ? own : open_phases.back().path + " / " + own;
  // All that a check, a load or a save does is part of that. Set-up has parts that compute on tiles.
  const Activity outer = open_phases.empty() ? Activity::submission : open_phases.back().activity;
  if (outer != Activity::submission && outer != Activity::set_up) activity = outer;
  open_phases.push_back({std::move(own), std::move(path), activity});
  is_entered_ = true;
  note_phase();
}

void TracedPhase::leave() {
  open_phases.pop_back();
  note_phase();
}

bool TracedWait::begin() {
  if (starpu_worker_get_id() >= 0) return false;
  Timeline::note("wait");
  return true;
}

}  // namespace startile::detail
