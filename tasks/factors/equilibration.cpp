#include "tasks/factors/equilibration.hpp"

#include <mutex>

#include "codelets/dense/equilibration.hpp"
#include "startile/tasks/gemm.hpp"
#include "startile/tasks/generate.hpp"
#include "tasks/dense/spare_tile.hpp"
#include "tasks/dense/triangular.hpp"
#include "tasks/vector/entrywise.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

/// Rows within this spread share one weight, which saves a pass over A.
constexpr double even_rows = 16;

template <Scalar T>
std::vector<double> weights_of_rows(const Matrix<T>& a, std::vector<double> sizes, Scaling scaling) {
  if (scaling == Scaling::symmetric) {
    std::ranges::transform(diagonal_entries(a), sizes.begin(), [](T entry) { return std::sqrt(magnitude(entry)); });
  } else if (scaling == Scaling::columns || spread_of_sizes(sizes) <= even_rows) {
    std::ranges::fill(sizes, scaling == Scaling::columns ? 1 : std::ranges::max(sizes));
  }
  return weights_for<T>(sizes);
}

}  // namespace

void require_copies(const TileStore& like, double count, std::string_view purpose) {
  double bytes = 0;
  like.for_each_local([&](Index i, Index j) { bytes += static_cast<double>(like.bytes(i, j)); });
  like.context().memory().require_tiles(
      count * bytes, static_cast<double>(like.rows().longest() * like.cols().longest()), like.element_size(), purpose);
}

template <Scalar T>
LargestEntries largest_entries(const Matrix<T>& a, const Matrix<T>* row_weights) {
  using R = Real<T>;
  Tiles<T>& tiles = a.tiles();
  LargestEntries largest{std::vector<double>(a.rows()), std::vector<double>(a.cols())};
  std::mutex mutex;
  const auto raise = [](In<R> found, double* sizes) {
    for (int k = 0; k < found.rows; ++k) sizes[k] = std::max<double>(sizes[k], found[k]);
  };
  for (Index j = 0; j < a.tile_cols(); ++j) {
    for (Index i = 0; i < a.tile_rows(); ++i) {
      if (row_weights != nullptr) row_weights->tiles().bring(i, 0, tiles.owner(i, j));
      if (!tiles.is_local(i, j)) continue;
      SpareTile<R> of_rows(tiles, tiles.rows().extent(i), 1, every_rank);
      SpareTile<R> of_cols(tiles, tiles.cols().extent(j), 1, every_rank);
      submit<T>(magnitudes_codelet(), {}, row_weights != nullptr ? row_weights->tiles()(i) : Tile<T>(), tiles(i, j),
                *of_rows, *of_cols);
      const auto note = [&, top = tiles.rows().start(i), left = tiles.cols().start(j)](In<R> rows, In<R> cols) {
        const std::lock_guard lock(mutex);
        raise(rows, &largest.rows[top]);
        raise(cols, &largest.cols[left]);
      };
      submit_on_host<In<R>, In<R>>("magnitudes", note, *of_rows, *of_cols);
    }
  }
  tiles.context().wait();
  tiles.context().world().max_each(std::span(largest.rows));
  tiles.context().world().max_each(std::span(largest.cols));
  return largest;
}

double spread_of_sizes(std::span<const double> sizes) {
  double least = HUGE_VAL;
  for (const double size : sizes) least = size > 0 ? std::min(least, size) : least;
  return std::isinf(least) ? 1 : std::ranges::max(sizes) / least;
}

template <Scalar T>
std::vector<double> weights_for(std::span<const double> sizes) {
  const double largest = std::ranges::max(sizes);
  std::vector<double> weights;
  for (const double size : sizes)
    weights.push_back(largest > 0 ? 1 / power_of_two_near<T>(size > 0 ? size : largest) : 1);
  return weights;
}

template <Scalar T>
Matrix<T> vector_beside(const Matrix<T>& a, std::span<const double> entries) {
  return vector_of<T>(a.tiles().shared_context(), laid_out_like<T>(a, std::ssize(entries), 1).tiles().tiling(),
                      [&](Index row) { return scalar_cast<T>(entries[row]); });
}

template <Scalar U, Scalar T>
Matrix<U> rescaled_matrix(const Matrix<T>* rows, const Matrix<T>& from, const Matrix<T>* cols, bool lower) {
  Matrix<U> to = make_matrix<U>(from.tiles().shared_context(), from.tiles().tiling());
  const auto part = [](const Matrix<T>* weights, Index k) {
    return weights != nullptr ? weights->tiles()(k) : Tile<T>();
  };
  for (Index j = 0; j < from.tile_cols(); ++j) {
    for (Index i = lower ? j : 0; i < from.tile_rows(); ++i) {
      if constexpr (std::is_same_v<U, T>) {
        submit<T>(rescale_codelet(), {}, part(rows, i), part(cols, j), from.tiles()(i, j), to.tiles()(i, j));
      } else {
        submit<T>(rescale_single_codelet(), {}, part(rows, i), part(cols, j), from.tiles()(i, j), to.tiles()(i, j));
      }
    }
  }
  return to;
}

template <Scalar T>
Equilibrated<T>::Equilibrated(const Matrix<T>& matrix, const LargestEntries& largest, Scaling scaling)
    : a(matrix),
      row_weights(weights_of_rows(a, largest.rows, scaling)),
      left(vector_beside(a, row_weights)),
      right(vector_like(left)) {
  std::vector<double> sizes = largest.cols;
  for (double& size : sizes) size = scaling == Scaling::rows ? 1 : size * row_weights.front();
  if (scaling == Scaling::both && spread_of_sizes(row_weights) > 1) sizes = largest_entries(a, &left).cols;
  col_weights = scaling == Scaling::symmetric ? row_weights : weights_for<T>(sizes);
  right = vector_beside(a, col_weights);
  norm = estimate_norm<T>(std::bind_front(&Equilibrated::times, this), is_wide() ? Op::adjoint : Op::none,
                          is_wide() ? left : right);
  if (std::isinf(norm)) norm = 1;  // A's entries are so near the end of the range that their sums leave it
}

template <Scalar T>
Matrix<T> Equilibrated<T>::times(Op op, const Matrix<T>& x) const {
  const bool plain = op == Op::none;
  Matrix<T> y = laid_out_like<T>(a, plain ? a.rows() : a.cols(), x.cols());
  const Matrix<T> weighted = rescaled_matrix<T, T>(plain ? &right : &left, x, nullptr);
  gemm<T>(1, {a, op}, weighted, 0, y);
  return rescaled_matrix<T, T>(plain ? &left : &right, y, nullptr);
}

// The last two of three steps give a ratio that is nearly always within a factor of two or three.
template <Scalar T>
double estimate_norm(const std::function<Matrix<T>(Op, const Matrix<T>&)>& apply, Op first, const Matrix<T>& like) {
  Matrix<T> v = vector_like(like);
  generate_random(v);
  long double length = wide_norm(v);
  for (int step = 0; step < 3 && length > 0; ++step) {
    scale<T>(static_cast<Real<T>>(1 / length), v);
    v = apply((step == 1) == (first == Op::none) ? Op::adjoint : Op::none, v);
    length = wide_norm(v);
    if (!std::isfinite(length)) return HUGE_VAL;
  }
  return static_cast<double>(length);
}

#define INSTANTIATE(T)                                                                                        \
  template LargestEntries largest_entries(const Matrix<T>&, const Matrix<T>*);                                \
  template std::vector<double> weights_for<T>(std::span<const double>);                                       \
  template Matrix<T> vector_beside(const Matrix<T>&, std::span<const double>);                                \
  template Matrix<T> rescaled_matrix<T>(const Matrix<T>*, const Matrix<T>&, const Matrix<T>*, bool);          \
  template double estimate_norm(const std::function<Matrix<T>(Op, const Matrix<T>&)>&, Op, const Matrix<T>&); \
  template class Equilibrated<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE
#define INSTANTIATE(T) \
  template Matrix<Narrow<T>> rescaled_matrix<Narrow<T>>(const Matrix<T>*, const Matrix<T>&, const Matrix<T>*, bool);
INSTANTIATE(double)
INSTANTIATE(std::complex<double>)

}  // namespace startile::detail
