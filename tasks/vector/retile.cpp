#include "tasks/vector/retile.hpp"

#include <climits>

#include "config/message.hpp"
#include "data/transpose.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {
namespace {

/// What a tile of one axis shares with tile `target` of another.
struct Overlap {
  Index target;
  int in_source;
  int in_target;
  int length;
};

std::vector<Overlap> overlaps(const Axis& source, Index tile, const Axis& target) {
  std::vector<Overlap> found;
  for (Index at = source.start(tile); at < source.start(tile + 1); at += found.back().length) {
    const Index k = target.find(at);
    found.push_back({k, static_cast<int>(at - source.start(tile)), static_cast<int>(at - target.start(k)),
                     static_cast<int>(std::min(source.start(tile + 1), target.start(k + 1)) - at)});
  }
  return found;
}

/// `rows` and `cols` are those of the source.
template <class T>
void copy_overlap(const Retiling& how, Overlap rows, Overlap cols, In<T> from, InOut<T> to) {
  const Block<const T> source{&from(rows.in_source, cols.in_source), rows.length, cols.length, from.ld};
  const bool turns = how.op != Op::none;
  if (turns) std::swap(rows, cols);
  const Block<T> target{&to(rows.in_target, cols.in_target), rows.length, cols.length, to.ld};
  if (turns) copy_transposed(source, target);
  const auto factor = static_cast<Real<T>>(how.factor);
  for (int j = 0; j < target.cols; ++j) {
    for (int i = 0; i < target.rows; ++i)
      target(i, j) = factor * (how.op == Op::adjoint ? conjugate(target(i, j)) : turns ? target(i, j) : source(i, j));
  }
}

}  // namespace

template <Scalar T>
void retile(Tiles<T>& from, Tiles<T>& to, const Retiling& how) {
  const TileView<T> target(to, how.op);
  for (Index i = 0; i < from.rows().count(); ++i) {
    const std::vector<Overlap> down = overlaps(from.rows(), i, target.rows());
    for (Index j = 0; j < from.cols().count(); ++j) {
      for (const Overlap& cols : overlaps(from.cols(), j, target.cols())) {
        for (const Overlap& rows : down) {
          const auto copy = [=](In<T> source, InOut<T> goal) { copy_overlap(how, rows, cols, source, goal); };
          const bool first = rows.in_target == 0 && cols.in_target == 0;
          submit_on_host<In<T>, InOut<T>>("retile", copy, from(i, j),
                                          target(rows.target, cols.target).overwritten_if(first));
        }
      }
      how.consumes ? from.discard(i, j) : from.drop_copies(i, j);
    }
  }
}

template <Scalar T>
std::optional<Matrix<T>> recut(const View<T>& view, Axis rows, Axis cols) {
  if (view.op() != Op::none) std::swap(rows, cols);
  Tiles<T>& tiles = view.matrix().tiles();
  if (tiles.rows() == rows && tiles.cols() == cols) return std::nullopt;
  const double entries = static_cast<double>(rows.longest()) * static_cast<double>(cols.longest());
  if (entries * sizeof(T) > INT_MAX) refuse("the matrices of this operation need the same tile edge");
  double bytes = 0;
  tiles.for_each_local([&](Index i, Index j) { bytes += static_cast<double>(tiles.bytes(i, j)); });
  // Asking waits for the other ranks, which an operator's product with a vector should not do.
  if (std::min(rows.size(), cols.size()) > 1) {
    tiles.context().memory().require_tiles(bytes, entries, sizeof(T), "a copy of an operand with other tiles");
  }
  const auto owner = [rows, cols, old = tiles.tiling()](Index i, Index j) {
    return old.owner(old.rows.find(rows.start(i)), old.cols.find(cols.start(j)));
  };
  Matrix<T> made = make_matrix<T>(tiles.shared_context(), {rows, cols, owner});
  retile(tiles, made.tiles());
  return made;
}

#define INSTANTIATE(T)                                         \
  template void retile(Tiles<T>&, Tiles<T>&, const Retiling&); \
  template std::optional<Matrix<T>> recut(const View<T>&, Axis, Axis);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
