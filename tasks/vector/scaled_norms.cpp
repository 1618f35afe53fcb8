#include "tasks/vector/scaled_norms.hpp"

#include <cmath>
#include <mutex>

#include "tasks/submit/submit.hpp"

namespace startile::detail {

template <Scalar T>
std::vector<ScaledNorms> scaled_norms(const Matrix<T>& inverse_diagonal, const Matrix<T>& v, bool times_diagonal) {
  Tiles<T>& tiles = v.tiles();
  std::vector<ScaledNorms> squares(v.tile_rows() * v.cols());  // by column, then by tile
  for (Index j = 0; j < v.tile_cols(); ++j) {
    for (Index i = 0; i < v.tile_rows(); ++i) {
      const auto add_up = [=, first = &squares[i + tiles.cols().start(j) * v.tile_rows()], step = v.tile_rows()](
                              In<T> tile, In<T> weights) {
        for (int col = 0; col < tile.cols; ++col) {
          ScaledNorms sums{};
          for (int row = 0; row < tile.rows; ++row) {
            const long double weight = real_part(weights[row]);
            long double square = std::norm(scalar_cast<std::complex<long double>>(tile(row, col)));
            if (times_diagonal && weight != 0) square /= weight * weight;
            sums = {sums[0] + square, sums[1] + square * weight, sums[2] + square * weight * weight};
          }
          first[col * step] = sums;
        }
      };
      submit_on_host<In<T>, In<T>>("scaled_norms", add_up, tiles(i, j), inverse_diagonal.tiles()(i));
    }
  }
  tiles.context().wait();
  tiles.context().world().sum_each(std::span(reinterpret_cast<long double*>(squares.data()), 3 * squares.size()));
  std::vector<ScaledNorms> norms(v.cols());
  for (std::size_t k = 0; k < squares.size(); ++k) {
    for (std::size_t kind = 0; kind < 3; ++kind) norms[k / v.tile_rows()][kind] += squares[k][kind];
  }
  for (ScaledNorms& column : norms) column = {std::sqrt(column[0]), std::sqrt(column[1]), std::sqrt(column[2])};
  return norms;
}

template <Scalar T>
long double spread_of(const Matrix<T>& vector) {
  std::mutex mutex;
  double least = HUGE_VAL;
  double most = 0;
  visit_written_tiles("spread", vector.tiles(), [&](In<T> tile, Index /*top*/, Index /*left*/) {
    double own_least = HUGE_VAL;
    double own_most = 0;
    for (int i = 0; i < tile.rows; ++i) {
      const double value = real_part(tile[i]);
      own_least = std::min(own_least, value > 0 ? value : HUGE_VAL);
      own_most = std::max(own_most, value);
    }
    const std::lock_guard lock(mutex);
    least = std::min(least, own_least);
    most = std::max(most, own_most);
  });
  const Communicator& world = vector.tiles().context().world();
  const long double largest = world.max(most);
  return largest / world.min(least);
}

#define INSTANTIATE(T)                                                                      \
  template std::vector<ScaledNorms> scaled_norms(const Matrix<T>&, const Matrix<T>&, bool); \
  template long double spread_of(const Matrix<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
