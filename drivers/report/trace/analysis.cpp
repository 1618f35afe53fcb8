#include "drivers/report/trace/analysis.hpp"

#include <algorithm>

#include "config/message.hpp"

namespace startile::detail {
namespace {

void add_counterpart(std::vector<Counterparts>& pairs, const std::string& name, int run, int place, double seconds) {
  auto pair = std::ranges::find(pairs, name, &Counterparts::name);
  if (pair == pairs.end()) pair = pairs.insert(pair, {name});
  pair->places.at(run) = place;
  pair->seconds.at(run) = seconds;
}

}  // namespace

std::vector<Counterparts> pair_codelets(const std::array<Analysis, 2>& runs) {
  std::vector<Counterparts> pairs;
  for (const int run : {0, 1}) {
    int place = 0;
    for (const TraceSummary::Codelet& codelet : runs.at(run).summary.codelets)
      add_counterpart(pairs, runs.at(run).trace.codelets[codelet.index], run, place++, codelet.seconds);
  }
  std::ranges::stable_sort(pairs, std::greater(), [](const auto& pair) { return std::ranges::max(pair.seconds); });
  return pairs;
}

std::vector<Counterparts> pair_phases(const std::array<Analysis, 2>& runs) {
  std::vector<Counterparts> pairs;
  for (const int run : {0, 1}) {
    const Analysis& own = runs.at(run);
    for (int place = 0; place < std::ssize(own.trace.phases); ++place)
      add_counterpart(pairs, own.trace.phases[place].name, run, place, own.summary.phases[place].seconds);
  }
  return pairs;
}

std::string implementations_of(const Trace& trace, const TraceSummary::Codelet& codelet) {
  std::vector<std::string> names;
  for (const TraceSummary::Kernel& kernel : codelet.kernels)
    names.push_back(trace.kernels[kernel.index].implementation);
  return format_list(names);
}

std::string grid_of(const Trace::Run& run) {
  return run.grid_rows > 0 ? fmt::format("{}x{}", run.grid_rows, run.grid_cols) : "";
}

}  // namespace startile::detail
