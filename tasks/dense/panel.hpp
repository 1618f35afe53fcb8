#pragma once

#include "codelets/dense/panel.hpp"
#include "tasks/dense/spare_tile.hpp"

namespace startile::detail {

/// Some tiles of one column, stacked in a single tile on the owner of the first, so that one task can factor them.
/// All calls are collective.
template <Scalar T>
class Panel {
 public:
  /// Submits the copies. Of triangles, only the upper ones count. The panel gets rows of zeros up to `least_rows`, and
  /// no panel of this matrix has more than `most_rows`.
  Panel(std::vector<Tile<T>> tiles, Part part, Index least_rows, Index most_rows)
      : tiles_(std::move(tiles)),
        part_(part),
        stack_(*first().store, most_rows + padding, first().store->cols().longest(), first().owner()),
        size_{0, static_cast<int>(first().cols())} {
    for (const Tile<T>& tile : tiles_) append(tile, rows_of(tile), part);
    if (size_.rows < least_rows) append(first(), static_cast<int>(least_rows) - size_.rows, Part::none);
  }

  [[nodiscard]] const PanelArguments& size() const { return size_; }
  Tile<T> tile() { return *stack_; }

  /// Submits the copies back, and frees the panel.
  void put_back() {
    CopyArguments how{.rows = 0, .cols = size_.cols, .part = part_};
    for (const Tile<T>& tile : tiles_) {
      how.from_row += std::exchange(how.rows, rows_of(tile));
      change_on(first().owner(), tile.overwritten_if(part_ == Part::all),
                [&](const Tile<T>& goal) { submit<T>(copy_codelet(), how, *stack_, goal); });
    }
    (*stack_).discard();
  }

 private:
  /// Keeps the columns out of each other's sets in the cache.
  static constexpr Index padding = 64 / sizeof(T);

  [[nodiscard]] const Tile<T>& first() const { return tiles_.front(); }
  [[nodiscard]] int rows_of(const Tile<T>& tile) const {
    return static_cast<int>(part_ == Part::all ? tile.rows() : std::min(tile.rows(), tile.cols()));
  }

  void append(const Tile<T>& tile, int rows, Part part) {
    submit<T>(copy_codelet(), {rows, 0, 0, size_.rows, 0, size_.cols, part, Rest::zeros}, tile,
              (*stack_).overwritten_if(size_.rows == 0));
    size_.rows += rows;
  }

  std::vector<Tile<T>> tiles_;
  Part part_;
  SpareTile<T> stack_;
  PanelArguments size_;
};

/// Collective. Throws unless a panel of so many rows fits beside a few tiles.
void require_room_for_panel(const TileStore& a, Index rows, std::string_view method);

}  // namespace startile::detail
