#include "tasks/sparse/row_sizes.hpp"

#include <cmath>

#include "data/sparse/node_matrix.hpp"

namespace startile::detail {

template <Scalar T>
RowSizes row_sizes(const SparseBlocks<T>& a, const Buffer<T>& diagonal) {
  const Csr<T>& own = a.own;
  Buffer<double> largest(own.rows());
  std::atomic<Index> dominant = 0;
  for_each_run(a.context->pool(), "examine", own.rows(), own.entries(), [&](Index first, Index end) {
    Index count = 0;
    for (Index r = first; r < end; ++r) {
      double most = 0;
      double sum = 0;
      for (Index k = own.starts[r]; k < own.starts[r + 1]; ++k) {
        const double size = std::abs(real_part(own.values[k])) + std::abs(imaginary_part(own.values[k]));
        most = std::max(most, size);
        sum += size;
      }
      largest[r] = most;
      count += 2.001 * magnitude(diagonal[r]) >= sum ? 1 : 0;
    }
    dominant += count;
  });
  const Communicator& world = a.context->world();
  return {std::move(largest),
          static_cast<double>(world.sum(dominant.load())) / static_cast<double>(std::max<Index>(a.rows, 1)),
          world.any(std::ranges::find(diagonal, T(0)) != diagonal.end())};
}

template <Scalar T>
Buffer<T> definite_diagonal(const SparseBlocks<T>& a, const Buffer<T>& diagonal) {
  const Csr<T>& own = a.own;
  const Communicator& world = a.context->world();
  const Ghosts places(world, world.running_sums(own.rows()), {own.columns});
  Buffer<T> given = diagonal;
  places.fill(given);
  Buffer<T> definite(own.rows());
  for_each_run(a.context->pool(), "weights", own.rows(), own.entries(), [&](Index first, Index end) {
    for (Index r = first; r < end; ++r) {
      Real<T> sum = std::abs(real_part(given[r]));
      for (Index k = own.starts[r]; real_part(given[r]) <= 0 && k < own.starts[r + 1]; ++k) {
        const Real<T> pivot = real_part(given[places.of(own.columns[k])]);
        if (pivot > 0) sum += std::abs(own.values[k]) / pivot * std::abs(own.values[k]);
      }
      definite[r] = std::min(sum, std::numeric_limits<Real<T>>::max());
    }
  });
  return definite;
}

template <Scalar T>
double sampled_asymmetry(const SparseBlocks<T>& a) {
  constexpr int unit = 1 << 12;  // in fixed point, so that the order of the sum does not matter
  constexpr int longest = 128;
  const Communicator& world = a.context->world();
  const NodeMatrix<T> matrix = view_of<T>(a);
  const Index stride = a.rows / 1021 | 1;
  std::vector<Index> samples;
  std::vector<Index> neighbours;
  for (Index r = (stride - a.own.first_row % stride) % stride; r < a.own.rows(); r += stride) {
    if (matrix.row(r).count > longest) continue;
    samples.push_back(r);
    std::copy_n(matrix.row(r).columns, matrix.row(r).count, std::back_inserter(neighbours));
  }
  const Reach<T> reach(world, matrix, {neighbours});
  Index shares = 0;
  for (const Index r : samples) {
    const Index i = a.own.first_row + r;
    const NodeRow<T> row = matrix.row(r);
    double difference = 0;
    double sum = 0;
    for (int k = 0; k < row.count; ++k) {
      const NodeRow<T> other = reach.row(row.columns[k]);
      const Index* found = std::lower_bound(other.columns, other.columns + other.count, i);
      const T mirror = found != other.columns + other.count && *found == i ? other.values[found - other.columns] : T(0);
      difference += magnitude(row.values[k] - conjugate(mirror));
      sum += row.columns[k] != i ? magnitude(row.values[k]) + magnitude(mirror) : 0;
    }
    shares += sum > 0 && std::isfinite(sum) ? static_cast<int>(unit * std::min(difference / sum, 1.0)) : 0;
  }
  return static_cast<double>(world.sum(shares)) / unit /
         static_cast<double>(std::max<Index>(world.sum(std::ssize(samples)), 1));
}

#define INSTANTIATE(T)                                                            \
  template RowSizes row_sizes(const SparseBlocks<T>&, const Buffer<T>&);          \
  template Buffer<T> definite_diagonal(const SparseBlocks<T>&, const Buffer<T>&); \
  template double sampled_asymmetry(const SparseBlocks<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
