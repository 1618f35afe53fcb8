// A trace as JSON, for scripts and for the two viewers.
#pragma once

#include <string>
#include <vector>

#include "data/trace/summary.hpp"

namespace startile::detail {

/// The report of `startile trace --json`.
std::string summary_json(const Trace& trace, const TraceSummary& summary, const std::vector<std::string>& files);

/// Chrome's Trace Event Format, with a process for each rank and a thread for each worker.
std::string chrome_trace(const Trace& trace, const TraceSummary& summary);

/// A page with a Gantt chart, which needs no other file.
std::string gantt_page(const Trace& trace, const TraceSummary& summary, const std::string& title);

}  // namespace startile::detail
