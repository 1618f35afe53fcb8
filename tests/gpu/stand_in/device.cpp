#include "tests/gpu/stand_in/device.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>
#include <vector>

namespace startile::stand_in {
namespace {

constexpr std::size_t guard_bytes = 256;
constexpr char poison = '\xff';  // NaN in either precision, and -1 as an index
constexpr std::size_t address_space = std::size_t{1} << 40U;

std::size_t setting(const char* name, std::size_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoul(text) : otherwise;
}

struct Allocation {
  int device;
  std::size_t bytes;
  std::vector<char> guarded;
};

struct Machine {
  std::mutex mutex;
  /// Addresses are never used twice, so that one which was freed stays invalid.
  char* const addresses =
      static_cast<char*>(mmap(nullptr, address_space, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  std::size_t next_address = 0;
  std::map<const char*, Allocation> allocations;
  std::map<const char*, std::size_t> pinned;
  std::size_t taken = setting("STAND_IN_TAKEN", 0) << 20U;
  std::vector<std::size_t> used = std::vector<std::size_t>(device_count());
  std::vector<std::size_t> peak = used;
  std::set<int> contexts;
  std::map<std::string, int> calls;
  std::map<std::string, int> open;

  [[nodiscard]] std::size_t room(int device) const {
    return total_bytes() - std::min(total_bytes(), taken + used.at(device));
  }
};

/// Other libraries call before this one's constructors and after its destructors.
Machine& machine() {
  static auto* only = new Machine;
  return *only;
}

thread_local int thread_device = 0;
thread_local bool thread_has_context = false;

/// The entry that starts at the address or last before it.
template <class Ranges>
auto at_or_before(Ranges& ranges, const void* address) {
  const auto after = ranges.upper_bound(static_cast<const char*>(address));
  return after == ranges.begin() ? ranges.end() : std::prev(after);
}

[[gnu::destructor]] void report_at_exit() {
  Machine& all = machine();
  if (const char* folder = std::getenv("STAND_IN_REPORT")) {
    std::ofstream(fmt::format("{}/{}.json", folder, getpid()))
        << nlohmann::json{{"contexts", all.contexts}, {"peak_bytes", all.peak}, {"calls", all.calls}};
  }
  all.open["device allocations"] = static_cast<int>(all.allocations.size());
  // StarPU never frees the chunks from which it cuts small tiles in main memory.
  const auto is_not_a_chunk = [](const auto& range) { return range.second != std::size_t{32} << 20U; };
  all.open["pinned ranges"] = static_cast<int>(std::ranges::count_if(all.pinned, is_not_a_chunk));
  for (const auto& [kind, count] : all.open) {
    if (count != 0) fault(fmt::format("a leak of {}: {}", kind, count));
  }
}

}  // namespace

void fault(const std::string& message) {
  fmt::print(stderr, "stand-in GPU: {}\n", message);
  std::_Exit(70);
}

int device_count() { return static_cast<int>(setting("STAND_IN_GPUS", 1)); }

std::size_t total_bytes() { return setting("STAND_IN_MEMORY", 256) << 20U; }

std::size_t free_bytes(int device) {
  const std::lock_guard lock(machine().mutex);
  return machine().room(device);
}

void let_others_take_more() {
  const std::lock_guard lock(machine().mutex);
  machine().taken = (setting("STAND_IN_TAKEN", 0) + setting("STAND_IN_TAKEN_LATER", 0)) << 20U;
}

int selected_device() { return thread_device; }

bool has_context() { return thread_has_context; }

int use_device(int device) {
  if (thread_has_context && thread_device == device) return device;
  const std::lock_guard lock(machine().mutex);
  machine().contexts.insert(device);
  thread_has_context = true;
  return thread_device = device;
}

void reset_device() {
  const std::lock_guard lock(machine().mutex);
  std::erase_if(machine().allocations, [](const auto& entry) { return entry.second.device == thread_device; });
  machine().used.at(thread_device) = 0;
}

void* allocate_on_device(std::size_t bytes) {
  const int device = use_device();
  Machine& all = machine();
  const std::lock_guard lock(all.mutex);
  if (bytes > all.room(device)) return nullptr;
  char* address = all.addresses + all.next_address;
  all.next_address += (bytes / guard_bytes + 2) * guard_bytes;
  if (all.next_address > address_space) fault("out of addresses");
  all.allocations[address] = {device, bytes, std::vector<char>(bytes + 2 * guard_bytes, poison)};
  all.peak[device] = std::max(all.peak[device], all.used[device] += bytes);
  return address;
}

bool free_on_device(void* address) {
  const std::lock_guard lock(machine().mutex);
  const auto entry = machine().allocations.extract(static_cast<const char*>(address));
  if (entry.empty()) return false;
  const auto& [device, bytes, guarded] = entry.mapped();
  const auto is_intact = [](auto guard) { return std::count(guard, guard + guard_bytes, poison) == guard_bytes; };
  if (!is_intact(guarded.begin()) || !is_intact(guarded.rbegin())) fault("a kernel wrote outside its allocation");
  machine().used[device] -= bytes;
  return true;
}

bool is_on_device(const void* address) {
  return !std::less<>()(address, machine().addresses) && std::less<>()(address, machine().addresses + address_space);
}

char* behind(const void* address, std::size_t bytes, int device) {
  if (!is_on_device(address)) fault("the device was given an address in main memory");
  const std::lock_guard lock(machine().mutex);
  const auto found = at_or_before(machine().allocations, address);
  const bool exists = found != machine().allocations.end();
  const std::size_t offset = exists ? static_cast<const char*>(address) - found->first : 0;
  if (!exists || offset >= found->second.bytes) fault("the device was given memory that is not allocated");
  if (offset + bytes > found->second.bytes) {
    fault(fmt::format("an overrun: {} bytes from byte {} of an allocation of {}", bytes, offset, found->second.bytes));
  }
  if (device >= 0 && device != found->second.device) fault("one device was given the memory of another");
  return found->second.guarded.data() + guard_bytes + offset;
}

void pin(void* address, std::size_t bytes) {
  const std::lock_guard lock(machine().mutex);
  machine().pinned[static_cast<const char*>(address)] = bytes;
}

bool unpin(void* address) {
  const std::lock_guard lock(machine().mutex);
  return machine().pinned.erase(static_cast<const char*>(address)) == 1;
}

bool is_pinned(const void* address) {
  const std::lock_guard lock(machine().mutex);
  const auto found = at_or_before(machine().pinned, address);
  return found != machine().pinned.end() && std::less<>()(address, found->first + found->second);
}

void note_call(const std::string& name) {
  const std::lock_guard lock(machine().mutex);
  ++machine().calls[name];
}

void note_opened(const std::string& kind, int change) {
  const std::lock_guard lock(machine().mutex);
  machine().open[kind] += change;
}

}  // namespace startile::stand_in
