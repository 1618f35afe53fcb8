#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <span>
#include <unordered_map>

#include "config/memory/window.hpp"
#include "config/starpu/handle.hpp"

namespace startile::detail {

/// Decides which tiles leave a memory that is too small for all: capped main memory, or a GPU's.
///
/// StarPU alone would run any ready task, and evict a clean tile in use before a changed one that is done with. Here
/// the tile that was submitted longest ago leaves, and submission waits until all that is pending fits. So the traffic
/// is that of the algorithm's sequential order, and StarPU never waits for memory that cannot come.
class TileCache {
 public:
  /// Tiles leave for the memory node `refuge`. `leaving` holds the bytes of those on their way out.
  TileCache(Index capacity, int refuge, Window& leaving) : capacity_(capacity), refuge_(refuge), leaving_(leaving) {}

  /// The part of a capacity that tiles can count on. The rest lets some leave while others come.
  static Index dependable(Index capacity) { return capacity - capacity / 8; }

  /// Makes room for the tiles of a task or transfer that is about to be submitted.
  void use(std::span<const Handle> tiles);
  /// For a tile that is about to be freed. Returns whether it may still take room here.
  bool forget(Handle tile);

 private:
  Index capacity_;
  int refuge_;
  Window& leaving_;
  Index held_ = 0;
  /// Tiles sent to the disk whose memory is not yet freed, and whether they have arrived.
  std::unordered_map<Handle, std::shared_ptr<std::atomic<bool>>> departures_;
  std::list<Handle> by_age_;
  std::unordered_map<Handle, std::list<Handle>::iterator> places_;
};

}  // namespace startile::detail
