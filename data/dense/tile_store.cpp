#include "data/dense/tile_store.hpp"

#include <starpu.h>

#include <algorithm>
#include <cstring>
#include <utility>
#include "config/timeline/timeline.hpp"

namespace startile::detail {
namespace {

/// Cuts a matrix into square tiles with short edges. StarPU's own filters would spread the remainder over all tiles.
void tile_filter(void* parent_interface, void* child_interface, starpu_data_filter* filter, unsigned id,
                 unsigned /*children*/) {
  const auto& parent = *static_cast<starpu_matrix_interface*>(parent_interface);
  auto& child = *static_cast<starpu_matrix_interface*>(child_interface);
  const Index tile = *static_cast<const Index*>(filter->filter_arg_ptr);
  const Axis rows(parent.nx, tile);
  const Axis cols(parent.ny, tile);
  const Index i = id % rows.count();
  const Index j = id / rows.count();
  child.id = parent.id;
  child.nx = static_cast<std::uint32_t>(rows.extent(i));
  child.ny = static_cast<std::uint32_t>(cols.extent(j));
  child.elemsize = parent.elemsize;
  child.allocsize = child.elemsize * child.nx * child.ny;
  if (parent.dev_handle == 0) return;
  const std::size_t offset = (rows.start(i) + cols.start(j) * parent.ld) * parent.elemsize;
  child.ptr = parent.ptr + offset;
  child.dev_handle = parent.dev_handle;
  child.offset = parent.offset + offset;
  child.ld = parent.ld;
}

}  // namespace

TileStore::TileStore(std::shared_ptr<Context> context, Tiling tiling, std::size_t element_size)
    : context_(std::move(context)), tiling_(std::move(tiling)), element_size_(element_size) {
  if (!Timeline::is_on() || tiling_.grid.rows == 0) return;
  Timeline::offer_layout(static_cast<double>(rows().size()) * static_cast<double>(cols().size()), rows().edge(),
                         tiling_.grid.rows, tiling_.grid.cols);
}

TileStore::~TileStore() {
  for (const auto& [key, slot] : slots_) {
    if (slot.handle == nullptr) continue;
    if (!slot.adopted && (array_ == nullptr || !is_local(key.first, key.second))) {
      context_->retire(slot.handle, false);
      continue;
    }
    context_->forget(slot.handle);
    const TracedWait waiting(slot.adopted);
    if (slot.adopted) starpu_data_unregister(slot.handle);
  }
  if (array_ != nullptr) {
    const TracedWait waiting;
    starpu_data_unpartition(array_, STARPU_MAIN_RAM);
    starpu_data_unregister(array_);
  }
  context_->memory().reserve(-reserved_);
}

void TileStore::partition(void* local, Index leading_dimension, const Layout& layout) {
  const LocalShape shape = local_shape(rows().size(), cols().size(), layout, context_->rank());
  if (shape.rows == 0 || shape.cols == 0) return;
  starpu_matrix_data_register(&array_, STARPU_MAIN_RAM, reinterpret_cast<std::uintptr_t>(local),
                              static_cast<std::uint32_t>(leading_dimension), static_cast<std::uint32_t>(shape.rows),
                              static_cast<std::uint32_t>(shape.cols), element_size_);
  Index tile = layout.tile;
  starpu_data_filter filter{};
  filter.filter_func = tile_filter;
  filter.nchildren = static_cast<unsigned>(ceil_div(shape.rows, tile) * ceil_div(shape.cols, tile));
  filter.filter_arg_ptr = &tile;
  starpu_data_partition(array_, &filter);
  unsigned child = 0;
  for_each_local([&](Index i, Index j) {
    slots_[{i, j}] = {.handle = starpu_data_get_child(array_, child++), .current = true};
  });
}

void TileStore::adopt(Index i, Index j, void* data, Index leading_dimension) {
  const Block<char> array{static_cast<char*>(data), static_cast<int>(rows().extent(i)),
                          static_cast<int>(cols().extent(j)), static_cast<int>(leading_dimension)};
  slots_[{i, j}] = {.plain = array, .current = true, .adopted = true};
}

void TileStore::reserve(double bytes) {
  reserved_ += bytes;
  context_->memory().reserve(bytes);
}

int TileStore::owner(Index i, Index j) const {
  const int rank = tiling_.owner(i, j);
  return rank == every_rank ? context_->rank() : rank;
}

const std::vector<TileStore::Key>& TileStore::own_tiles() const {
  if (own_tiles_) return *own_tiles_;
  own_tiles_.emplace();
  const auto [down, across] = tiling_.lines_of(context_->rank());
  for (Index j = across.first; j < cols().count() && down.first < rows().count(); j += across.step) {
    for (Index i = down.first; i < rows().count(); i += down.step) {
      if (is_local(i, j)) own_tiles_->emplace_back(i, j);
    }
  }
  return *own_tiles_;
}

bool TileStore::is_wrapped() const {
  return array_ != nullptr ||
         std::any_of(slots_.begin(), slots_.end(), [](const auto& entry) { return entry.second.adopted; });
}

bool TileStore::is_blank(Index i, Index j) const {
  const auto tile = slots_.find({i, j});
  return is_local(i, j) && (tile == slots_.end() || !tile->second.current);
}

Index TileStore::bytes(Index i, Index j) const {
  return rows().extent(i) * cols().extent(j) * static_cast<Index>(element_size_);
}

Handle TileStore::handle(Index i, Index j) {
  Slot& tile = slot(i, j);
  if (tile.handle != nullptr) return tile.handle;
  const auto height = static_cast<std::uint32_t>(rows().extent(i));
  const auto width = static_cast<std::uint32_t>(cols().extent(j));
  const Block<char> plain = std::exchange(tile.plain, {});
  if (tile.adopted) {
    starpu_matrix_data_register(&tile.handle, STARPU_MAIN_RAM, reinterpret_cast<std::uintptr_t>(plain.data), plain.ld,
                                height, width, element_size_);
    return tile.handle;
  }
  starpu_matrix_data_register(&tile.handle, -1, 0, height, height, width, element_size_);
  if (const Buffer<char> own = std::move(tile.own); plain) {
    starpu_data_acquire(tile.handle, STARPU_W);
    std::memcpy(starpu_data_handle_to_pointer(tile.handle, STARPU_MAIN_RAM), own.data(), own.size());
    starpu_data_release(tile.handle);
  }
  return tile.handle;
}

Block<char> TileStore::memory(Index i, Index j) {
  Slot& tile = slot(i, j);
  const auto height = static_cast<int>(rows().extent(i));
  const auto width = static_cast<int>(cols().extent(j));
  if (tile.handle == nullptr && !tile.plain) {
    tile.own.resize(bytes(i, j));
    tile.plain = {tile.own.data(), height, width, height};
  }
  if (tile.plain) return tile.plain;
  if (starpu_data_is_on_node(tile.handle, STARPU_MAIN_RAM) == 0) {  // nothing has written it yet
    starpu_data_acquire(tile.handle, STARPU_W);
    starpu_data_release(tile.handle);
  }
  return {static_cast<char*>(starpu_data_handle_to_pointer(tile.handle, STARPU_MAIN_RAM)), height, width,
          static_cast<int>(starpu_matrix_get_local_ld(tile.handle))};
}

void TileStore::bring(Index i, Index j, int rank) {
  const int me = context_->rank();
  const int from = tiling_.owner(i, j) == every_rank ? rank : tiling_.owner(i, j);
  if (me != from && me != rank) return;
  if (std::exchange(disruptions_, context_->disruptions()) != context_->disruptions()) outdate_copies();
  Slot& tile = slot(i, j);
  if (!tile.current) {
    const std::optional<int> home = home_worker(i);
    if (me == from && (context_->keeps_to_gpus() || home)) {
      context_->clear(handle(i, j), home);
    } else if (me == from) {
      access(i, j, Access::write, [&](void* data, int /*ld*/) { std::memset(data, 0, bytes(i, j)); });
    } else {
      context_->receive(handle(i, j), from);
    }
    tile.current = keeps_copies_ || me == from;
  }
  if (me != rank && std::find(tile.holders.begin(), tile.holders.end(), rank) == tile.holders.end()) {
    context_->send(handle(i, j), rank);
    if (keeps_copies_) tile.holders.push_back(rank);
  }
}

void TileStore::changed(Index i, Index j) {
  if (is_local(i, j)) {
    Slot& tile = slot(i, j);
    tile.current = true;
    tile.holders.clear();
  } else if (const auto copy = slots_.find({i, j}); copy != slots_.end()) {
    copy->second.current = false;
  }
}

void TileStore::outdate_copies() {
  for (auto& [key, tile] : slots_) {
    tile.holders.clear();
    if (!is_local(key.first, key.second)) tile.current = false;
  }
}

void TileStore::discard(Index i, Index j) {
  const auto tile = slots_.find({i, j});
  if (tile == slots_.end()) return;
  if (tile->second.handle != nullptr) context_->retire(tile->second.handle, true);
  slots_.erase(tile);
  const Index limit = context_->retiring_limit(rows().longest() * cols().longest() * static_cast<Index>(element_size_));
  context_->retiring().throttle(limit, limit);
}

void TileStore::drop_copies(Index i, Index j) {
  if (!is_local(i, j)) {
    discard(i, j);
  } else if (const auto tile = slots_.find({i, j}); tile != slots_.end()) {
    tile->second.holders.clear();
  }
}

void TileStore::drop_copies() {
  for (auto tile = slots_.begin(); tile != slots_.end();) {
    if (is_local(tile->first.first, tile->first.second)) {
      (tile++)->second.holders.clear();
    } else {
      if (tile->second.handle != nullptr) context_->retire(tile->second.handle, false);
      tile = slots_.erase(tile);
    }
  }
}

void TileStore::access(Index i, Index j, Access access, const std::function<void(void*, int)>& use) {
  if (slot(i, j).plain || context_->works_on_caller()) {
    context_->interruption().check();
    const Block<char> here = memory(i, j);
    return use(here.data, here.ld);
  }
  Handle tile = handle(i, j);
  context_->make_room({&tile, 1});
  {
    const TracedWait waiting;
    starpu_data_acquire(tile, access == Access::read ? STARPU_R : access == Access::write ? STARPU_W : STARPU_RW);
  }
  std::unique_ptr<_starpu_data_state, void (*)(Handle)> held(tile, starpu_data_release);
  if (context_->interruption().is_on()) {
    held.reset();
    return context_->interruption().check();
  }
  use(starpu_data_handle_to_pointer(tile, STARPU_MAIN_RAM), static_cast<int>(starpu_matrix_get_local_ld(tile)));
}

void TileStore::read_later(Index i, Index j, std::function<void(const void*)> use) {
  if (const Block<char> plain = slot(i, j).plain) return use(plain.data);
  Handle tile = handle(i, j);
  context_->make_room({&tile, 1});
  when_available(tile, STARPU_MAIN_RAM, Access::read,
                 [tile, use = std::move(use)] { use(starpu_data_handle_to_pointer(tile, STARPU_MAIN_RAM)); });
}

}  // namespace startile::detail
