#include "config/memory/tile_cache.hpp"

#include <starpu.h>

#include <algorithm>

#include "config/message.hpp"

namespace startile::detail {

void TileCache::use(std::span<const Handle> tiles) {
  const Index held_before = held_;
  for (Handle tile : tiles) {
    if (const auto known = places_.find(tile); known != places_.end()) {
      by_age_.splice(by_age_.end(), by_age_, known->second);
    } else if (refuge_ == STARPU_MAIN_RAM || starpu_data_get_home_node(tile) < 0) {  // a caller's array stays in memory
      departures_.erase(tile);
      places_[tile] = by_age_.insert(by_age_.end(), tile);
      held_ += static_cast<Index>(starpu_data_get_size(tile));
    }
  }
  if (held_ == held_before) return;
  while (held_ > dependable(capacity_) && std::find(tiles.begin(), tiles.end(), by_age_.front()) == tiles.end()) {
    Handle oldest = by_age_.front();
    const auto bytes = static_cast<Index>(starpu_data_get_size(oldest));
    forget(oldest);
    leaving_.enter(bytes);
    const auto gone = std::make_shared<std::atomic<bool>>(false);
    if (refuge_ != STARPU_MAIN_RAM) departures_[oldest] = gone;
    // This copies it only if it has changed.
    when_available(
        oldest, refuge_, Access::update, [] {},
        [&leaving = leaving_, gone, bytes] {
          *gone = true;
          leaving.leave(bytes);
        });
  }
  if (held_ > capacity_ && refuge_ != STARPU_MAIN_RAM) {
    fail("one task needs {} of tiles, and the memory cap is {}; raise it or choose a smaller tile",
         format_bytes(static_cast<double>(held_)), format_bytes(static_cast<double>(capacity_)));
  }
  const Index room = std::max<Index>(0, capacity_ - held_);
  leaving_.throttle(room, room);
  // Left to itself, StarPU would often take a live tile's memory before theirs.
  std::erase_if(departures_, [](const auto& departure) {
    const bool gone = *departure.second;
    if (gone) starpu_data_evict_from_node(departure.first, STARPU_MAIN_RAM);
    return gone;
  });
}

bool TileCache::forget(Handle tile) {
  departures_.erase(tile);
  const auto known = places_.find(tile);
  if (known == places_.end()) return false;
  held_ -= static_cast<Index>(starpu_data_get_size(tile));
  by_age_.erase(known->second);
  places_.erase(known);
  return true;
}

}  // namespace startile::detail
