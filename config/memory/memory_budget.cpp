#include "config/memory/memory_budget.hpp"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>
#include <limits>

#include "config/cgroup.hpp"
#include "config/memory/tile_cache.hpp"
#include "config/message.hpp"
#include "config/starpu/starpu_variables.hpp"

namespace startile::detail {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();
constexpr double kib = 1024;
constexpr Index mebibyte = Index{1} << 20U;

double free_on_node(double held) {
  const double physical = physical_bytes();
  const double available = read_field("/proc/meminfo", "MemAvailable:").value_or(physical / kib) * kib;
  // StarPU waits forever for memory beyond nine tenths of the machine's.
  return std::min({available + held, 0.9 * physical, cgroup_free_memory().value_or(unlimited) + held});
}

/// What `ulimit -v` and `ulimit -d` leave.
double free_under_ulimits() {
  double free = unlimited;
  for (const auto& [resource, used_key] : {std::pair{RLIMIT_AS, "VmSize:"}, {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) continue;
    const double used = read_field("/proc/self/status", used_key).value_or(0) * kib;
    free = std::min(free, static_cast<double>(limit.rlim_cur) - used);
  }
  return free;
}

/// What those and STARPU_LIMIT_CPU_MEM leave for matrices.
double free_in_process(double held, int workers, bool spills) {
  constexpr double per_worker = 256 * kib * kib;  // OpenBLAS's buffer and a malloc arena, mapped at first use
  return std::clamp(free_under_ulimits() + held - per_worker * workers, 0.0,
                    spills ? unlimited : starpu_memory_limit().value_or(unlimited));
}

}  // namespace

MemoryCap::MemoryCap(const Settings& settings, const Communicator& world, ScopedEnvironment& variables) {
  constexpr Index none = std::numeric_limits<Index>::max();
  Index own = settings.memory;
  world.together([&] {
    if (const auto limit = count_in({"STARPU_LIMIT_CPU_MEM"}); own != 0 && limit > 0) own = *limit * mebibyte;
    if (own != 0 && own < mebibyte) refuse("a memory cap must be at least 1M, not {} bytes", own);
  });
  const Index smallest = world.min(own > 0 ? own : none);
  if (smallest == none) return;
  bytes_ = smallest;
  const std::string folder = !settings.scratch.empty() ? settings.scratch : environment("TMPDIR").value_or("/var/tmp");
  world.together([&] { scratch_ = std::make_unique<Scratch>(folder); });
  variables.set_default("STARPU_LIMIT_CPU_MEM", std::to_string(std::min<Index>(ceil_div(bytes_, mebibyte), INT_MAX)));
  variables.set_default("STARPU_MINIMUM_CLEAN_BUFFERS", "0");  // or it would write tiles that are about to change again
}

MemoryBudget::MemoryBudget(const Communicator& world, const Communicator& node, int workers, const MemoryCap& cap)
    : world_(world), node_(node), cap_(cap), workers_(workers) {
  measure();
}

void MemoryBudget::measure() const {
  const double held = cap_.bytes() > 0 ? std::min(reserved_, static_cast<double>(cap_.bytes())) : reserved_;
  node_free_ = node_.min(free_on_node(node_.sum(held)));
  process_free_ = free_in_process(held, workers_, cap_.bytes() > 0);
  is_outdated_ = false;
}

void MemoryBudget::require(double bytes, std::string_view purpose) const {
  const auto cap = static_cast<double>(cap_.bytes());
  if (const double most = cap > 0 ? world_.max(bytes) : 0; most > cap) {
    fail("not enough memory: {} needs {} on one rank, and the cap is {}; only dense tiles can spill to the disk",
         purpose, format_bytes(most), format_bytes(cap));
  }
  require_resident((cap > 0 ? std::min(reserved_, cap) : reserved_) + bytes, purpose, "");
}

void MemoryBudget::require_tiles(double bytes, double tile_entries, std::size_t element_size, std::string_view purpose,
                                 std::string_view remedy) const {
  const auto cap = static_cast<double>(cap_.bytes());
  const double all = reserved_ + bytes;
  const double fitting = std::floor(std::min(node_free_ / node_.size(), process_free_) / 2 / mebibyte);
  const std::string advice = !remedy.empty() ? fmt::format("{}, or ", remedy)
                             : fitting >= 1
                                 ? fmt::format("spill to a disk with --memory {:.0f}M --scratch DIR, or ", fitting)
                                 : "";
  if (cap == 0) return require_resident(all, purpose, advice);
  constexpr double fewest_tiles = 6;
  const double tile_bytes = tile_entries * static_cast<double>(element_size);
  if (cap < fewest_tiles * tile_bytes) {
    refuse("a memory cap of {} is too small for {} tiles of {}; use --memory {:.0f}M or more, or --tile {:.0f} or less",
           format_bytes(cap), fewest_tiles, format_bytes(tile_bytes), std::ceil(fewest_tiles * tile_bytes / mebibyte),
           std::floor(std::sqrt(cap / fewest_tiles / static_cast<double>(element_size))));
  }
  require_resident(std::min(all, cap), purpose, advice);
  require_disk(all > static_cast<double>(TileCache::dependable(cap_.bytes())) ? all : 0, purpose);
}

void MemoryBudget::require_resident(double bytes, std::string_view purpose, const std::string& remedy) const {
  const double on_node = node_.sum(bytes);
  // Measuring takes longer than a small solve.
  if (on_node > 16 * mebibyte && node_.any(is_outdated_)) measure();
  world_.together([&] {
    if (on_node > node_free_) {
      fail("not enough memory: {} needs {} on one node, which has {} free; {}use more nodes or a narrower type",
           purpose, format_bytes(on_node), format_bytes(node_free_), remedy);
    }
    if (bytes > process_free_) {
      fail(
          "not enough memory: {} needs {} on one rank, whose ulimit or STARPU_LIMIT_CPU_MEM leaves {}; {}raise it or "
          "use more ranks",
          purpose, format_bytes(bytes), format_bytes(process_free_), remedy);
    }
  });
}

void MemoryBudget::require_disk(double bytes, std::string_view purpose) const {
  Scratch& scratch = *cap_.scratch();
  const double free = node_.min(scratch.free_bytes()) + node_.sum(scratch.claimed_bytes());
  const double on_node = node_.sum(bytes);
  world_.together([&] {
    const int error = on_node > free ? ENOSPC : scratch.claim(bytes);
    if (error == 0) return;
    fail("not enough disk: {} needs {} in the scratch folder {}, which has {} free ({}); name another with --scratch",
         purpose, format_bytes(on_node), scratch.folder(), format_bytes(free), std::strerror(error));
  });
}

double MemoryBudget::total() const { return world_.sum(std::min(node_free_ / node_.size(), process_free_)); }

void require_room_for_threads(int workers) {
  constexpr double arena = 64 * kib * kib;  // which malloc reserves for a thread
  pthread_attr_t usual{};
  std::size_t stack = 0;
  pthread_getattr_default_np(&usual);
  pthread_attr_getstacksize(&usual, &stack);
  pthread_attr_destroy(&usual);
  const double needed = (workers + 2) * (static_cast<double>(stack) + arena);
  const double free = std::max(0.0, free_under_ulimits());
  if (needed <= free) return;
  fail("not enough memory: the threads of {} need {}, and the ulimit leaves {}; raise it, or lower STARPU_NCPU",
       counted(workers, "worker"), format_bytes(needed), format_bytes(free));
}

double physical_bytes() {
  return static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
}

double peak_resident_bytes() { return read_field("/proc/self/status", "VmHWM:").value_or(0) * kib; }

}  // namespace startile::detail
