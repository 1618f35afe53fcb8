#include "tasks/multigrid/nodal_modes.hpp"

#include <mutex>

#include "config/message.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/diagnosis.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

/// Set-up takes time with the cube of this.
constexpr int most_per_node = 32;

/// Zeros in tiles of whole rows, with `height` rows for each node. For one number of nodes, they all have the same
/// owners.
template <Scalar T>
Matrix<T> by_nodes(const std::shared_ptr<Context>& context, Index nodes, Index height, Index cols) {
  constexpr Index tile = 1 << 15;
  const auto owner = [count = ceil_div(nodes, tile), ranks = context->ranks()](Index i, Index /*j*/) {
    return static_cast<int>(i * ranks / count);
  };
  return make_matrix<T>(context, {Axis(nodes * height, tile * height), Axis(cols, cols), owner});
}

/// Collective. A copy in such tiles. Throws InputError if an entry is not finite.
template <Scalar T>
Matrix<T> finite_copy(const std::shared_ptr<Context>& context, const Matrix<T>& given, std::string_view name) {
  if (const auto refusal = find_not_finite(given, name)) refuse("{}", refusal->message);
  Matrix<T> own = by_nodes<T>(context, given.rows(), 1, given.cols());
  copy(given, own);
  return own;
}

/// Collective. For each column, the largest of measure(entry).
template <Scalar T, class Measure>
std::vector<double> column_maxima(const Matrix<T>& matrix, Measure measure) {
  std::vector<double> maxima(matrix.cols(), -HUGE_VAL);
  std::mutex mutex;
  visit_tiles<In>("near_null_space", matrix.tiles(), [&](In<T> tile, Index /*top*/, Index /*left*/) {
    for (int j = 0; j < tile.cols; ++j) {
      double most = -HUGE_VAL;
      for (int i = 0; i < tile.rows; ++i) most = std::max<double>(most, measure(tile(i, j)));
      const std::lock_guard lock(mutex);
      maxima[j] = std::max(maxima[j], most);
    }
  });
  matrix.tiles().context().world().max_each(std::span(maxima));
  return maxima;
}

/// Collective. Calls fill(In<From>, Out<To>) for each pair of tiles, and waits.
template <Scalar From, Scalar To, class Fill>
std::shared_ptr<const Matrix<To>> filled_from(const Matrix<From>& from, Matrix<To> to, const Fill& fill) {
  to.tiles().write_each_local([&](Index i, Index /*j*/) {
    submit_on_host<In<From>, Out<To>>("near_null_space", fill, from.tiles()(i), to.tiles()(i));
  });
  to.tiles().context().wait();
  return std::make_shared<const Matrix<To>>(std::move(to));
}

template <Scalar T, class W = Widened<T>>
std::shared_ptr<const Matrix<W>> given_vectors(const std::shared_ptr<Context>& context, Index order,
                                               const Matrix<T>& given) {
  if (given.rows() != order)
    refuse("the near-null space has {}, but A has {}; give each vector as a column", counted(given.rows(), "row"),
           order);
  if (given.cols() < 1 || given.cols() > most_per_node)
    refuse("the near-null space has {} columns, and may have 1 to {}", given.cols(), most_per_node);
  const Matrix<T> own = finite_copy(context, given, "near-null space");
  const std::vector<double> sizes = column_maxima(own, [](T value) { return std::abs(value); });
  if (const auto zero = std::ranges::find(sizes, 0); zero != sizes.end()) {
    refuse("column {} of the near-null space is all zeros (counting from 1); remove it", zero - sizes.begin() + 1);
  }
  return filled_from(own, by_nodes<W>(context, order, 1, own.cols()), [&](In<T> from, Out<W> to) {
    for (int j = 0; j < from.cols; ++j) {
      for (int i = 0; i < from.rows; ++i) to(i, j) = W(from(i, j)) / sizes[j];
    }
  });
}

/// A constant for each of a node's b unknowns, and if the first of those are displacements, the rotations.
template <class W>
std::shared_ptr<const Matrix<W>> rigid_body_modes(const std::shared_ptr<Context>& context, const Matrix<double>& given,
                                                  int b) {
  const auto axes = static_cast<int>(given.cols());
  const Matrix<double> points = finite_copy(context, given, "coordinates");
  const std::vector<double> high = column_maxima(points, [](double x) { return x / 2; });
  const std::vector<double> negated_low = column_maxima(points, [](double x) { return -x / 2; });
  double radius = 0;
  for (int axis = 0; axis < axes; ++axis) radius = std::max(radius, high[axis] + negated_low[axis]);
  if (radius == 0 && points.rows() > 1) refuse("the coordinates put all {} nodes at one point", points.rows());
  const int rotations = b >= axes && radius > 0 ? axes * (axes - 1) / 2 : 0;
  if (rotations == 0) return nullptr;
  return filled_from(points, by_nodes<W>(context, points.rows(), b, b + rotations), [&](In<double> from, Out<W> to) {
    for (int j = 0; j < to.cols; ++j) {
      for (int i = 0; i < to.rows; ++i) to(i, j) = i % b == j ? 1 : 0;
    }
    for (int node = 0; node < from.rows; ++node) {
      const auto centred = [&](int axis) { return (from(node, axis) - (high[axis] - negated_low[axis])) / radius; };
      for (int p = 0; p < rotations; ++p) {
        const int q = (p + 1) % axes;
        to(node * b + p, b + p) = -centred(q);
        to(node * b + q, b + p) = centred(p);
      }
    }
  });
}

}  // namespace

template <Scalar T>
NodalModes<T> nodal_modes(const std::shared_ptr<Context>& context, Index order, const MultigridOptions<T>& options) {
  const Matrix<double>* points = options.coordinates;
  if (points != nullptr && options.near_null_space != nullptr)
    refuse("give multigrid either coordinates or a near-null space, not both");
  Index b = options.block_size != 0 ? options.block_size : 1;
  if (b < 1 || b > most_per_node) refuse("the block size must be from 1 to {}, not {}", most_per_node, b);
  if (order % b != 0) refuse("A has {} rows, which is no multiple of the block size {}", order, b);
  if (points != nullptr && order > 0) {
    if (points->cols() < 1 || points->cols() > 3) {
      refuse("the coordinates are {}x{}, but need a row for each node, with 1 to 3 columns", points->rows(),
             points->cols());
    }
    if (options.block_size == 0 && points->rows() > 0) b = order / points->rows();
    if (b * points->rows() != order || b > most_per_node) {
      refuse(
          "the coordinates are of {}, but A has {} rows, which is not {} for each; leave out the nodes whose unknowns "
          "are not in A",
          counted(points->rows(), "node"), order,
          options.block_size != 0 ? std::to_string(b) : fmt::format("the same number, up to {},", most_per_node));
    }
    return {static_cast<int>(b), rigid_body_modes<Widened<T>>(context, *points, static_cast<int>(b))};
  }
  return {options.block_size,
          options.near_null_space != nullptr ? given_vectors(context, order, *options.near_null_space) : nullptr};
}

#define INSTANTIATE(T) \
  template NodalModes<T> nodal_modes(const std::shared_ptr<Context>&, Index, const MultigridOptions<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
