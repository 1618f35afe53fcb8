// Typed access to a TileStore: what algorithms hold.
#pragma once

#include <memory>
#include <utility>

#include "data/dense/tile_store.hpp"

namespace startile::detail {

/// A tile of Ts as an operand of a task. A default one stands for an optional operand that is left out.
template <class T>
struct Tile : TileId {
  /// How a product reads it.
  Op op = Op::none;
  /// The task does not need the old contents, even where its codelet could read them.
  bool overwritten = false;

  [[nodiscard]] Index rows() const { return op == Op::none ? store->rows().extent(i) : store->cols().extent(j); }
  [[nodiscard]] Index cols() const { return op == Op::none ? store->cols().extent(j) : store->rows().extent(i); }
  [[nodiscard]] int owner() const { return store->owner(i, j); }
  [[nodiscard]] Tile overwritten_if(bool condition) const { return {*this, op, condition}; }
  void drop_copies() const { store->drop_copies(i, j); }
  void discard() const { store->discard(i, j); }

  /// Waits for a tile that this rank owns or was brought, and calls use(Block<T>).
  template <class Use>
  void access(Access mode, Use&& use) const {
    store->access(i, j, mode, [&](void* data, int ld) {
      use(Block<T>{static_cast<T*>(data), static_cast<int>(store->rows().extent(i)),
                   static_cast<int>(store->cols().extent(j)), ld});
    });
  }

  /// Waits for a tile of one element that this rank owns or was brought.
  [[nodiscard]] T value() const {
    T result{};
    access(Access::read, [&](Block<T> block) { result = *block; });
    return result;
  }

  /// The same for a tile of one row.
  [[nodiscard]] std::vector<T> row() const {
    std::vector<T> result;
    access(Access::read, [&](Block<T> block) { result.assign(block.data, block.data + block.cols); });
    return result;
  }
};

/// Submits a task that fills a tile with the entries at its place in some matrix.
template <class T>
using TileLoader = std::function<void(const Tile<T>&)>;

/// Tiles of any plain type: matrix entries, or the records that tasks hand each other.
template <class T>
class Tiles : public TileStore {
 public:
  Tiles(std::shared_ptr<Context> context, Tiling tiling)
      : TileStore(std::move(context), std::move(tiling), sizeof(T)) {}

  Tile<T> operator()(Index i, Index j = 0) { return {{this, i, j}}; }
};

/// Collective. Loads all tiles, or with `lower` those on and below the diagonal.
template <class T>
void load_tiles(Tiles<T>& tiles, const TileLoader<T>& load, bool lower = false) {
  tiles.drop_copies();
  tiles.for_each_local([&](Index i, Index j) {
    if (i >= j || !lower) load(tiles(i, j));
  });
}

/// The tiles of a View.
template <class T>
class TileView {
 public:
  explicit TileView(Tiles<T>& tiles, Op op = Op::none) : tiles_(tiles), op_(op) {}

  [[nodiscard]] const Axis& rows() const { return op_ == Op::none ? tiles_.rows() : tiles_.cols(); }
  [[nodiscard]] const Axis& cols() const { return op_ == Op::none ? tiles_.cols() : tiles_.rows(); }
  Tile<T> operator()(Index i, Index j) const { return {op_ == Op::none ? tiles_(i, j) : tiles_(j, i), op_}; }

 private:
  Tiles<T>& tiles_;
  Op op_;
};

/// One record for each tile of `like`, with the same owner.
inline Tiling one_per_tile(const Tiling& like) {
  return {Axis(like.rows.count()), Axis(like.cols.count()), like.owner};
}

/// One record that each rank keeps for itself.
inline Tiling one_per_rank() {
  return {Axis(), Axis(), [](Index, Index) { return every_rank; }};
}

/// An array that one rank made for its own tasks, as a tile. An empty one is an operand that is left out.
template <class T>
class Resident {
 public:
  Resident() = default;
  Resident(const std::shared_ptr<Context>& context, Buffer<T> values) {
    if (values.empty()) return;
    const Index count = std::ssize(values);
    held_ =
        std::make_unique<Held>(std::move(values), context, Tiling{Axis(count, count), Axis(), one_per_rank().owner});
    held_->tiles.adopt(0, 0, held_->values.data(), count);
  }

  [[nodiscard]] Tile<T> tile() const { return held_ ? held_->tiles(0) : Tile<T>(); }
  [[nodiscard]] double bytes() const { return held_ ? static_cast<double>(held_->values.size() * sizeof(T)) : 0; }

 private:
  struct Held {
    Held(Buffer<T> array, const std::shared_ptr<Context>& context, Tiling tiling)
        : values(std::move(array)), tiles(context, std::move(tiling)) {}
    Buffer<T> values;
    Tiles<T> tiles;  // waits for its tasks, so it must go first
  };
  std::unique_ptr<Held> held_;
};

/// A matrix of zeros on any tiling.
template <Scalar T>
Matrix<T> make_matrix(const std::shared_ptr<Context>& context, Tiling tiling) {
  return Matrix<T>(std::make_unique<Tiles<T>>(context, std::move(tiling)));
}

/// A vector of zeros, cut and spread like the first column of `matrix`.
template <Scalar T>
Matrix<T> vector_like(const Matrix<T>& matrix) {
  return make_matrix<T>(matrix.tiles().shared_context(), matrix.tiles().tiling().column());
}

}  // namespace startile::detail
