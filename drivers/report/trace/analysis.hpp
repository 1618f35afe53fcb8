// A trace and what follows from it, in each form that `startile trace` gives.
#pragma once

#include <string>
#include <vector>

#include "data/trace/findings.hpp"

namespace startile::detail {

struct Analysis {
  std::string folder;
  Trace trace;
  TraceSummary summary;
  std::vector<Finding> findings;
};

/// A codelet or a phase of either of two runs. A place is one in its run's summary, or -1 if that run lacks it.
struct Counterparts {
  std::string name;
  std::array<int, 2> places{-1, -1};
  std::array<double, 2> seconds{};
};

/// Those that took longest in either run come first.
std::vector<Counterparts> pair_codelets(const std::array<Analysis, 2>& runs);
/// In the order in which they began.
std::vector<Counterparts> pair_phases(const std::array<Analysis, 2>& runs);

/// "simd", or "simd, cublas" if the codelet used several.
std::string implementations_of(const Trace& trace, const TraceSummary::Codelet& codelet);
/// "2x1", or empty if the recording does not say.
std::string grid_of(const Trace::Run& run);

/// The reports, for people and for --json.
std::string summary_text(const Analysis& run, const std::string& saved);
std::string summary_json(const Analysis& run, const std::vector<std::string>& files);
std::string comparison_text(const std::array<Analysis, 2>& runs);
std::string comparison_json(const std::array<Analysis, 2>& runs);

/// Chrome's Trace Event Format, with a process for each rank and a thread for each worker.
void write_chrome_trace(const Analysis& run, const std::string& path);
/// A page with a Gantt chart, which needs no other file.
void write_page(const Analysis& run, const std::string& path);

}  // namespace startile::detail
