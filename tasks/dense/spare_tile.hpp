// Tiles that last for a few tasks, and copies of tiles on other ranks that may be written. All calls are collective.
#pragma once

#include "codelets/dense/gemm.hpp"
#include "codelets/vector/copy.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {

/// It takes memory from its first task to its last.
template <class T>
class SpareTile {
 public:
  SpareTile(const TileStore& beside, Index rows, Index cols, int rank)
      : tiles_(beside.shared_context(), {Axis(rows, rows), Axis(cols, cols), [rank](Index, Index) { return rank; }}) {}

  Tile<T> operator*() { return tiles_(0); }

 private:
  Tiles<T> tiles_;
};

/// Submits a copy of what the two tiles have in common at their top left.
template <Scalar T>
void copy_tile(const Tile<T>& from, const Tile<T>& to, Part part = Part::all, Rest rest = Rest::kept) {
  const auto rows = static_cast<int>(std::min(from.rows(), to.rows()));
  const auto cols = static_cast<int>(std::min(from.cols(), to.cols()));
  const bool is_whole = rows == to.rows() && cols == to.cols() && (part == Part::all || rest != Rest::kept);
  submit<T>(copy_codelet(), {.rows = rows, .cols = cols, .part = part, .rest = rest}, from,
            to.overwritten_if(is_whole));
}

/// Calls change(tile) with the tile itself, or with a copy on that rank which then takes its place. So tasks that write
/// it can run there, with the same bits.
template <Scalar T, class Change>
void change_on(int rank, const Tile<T>& tile, const Change& change) {
  if (rank == tile.owner()) return change(tile);
  SpareTile<T> visitor(*tile.store, tile.rows(), tile.cols(), rank);
  if (!tile.overwritten) copy_tile(tile, *visitor);
  change((*visitor).overwritten_if(tile.overwritten));
  copy_tile(*visitor, tile);
  tile.drop_copies();
}

/// Whether a product's result is so narrow that it is cheaper to send than the tile of the other factor.
inline bool is_narrow(Index width, Index edge) { return 4 * width <= edge; }

/// Submits c = alpha a b + beta c, for tiles as their views show them. A narrow c goes to the owner of a.
template <Scalar T>
void multiply_tiles(T alpha, const Tile<T>& a, const Tile<T>& b, T beta, const Tile<T>& c, bool narrow) {
  change_on(narrow ? a.owner() : c.owner(), c.overwritten_if(beta == T(0)), [&](const Tile<T>& result) {
    submit<T>(gemm_codelet(), {alpha, beta, a.op, b.op}, a, b, result);
  });
}

}  // namespace startile::detail
