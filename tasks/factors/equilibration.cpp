#include "tasks/factors/equilibration.hpp"

#include <mutex>

#include "codelets/dense/equilibration.hpp"
#include "data/transpose.hpp"
#include "startile/tasks/gemm.hpp"
#include "startile/tasks/generate.hpp"
#include "startile/tasks/vectors.hpp"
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

template <Scalar U, Scalar T>
Matrix<U> zeros_like(View<T> a) {
  const Tiles<T>& stored = a.matrix().tiles();
  return a.op() == Op::none ? make_matrix<U>(stored.shared_context(), stored.tiling())
                            : laid_out_like<U>(a.matrix(), a.rows(), a.cols());
}

/// Calls use(tile) with tile (i, j) of the view: the matrix's own, or a transposed copy on that rank.
template <Scalar T, class Use>
void with_plain_tile(View<T> a, Index i, Index j, int rank, const Use& use) {
  Tiles<T>& stored = a.matrix().tiles();
  if (a.op() == Op::none) return use(stored(i, j));
  SpareTile<T> plain(stored, stored.cols().extent(i), stored.rows().extent(j), rank);
  submit_on_host<In<T>, Out<T>>(
      "transpose", [](In<T> from, Out<T> to) { copy_transposed<T>(from, to); }, stored(j, i), *plain);
  stored.drop_copies(j, i);
  use(*plain);
  (*plain).discard();
}

/// Submits the complex conjugate.
template <Scalar T>
Matrix<T> conjugated(const Matrix<T>& x) {
  return plain_copy(transpose(plain_copy(adjoint(x))));
}

}  // namespace

template <Scalar T>
Matrix<T> plain_copy(View<T> a) {
  Matrix<T> plain = zeros_like<T>(a);
  copy<T>(a, plain);
  return plain;
}

void require_copies(const TileStore& like, double count, std::string_view purpose) {
  double bytes = 0;
  like.for_each_local([&](Index i, Index j) { bytes += static_cast<double>(like.bytes(i, j)); });
  like.context().memory().require_tiles(
      count * bytes, static_cast<double>(like.rows().longest() * like.cols().longest()), like.element_size(), purpose);
}

template <Scalar T>
LargestEntries largest_entries(View<T> a, const Matrix<T>* row_weights) {
  using R = Real<T>;
  if (a.op() != Op::none && row_weights == nullptr) {
    LargestEntries stored = largest_entries<T>(a.matrix());
    return {std::move(stored.cols), std::move(stored.rows)};
  }
  Matrix<T> shape = zeros_like<T>(a);
  Tiles<T>& tiles = shape.tiles();
  LargestEntries largest{std::vector<double>(a.rows()), std::vector<double>(a.cols())};
  std::mutex mutex;
  const auto raise = [](In<R> found, double* sizes) {
    for (int k = 0; k < found.rows; ++k) sizes[k] = std::max<double>(sizes[k], found[k]);
  };
  const auto measure = [&](Index i, Index j, const Tile<T>& tile) {
    if (row_weights != nullptr) row_weights->tiles().bring(i, 0, tiles.owner(i, j));
    if (!tiles.is_local(i, j)) return;
    SpareTile<R> of_rows(tiles, tiles.rows().extent(i), 1, every_rank);
    SpareTile<R> of_cols(tiles, tiles.cols().extent(j), 1, every_rank);
    submit<T>(magnitudes_codelet(), {}, row_weights != nullptr ? row_weights->tiles()(i) : Tile<T>(), tile, *of_rows,
              *of_cols);
    const auto note = [&, top = tiles.rows().start(i), left = tiles.cols().start(j)](In<R> rows, In<R> cols) {
      const std::lock_guard lock(mutex);
      raise(rows, &largest.rows[top]);
      raise(cols, &largest.cols[left]);
    };
    submit_on_host<In<R>, In<R>>("magnitudes", note, *of_rows, *of_cols);
  };
  for (Index j = 0; j < shape.tile_cols(); ++j) {
    for (Index i = 0; i < shape.tile_rows(); ++i)
      with_plain_tile(a, i, j, tiles.owner(i, j), [&](const Tile<T>& tile) { measure(i, j, tile); });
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
Matrix<U> rescaled_matrix(const Matrix<T>* rows, std::type_identity_t<View<T>> from, const Matrix<T>* cols,
                          bool lower) {
  Matrix<U> to = zeros_like<U>(from);
  const auto part = [](const Matrix<T>* weights, Index k) {
    return weights != nullptr ? weights->tiles()(k) : Tile<T>();
  };
  for (Index j = 0; j < to.tile_cols(); ++j) {
    for (Index i = lower ? j : 0; i < to.tile_rows(); ++i) {
      with_plain_tile(from, i, j, to.tiles().owner(i, j), [&](const Tile<T>& tile) {
        if constexpr (std::is_same_v<U, T>) {
          submit<T>(rescale_codelet(), {}, part(rows, i), part(cols, j), tile, to.tiles()(i, j));
        } else {
          submit<T>(rescale_single_codelet(), {}, part(rows, i), part(cols, j), tile, to.tiles()(i, j));
        }
      });
    }
  }
  return to;
}

template <Scalar T>
Equilibrated<T>::Equilibrated(View<T> matrix, const LargestEntries& largest, Scaling scaling)
    : a(matrix),
      row_weights(weights_of_rows(a.matrix(), largest.rows, scaling)),
      left(vector_beside(a.matrix(), row_weights)),
      right(vector_like(left)) {
  std::vector<double> sizes = largest.cols;
  for (double& size : sizes) size = scaling == Scaling::rows ? 1 : size * row_weights.front();
  if (scaling == Scaling::both && spread_of_sizes(row_weights) > 1) sizes = largest_entries(a, &left).cols;
  col_weights = scaling == Scaling::symmetric ? row_weights : weights_for<T>(sizes);
  right = vector_beside(a.matrix(), col_weights);
  norm = estimate_norm<T>(std::bind_front(&Equilibrated::times, this), is_wide() ? Op::adjoint : Op::none,
                          is_wide() ? left : right);
  if (std::isinf(norm)) norm = 1;  // A's entries are so near the end of the range that their sums leave it
}

template <Scalar T>
Matrix<T> Equilibrated<T>::unscaled_times(Op op, const Matrix<T>& x) const {
  Matrix<T> y = laid_out_like<T>(a.matrix(), op == Op::none ? a.rows() : a.cols(), x.cols());
  if (op == Op::none || a.op() == Op::none) {
    gemm<T>(1, {a.matrix(), op == Op::none ? a.op() : op}, x, 0, y);
  } else if constexpr (is_complex<T>) {  // no view conjugates without transposing
    gemm<T>(1, a.matrix(), conjugated(x), 0, y);
    return conjugated(y);
  } else {
    gemm<T>(1, a.matrix(), x, 0, y);
  }
  return y;
}

template <Scalar T>
Matrix<T> Equilibrated<T>::unscaled_gram() const {
  const Index order = std::min(a.rows(), a.cols());
  const bool is_plain = a.op() == Op::none;
  Matrix<T> gram = laid_out_like<T>(a.matrix(), order, order);
  rank_update<T>(1, {a.matrix(), is_wide() == is_plain ? Op::none : Op::adjoint}, 0, gram,
                 is_plain ? Triangle::upper : Triangle::lower);
  return is_plain ? std::move(gram) : plain_copy(transpose(gram));
}

template <Scalar T>
Matrix<T> Equilibrated<T>::times(Op op, const Matrix<T>& x) const {
  const bool plain = op == Op::none;
  const Matrix<T> y = unscaled_times(op, rescaled_matrix<T, T>(plain ? &right : &left, x, nullptr));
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
  template Matrix<T> plain_copy(View<T>);                                                                     \
  template LargestEntries largest_entries(View<T>, const Matrix<T>*);                                         \
  template std::vector<double> weights_for<T>(std::span<const double>);                                       \
  template Matrix<T> vector_beside(const Matrix<T>&, std::span<const double>);                                \
  template Matrix<T> rescaled_matrix<T, T>(const Matrix<T>*, View<T>, const Matrix<T>*, bool);                \
  template double estimate_norm(const std::function<Matrix<T>(Op, const Matrix<T>&)>&, Op, const Matrix<T>&); \
  template class Equilibrated<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE
#define INSTANTIATE(T) \
  template Matrix<Single<T>> rescaled_matrix<Single<T>, T>(const Matrix<T>*, View<T>, const Matrix<T>*, bool);
INSTANTIATE(double)
INSTANTIATE(std::complex<double>)

}  // namespace startile::detail
