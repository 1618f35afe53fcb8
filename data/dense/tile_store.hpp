#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "config/runtime/context.hpp"
#include "data/block.hpp"
#include "data/tiling.hpp"

namespace startile::detail {

/// The StarPU handles of a tiled array, and the copies of its tiles on other ranks.
///
/// A rank has handles only for the tiles that it owns or has received, each made at first use. A tile that was never
/// written reads as zeros. Calls that move or change a tile are made by all ranks concerned, in the same order.
class TileStore {
 public:
  TileStore(std::shared_ptr<Context> context, Tiling tiling, std::size_t element_size);
  TileStore(const TileStore&) = delete;
  TileStore& operator=(const TileStore&) = delete;
  /// Does not wait for tasks, unless the tiles are in a caller's array.
  ~TileStore();

  /// Makes the pieces of a caller's block-cyclic array this rank's tiles.
  void partition(void* local, Index leading_dimension, const Layout& layout);
  /// Makes a caller's array one of this rank's tiles.
  void adopt(Index i, Index j, void* data, Index leading_dimension);
  /// Counts `bytes` against the memory budget for as long as the store lives.
  void reserve(double bytes);

  [[nodiscard]] Context& context() const { return *context_; }
  [[nodiscard]] const std::shared_ptr<Context>& shared_context() const { return context_; }
  [[nodiscard]] const Tiling& tiling() const { return tiling_; }
  [[nodiscard]] const Axis& rows() const { return tiling_.rows; }
  [[nodiscard]] const Axis& cols() const { return tiling_.cols; }
  [[nodiscard]] std::size_t element_size() const { return element_size_; }
  [[nodiscard]] Index bytes(Index i, Index j) const;
  [[nodiscard]] int owner(Index i, Index j) const;
  /// The CPU worker that should write this row of tiles, if any.
  [[nodiscard]] std::optional<int> home_worker(Index i) const {
    return tiling_.has_home_workers ? context_->home_worker(i) : std::nullopt;
  }
  /// Whether this rank's tiles are in a caller's array.
  [[nodiscard]] bool is_wrapped() const;
  [[nodiscard]] bool is_local(Index i, Index j) const { return owner(i, j) == context_->rank(); }

  /// Calls visit(i, j) for each tile that this rank owns, column by column.
  template <class Visit>
  void for_each_local(Visit&& visit) const {
    for (const auto& [i, j] : own_tiles()) visit(i, j);
  }

  /// Whether this rank owns the tile, and it takes no memory: it was never written, or was discarded.
  [[nodiscard]] bool is_blank(Index i, Index j) const;

  /// Gives `rank` the tile's current value, unless it has that already.
  void bring(Index i, Index j, int rank);
  /// Notes that a task will change the tile, which outdates its copies.
  void changed(Index i, Index j);
  /// Collective. Calls submit(), in which each rank submits the tasks that write its own tiles of these stores, unseen
  /// by the other ranks. Null stores are passed over.
  template <class Submit>
  static void write_locally(std::initializer_list<TileStore*> stores, Submit&& submit) {
    for (TileStore* store : stores) {
      if (store != nullptr) store->outdate_copies();
    }
    submit();
  }
  /// The same for this store, with a call of submit(i, j) for each of this rank's tiles.
  template <class Submit>
  void write_each_local(Submit&& submit) {
    write_locally({this}, [&] { for_each_local(submit); });
  }
  /// Makes the tiles messages: each use on another rank sends them anew.
  void keep_no_copies() { keeps_copies_ = false; }
  /// The handle of a tile that this rank owns or was brought.
  [[nodiscard]] Handle handle(Index i, Index j);
  /// The memory of such a tile, while Context::works_on_caller holds.
  [[nodiscard]] Block<char> memory(Index i, Index j);

  /// Frees the tile's copies after their last submitted use. Waits if too many bytes are on their way out.
  void drop_copies(Index i, Index j);
  /// The same for every tile, without waiting.
  void drop_copies();
  /// Frees the tile itself too, which must not be in a caller's array. It then reads as zeros.
  void discard(Index i, Index j);

  /// Waits for the tile, which this rank owns or was brought, and shows it to `use` in main memory.
  void access(Index i, Index j, Access access, const std::function<void(void* data, int ld)>& use);
  /// Does not wait: `use` may run on another thread, once earlier tasks have written the tile.
  void read_later(Index i, Index j, std::function<void(const void*)> use);

 private:
  /// It gets its handle when StarPU first needs one. Until then it may be in plain memory: a caller's array, or its
  /// own.
  struct Slot {
    Handle handle = nullptr;
    Block<char> plain{};
    Buffer<char> own{};
    bool current = false;        // has the latest value, once submitted tasks and transfers end
    std::vector<int> holders{};  // on the owner: the ranks whose copies are current
    bool adopted = false;
  };
  using Key = std::pair<Index, Index>;
  struct KeyHash {
    std::size_t operator()(const Key& key) const { return static_cast<std::size_t>(key.first) * 1000003U + key.second; }
  };

  Slot& slot(Index i, Index j) { return slots_[{i, j}]; }
  /// Keeps their memory.
  void outdate_copies();
  /// Found at the first call.
  const std::vector<Key>& own_tiles() const;

  std::shared_ptr<Context> context_;
  Tiling tiling_;
  std::size_t element_size_;
  std::unordered_map<Key, Slot, KeyHash> slots_;
  mutable std::optional<std::vector<Key>> own_tiles_;
  Handle array_ = nullptr;
  double reserved_ = 0;
  bool keeps_copies_ = true;
  Index disruptions_ = 0;  // the context's count when the copies were last known to agree
};

}  // namespace startile::detail
