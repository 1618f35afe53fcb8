// The indices of one dimension, sorted into tiles so that each tile is a range of one place's local array.
#pragma once

#include <vector>

#include "data/tiling.hpp"
#include "startile/data/block_cyclic.hpp"

namespace startile::detail {

/// Whether two parts of one size are dealt in the same blocks and turns, from whichever places.
bool are_dealt_alike(const CyclicAxis& one, const CyclicAxis& other);

/// Each place's indices are cut evenly, and the places' tiles alternate. Places count in turns, from the one that has
/// the first index.
class CyclicOrder {
 public:
  /// The natural order.
  explicit CyclicOrder(const Axis& cuts);
  /// With tiles of about that edge.
  CyclicOrder(const CyclicAxis& axis, Index edge);

  [[nodiscard]] const Axis& cuts() const { return cuts_; }
  /// Whether each tile is a range of that axis's local arrays too.
  [[nodiscard]] bool fits(const CyclicAxis& axis) const { return are_dealt_alike(axis_, axis); }
  /// Where an axis that fits has a tile: on which place, and from which index of its local array.
  [[nodiscard]] int place_of(Index tile, const CyclicAxis& axis) const;
  [[nodiscard]] Index local_start(Index tile, const CyclicAxis& axis) const;

  /// An index and those after it, as far as they follow each other in a tile.
  struct Span {
    Index tile;
    Index offset;
    Index length;
  };
  [[nodiscard]] Span locate(Index index) const;

 private:
  void alternate();

  struct Turn {
    Axis cuts;
    std::vector<Index> tiles{};
  };
  struct Origin {
    int turn;
    Index start;
  };

  CyclicAxis axis_;  // from its first index and place
  std::vector<Turn> turns_;
  std::vector<Origin> origins_;
  Axis cuts_;
};

/// The most indices that one place holds.
Index longest_share(const CyclicAxis& axis);

}  // namespace startile::detail
