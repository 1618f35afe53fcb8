// Which cores and GPUs of a node each of its ranks uses.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "config/mpi/communicator.hpp"

struct hwloc_topology;
struct hwloc_bitmap_s;

namespace startile::detail {

/// One rank's part of `count` devices that `sharers` ranks have in common.
struct Share {
  int first = 0;
  int count = 0;
  /// False if there are fewer devices than ranks, so that another rank has the same one.
  bool exclusive = true;

  friend bool operator==(const Share&, const Share&) = default;
};
Share share_of(int count, int sharers, int position);

/// Collective over a node. This rank's share of the devices that it sees; ranks with equal `identity` see the same.
Share share_among(const Communicator& node, const std::string& identity, int count);

/// This rank's cores. It confines the calling thread to them, and so the threads that this starts.
class Cores {
 public:
  /// Collective over the ranks of a node. See Settings::keeps_binding.
  Cores(const Communicator& node, bool keeps_binding);
  Cores(const Cores&) = delete;
  Cores& operator=(const Cores&) = delete;
  ~Cores() { release_caller(); }

  void confine_caller();
  /// Gives the calling thread the binding that it had at the start, unless it has that back already.
  void release_caller();

  /// One hardware thread per core, by hwloc's logical index.
  [[nodiscard]] const std::vector<int>& threads() const { return threads_; }
  [[nodiscard]] int count() const { return static_cast<int>(threads_.size()); }
  /// Whether workers can be pinned to these cores without meeting another rank's.
  [[nodiscard]] bool exclusive() const { return exclusive_; }
  /// The cores and NUMA nodes that hwloc finds, other ranks' included.
  [[nodiscard]] int on_whole_node() const;
  [[nodiscard]] int numa_nodes() const;
  /// "Intel Xeon, 2 packages, 32 cores, 64 threads".
  [[nodiscard]] std::string describe_node() const;
  /// "CPUs 0-15 of node3", by the system's numbers.
  [[nodiscard]] std::string describe_share() const;

 private:
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
  std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_s*)> original_binding_;
  std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_s*)> share_;
  bool confines_ = false;
  std::vector<int> threads_;
  bool exclusive_ = true;
};

}  // namespace startile::detail
