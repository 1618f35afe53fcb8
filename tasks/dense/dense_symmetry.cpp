#include "tasks/dense/dense_symmetry.hpp"

#include <cmath>

#include "codelets/dense/compare_mirror.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {
namespace {

/// Calls visit(i, j, mirror) for each tile on or below the diagonal, in the first `count` rows. A mirror that is loaded
/// lives beside its tile.
template <Scalar T, class Visit>
void for_each_pair(Tiles<T>& a, const TileLoader<T>& load_upper, Index count, Visit visit) {
  Tiles<T> loaded(a.shared_context(), {a.rows(), a.cols(), [&](Index i, Index j) { return a.owner(j, i); }});
  for (Index j = 0; j < count; ++j) {
    for (Index i = j; i < count; ++i) {
      const bool loads = load_upper && i != j;
      const Tile<T> mirror = loads ? loaded(j, i) : a(j, i);
      if (loads) load_upper(mirror);
      visit(i, j, mirror);
      loads ? mirror.discard() : mirror.drop_copies();
    }
  }
  a.context().wait();
}

/// What one more look at all entries finds on this rank.
template <class T>
struct Survey {
  std::optional<Position> not_finite;
  T not_finite_value = 0;
  bool has_below = false;
  bool has_above = false;
  T value = 0;
  T mirror = 0;

  void add(Position place, T entry, Position wanted) {
    if (place == wanted) value = entry;
    if (place == Position{wanted.col, wanted.row}) mirror = entry;
    if (entry != T(0) && place.row != place.col) (place.row > place.col ? has_below : has_above) = true;
    if (is_finite(entry) || earlier(not_finite, place) != place) return;
    not_finite = place;
    not_finite_value = entry;
  }
};

template <Scalar T>
void explain(Tiles<T>& a, const TileLoader<T>& load_upper, Asymmetry& found) {
  const Communicator& world = a.context().world();
  std::mutex mutex;
  Survey<T> own;
  const auto look_at = [&](const Tile<T>& tile) {
    const auto look = [&, top = a.rows().start(tile.i), left = a.cols().start(tile.j)](In<T> entries) {
      const std::lock_guard lock(mutex);
      for (int j = 0; j < entries.cols; ++j) {
        for (int i = 0; i < entries.rows; ++i) own.add({top + i, left + j}, entries(i, j), *found.serious);
      }
    };
    submit_on_host<In<T>>("survey", look, tile);
  };
  for_each_pair(a, load_upper, a.rows().count(), [&](Index i, Index j, const Tile<T>& mirror) {
    look_at(a(i, j));
    if (i != j) look_at(mirror);
  });
  const auto from_its_rank = [&](T value) {
    return from_parts<T>(world.sum<double>(real_part(value)), world.sum<double>(imaginary_part(value)));
  };
  if (const auto place = first_position(a.context(), own.not_finite)) {
    found.serious = place;
    found.refusal = not_finite("A", *place, from_its_rank(own.not_finite == place ? own.not_finite_value : T(0)));
    return;
  }
  const T value = from_its_rank(own.value);
  const T mirror = from_its_rank(own.mirror);
  const bool below = world.any(own.has_below);
  found.refusal = not_symmetric(*found.serious, value, mirror, below != world.any(own.has_above));
}

/// Of the tiles that so many rows and columns of them share. It leaves the refusal out.
template <Scalar T>
Asymmetry compare_mirrors(Tiles<T>& a, const TileLoader<T>& load_upper, Index count) {
  Tiles<Real<T>> scales(a.shared_context(), {a.rows(), Axis(), [&](Index i, Index /*j*/) { return a.owner(i, i); }});
  for (Index i = 0; i < count; ++i) {
    const auto read = [](In<T> tile, Out<Real<T>> scale) {
      for (int k = 0; k < tile.rows; ++k) scale[k] = std::sqrt(std::abs(tile(k, k)));
    };
    submit_on_host<In<T>, Out<Real<T>>>("diagonal", read, a(i, i), scales(i));
  }
  Tiles<Mismatch> mismatches(a.shared_context(), one_per_tile(a.tiling()));
  for_each_pair(a, load_upper, count, [&](Index i, Index j, const Tile<T>& mirror) {
    submit<T>(compare_mirror_codelet(), {}, a(i, j), mirror, scales(i), scales(j), mismatches(i, j));
  });
  Asymmetry found;
  mismatches.for_each_local([&](Index i, Index j) {
    if (i < j || i >= count) return;
    const Mismatch mismatch = mismatches(i, j).value();
    found.any = found.any || mismatch.any != no_entry;
    if (mismatch.serious == no_entry) return;
    const auto [col, row] = std::div(static_cast<Index>(mismatch.serious), a.rows().extent(i));
    found.serious = earlier(found.serious, {a.rows().start(i) + row, a.cols().start(j) + col});
  });
  found.any = a.context().world().any(found.any);
  found.serious = first_position(a.context(), found.serious);
  return found;
}

}  // namespace

template <Scalar T>
Asymmetry find_asymmetry(const Matrix<T>& a, const TileLoader<T>& load_upper) {
  Asymmetry found = compare_mirrors(a.tiles(), load_upper, a.tile_rows());
  if (found.serious) explain(a.tiles(), load_upper, found);
  return found;
}

// The first tile gives most other matrices away.
template <Scalar T>
bool is_nearly_hermitian(const Matrix<T>& a) {
  return !compare_mirrors<T>(a.tiles(), {}, 1).serious && !compare_mirrors<T>(a.tiles(), {}, a.tile_rows()).serious;
}

#define INSTANTIATE(T)                                 \
  template bool is_nearly_hermitian(const Matrix<T>&); \
  template Asymmetry find_asymmetry(const Matrix<T>&, const TileLoader<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
