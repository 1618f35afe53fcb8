#include "config/mpi/placement.hpp"

#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "config/cgroup.hpp"
#include "config/environment.hpp"
#include "config/message.hpp"
#include "config/mpi/launcher_binding.hpp"

namespace startile::detail {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_s*)>;

Bitmap empty_bitmap() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

hwloc_topology_t load_topology() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0 || hwloc_topology_load(topology) != 0) {
    fail("hwloc cannot read this machine's topology");
  }
  return topology;
}

/// The cores that have a hardware thread in `cpus`.
std::vector<hwloc_obj_t> cores_in(hwloc_topology_t topology, const Bitmap& cpus) {
  const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
  std::vector<hwloc_obj_t> cores;
  hwloc_obj_t core = nullptr;
  while ((core = hwloc_get_next_obj_covering_cpuset_by_depth(topology, cpus.get(), depth, core)) != nullptr) {
    cores.push_back(core);
  }
  return cores;
}

/// By Open MPI's or MPICH's launcher, on this node; 0 if neither says.
int ranks_launched_here() {
  const std::string text =
      environment("OMPI_COMM_WORLD_LOCAL_SIZE").value_or(environment("MPI_LOCALNRANKS").value_or(""));
  int count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count;
}

}  // namespace

Share share_of(int count, int sharers, int position) {
  if (count == 0) return {};
  if (count < sharers) return {position % count, 1, false};
  const int first = count * position / sharers;
  return {first, count * (position + 1) / sharers - first, true};
}

Share share_among(const Communicator& node, const std::string& identity, int count) {
  const std::vector<std::string> all = node.gather(identity);
  return share_of(count, static_cast<int>(std::count(all.begin(), all.end(), identity)),
                  static_cast<int>(std::count(all.begin(), all.begin() + node.rank(), identity)));
}

Cores::Cores(const Communicator& node, bool keeps_binding)
    : topology_(load_topology(), hwloc_topology_destroy), original_binding_(empty_bitmap()), share_(empty_bitmap()) {
  hwloc_topology_t topology = topology_.get();
  if (hwloc_get_cpubind(topology, original_binding_.get(), HWLOC_CPUBIND_THREAD) != 0) {
    hwloc_bitmap_copy(original_binding_.get(), hwloc_topology_get_allowed_cpuset(topology));
  }
  const Bitmap allowed(hwloc_bitmap_dup(original_binding_.get()), hwloc_bitmap_free);
  // A rank outside this communicator may be on the node too, and then the other cores are not ours to take.
  const int launched = ranks_launched_here();
  if (!keeps_binding && launched == node.size() && bound_by_default() && cores_in(topology, allowed).size() == 1) {
    hwloc_get_proc_cpubind(topology, getppid(), allowed.get(), HWLOC_CPUBIND_PROCESS);
  }

  const std::vector<hwloc_obj_t> cores = cores_in(topology, allowed);
  std::string identity;
  for (hwloc_obj_t core : cores) identity += fmt::format("{} ", hwloc_bitmap_first(core->cpuset));
  Share share = share_among(node, identity, static_cast<int>(cores.size()));
  double quota = std::ceil(cgroup_cpu_quota().value_or(1e6) / node.size());
  const bool has_neighbours = keeps_binding && launched > node.size();
  if (has_neighbours)
    quota = std::max(1.0, std::floor(std::min<double>(cgroup_cpu_quota().value_or(1e6), on_whole_node()) / launched));
  if (quota < share.count) share = {share.first, static_cast<int>(quota), false};
  exclusive_ = share.exclusive && !has_neighbours;

  const Bitmap own = empty_bitmap();
  for (int c = share.first; c < share.first + share.count; ++c) {
    const Bitmap usable = empty_bitmap();
    hwloc_bitmap_and(usable.get(), cores[c]->cpuset, allowed.get());
    hwloc_bitmap_or(own.get(), own.get(), usable.get());
    hwloc_obj_t thread = hwloc_get_pu_obj_by_os_index(topology, hwloc_bitmap_first(usable.get()));
    threads_.push_back(static_cast<int>(thread->logical_index));
  }
  hwloc_bitmap_copy(share_.get(), (exclusive_ ? own : allowed).get());
  confine_caller();
}

void Cores::confine_caller() {
  hwloc_set_cpubind(topology_.get(), share_.get(), HWLOC_CPUBIND_THREAD);
  confines_ = true;
}

void Cores::release_caller() {
  if (std::exchange(confines_, false))
    hwloc_set_cpubind(topology_.get(), original_binding_.get(), HWLOC_CPUBIND_THREAD);
}

int Cores::on_whole_node() const {
  return hwloc_get_nbobjs_by_depth(topology_.get(), hwloc_get_type_or_below_depth(topology_.get(), HWLOC_OBJ_CORE));
}

int Cores::numa_nodes() const { return std::max(1, hwloc_get_nbobjs_by_type(topology_.get(), HWLOC_OBJ_NUMANODE)); }

std::string Cores::describe_node() const {
  const auto number_of = [&](hwloc_obj_type_t type, const char* noun) {
    return counted(hwloc_get_nbobjs_by_type(topology_.get(), type), noun);
  };
  hwloc_obj_t package = hwloc_get_obj_by_type(topology_.get(), HWLOC_OBJ_PACKAGE, 0);
  const char* model = package != nullptr ? hwloc_obj_get_info_by_name(package, "CPUModel") : nullptr;
  return format_list({model != nullptr ? model : "unknown CPU", number_of(HWLOC_OBJ_PACKAGE, "package"),
                      number_of(HWLOC_OBJ_NUMANODE, "NUMA node"), number_of(HWLOC_OBJ_CORE, "core"),
                      number_of(HWLOC_OBJ_PU, "thread")});
}

std::string Cores::describe_share() const {
  std::array<char, 256> cpus{};
  std::array<char, 256> host{};
  hwloc_bitmap_list_snprintf(cpus.data(), cpus.size(), share_.get());
  gethostname(host.data(), host.size() - 1);
  return fmt::format("CPU{} {} of {}", hwloc_bitmap_weight(share_.get()) == 1 ? "" : "s", cpus.data(), host.data());
}

}  // namespace startile::detail
