// Work on the entries of vectors that is too rare to have codelets of its own.
#pragma once

#include <random>

#include "tasks/submit/submit.hpp"

namespace startile::detail {

/// Collective. Submits y = entry(x, y) for each entry of two vectors that are cut and spread alike.
template <Scalar T, class Entry>
void change_entries(const char* name, const Matrix<T>& x, Matrix<T>& y, Entry entry) {
  const auto change = [entry](In<T> from, InOut<T> to) {
    for (int k = 0; k < to.rows; ++k) to[k] = entry(from[k], to[k]);
  };
  y.tiles().write_each_local(
      [&](Index i, Index /*j*/) { submit_on_host<In<T>, InOut<T>>(name, change, x.tiles()(i), y.tiles()(i)); });
}

/// Collective. Submits y += `size` x, with a random factor from -1 to 1 for each entry.
template <Scalar T>
void add_randomly(double size, const Matrix<T>& x, Matrix<T>& y, Index seed = 0) {
  y.tiles().write_each_local([&](Index i, Index /*j*/) {
    const auto add = [size, own = i + seed * y.tile_rows()](In<T> from, InOut<T> to) {
      std::mt19937_64 random(own);
      std::uniform_real_distribution<Real<T>> factor(-size, size);
      for (int k = 0; k < to.rows; ++k) to[k] += factor(random) * from[k];
    };
    submit_on_host<In<T>, InOut<T>>("rounding", add, x.tiles()(i), y.tiles()(i));
  });
}

/// Collective. The vector that has entry(row) in each row. It is asked on the row's owner.
template <Scalar T, class Entry>
Matrix<T> vector_of(const std::shared_ptr<Context>& context, const Tiling& vectors, const Entry& entry) {
  Matrix<T> vector = make_matrix<T>(context, vectors);
  visit_tiles<Out>("weights", vector.tiles(), [&](Out<T> part, Index top, Index /*left*/) {
    for (int k = 0; k < part.rows; ++k) part[k] = entry(top + k);
  });
  return vector;
}

}  // namespace startile::detail
