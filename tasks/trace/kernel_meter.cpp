#include "tasks/trace/kernel_meter.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <tuple>

#include "codelets/registry/registry.hpp"
#include "config/timeline/timeline.hpp"
#include "config/trace/tracing.hpp"
#include "tasks/trace/rival.hpp"

namespace startile::detail {
namespace {

struct KernelTotals {
  Index tasks = 0;
  Index unpredicted = 0;
  Work work;
  double seconds = 0;
  /// Of the task with the most bytes. Only the tiles' shapes still hold.
  double most_bytes = -1;
  ScalarType type = ScalarType::f64;
  std::vector<Block<char>> tiles;
};

std::mutex totals_mutex;
std::map<std::tuple<std::string_view, const Implementation*, Device>, KernelTotals> kernel_totals;

void note_kernels() {
  constexpr double worth_timing = 0.01;
  for (const auto& [key, totals] : std::exchange(kernel_totals, {})) {
    const auto& [codelet, used, device] = key;
    const bool is_compared = used != nullptr && device == Device::cpu && totals.seconds >= worth_timing;
    const Rival rival =
        is_compared ? best_rival(*all_codelets().find(codelet)->second, *used, totals.type, totals.tiles) : Rival{};
    int rows = 0;
    for (const Block<char>& tile : totals.tiles) rows = std::max({rows, tile.rows, tile.cols});
    Timeline::note(fmt::format("kernel {} {} {} {} {} {} {} {} {} {} {}", codelet,
                               used != nullptr ? used->name : "host", device == Device::cpu ? "cpu" : "cuda",
                               totals.tasks, totals.work.flops, totals.work.bytes, totals.seconds, totals.unpredicted,
                               rows, rival.name.empty() ? "-" : rival.name, rival.speedup));
  }
}

}  // namespace

void meter(const MeteredCall& call) {
  const std::lock_guard lock(totals_mutex);
  if (kernel_totals.empty()) Tracing::before_seal(note_kernels);
  KernelTotals& totals = kernel_totals[{call.codelet, call.implementation, call.device}];
  ++totals.tasks;
  if (call.implementation != nullptr && !call.was_predicted) ++totals.unpredicted;
  totals.work.flops += call.work.flops;
  totals.work.bytes += call.work.bytes;
  totals.seconds += call.seconds;
  if (call.work.bytes <= totals.most_bytes) return;
  totals.most_bytes = call.work.bytes;
  totals.type = call.type;
  totals.tiles.assign(call.tiles.begin(), call.tiles.end());
}

}  // namespace startile::detail
