#include "config/memory_budget.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <limits>

#include "config/cgroup.hpp"
#include "config/message.hpp"
#include "config/starpu_variables.hpp"

namespace startile::detail {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();
constexpr double kib = 1024;

double free_on_node() {
  const double physical = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  const double available = read_field("/proc/meminfo", "MemAvailable:").value_or(physical / kib) * kib;
  // StarPU waits forever for memory beyond nine tenths of the machine's.
  return std::min({available, 0.9 * physical, cgroup_free_memory().value_or(unlimited)});
}

/// What `ulimit -v`, `ulimit -d` and STARPU_LIMIT_CPU_MEM leave.
double free_in_process(int workers) {
  constexpr double per_worker = 256 * kib * kib;  // OpenBLAS's buffer and a malloc arena, mapped at first use
  double free = starpu_memory_limit().value_or(unlimited);
  for (const auto& [resource, used_key] : {std::pair{RLIMIT_AS, "VmSize:"}, {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    const double used = read_field("/proc/self/status", used_key).value_or(0) * kib;
    free = std::min(free, std::max(0.0, static_cast<double>(limit.rlim_cur) - used - per_worker * workers));
  }
  return free;
}

}  // namespace

MemoryBudget::MemoryBudget(const Communicator& world, const Communicator& node, int workers)
    : world_(world), node_(node), node_free_(node.min(free_on_node())), process_free_(free_in_process(workers)) {}

void MemoryBudget::require(double bytes, std::string_view purpose) const {
  const double on_rank = reserved_ + bytes;
  const double on_node = node_.sum(on_rank);
  world_.together([&] {
    if (on_node > node_free_) {
      fail("not enough memory: {} needs {} on one node, which has {} free; use more nodes or a narrower type", purpose,
           format_bytes(on_node), format_bytes(node_free_));
    }
    if (on_rank > process_free_) {
      fail(
          "not enough memory: {} needs {} on one rank, whose ulimit or STARPU_LIMIT_CPU_MEM leaves {}; raise it or use "
          "more ranks",
          purpose, format_bytes(on_rank), format_bytes(process_free_));
    }
  });
}

double MemoryBudget::total() const { return world_.sum(std::min(node_free_ / node_.size(), process_free_)); }

double peak_resident_bytes() { return read_field("/proc/self/status", "VmHWM:").value_or(0) * kib; }

}  // namespace startile::detail
