#include "data/multigrid/level_matrix.hpp"

#include <cmath>
#include <numeric>

#include "data/multigrid/accumulator.hpp"

namespace startile::detail {
namespace {

/// Collective. Gathers each `b` rows and columns into a node. A node's rows may lie on several ranks.
template <Scalar T, class W = Widened<T>>
LevelMatrix<W> in_nodes(const SparseRows<T>& a, const Tops& nodes, int b) {
  const WorkerPool& pool = a.context->pool();
  const Index top = nodes[pool.ranks().rank()];
  const Index bottom = nodes[pool.ranks().rank() + 1];
  const Index held = std::clamp(a.own.first_row + a.own.rows(), top * b, bottom * b);
  std::vector<Index> beyond(bottom * b - held);
  std::iota(beyond.begin(), beyond.end(), held);
  const Reach<T> rows(pool.ranks(), view_of(a), {beyond});
  Buffer<double> diagonal((bottom - top) * b, 0.0);

  const auto write = [&](auto size, Index first, Index end, RowWriter<W>& writer) {
    std::vector<NodeRow<T>> left(size);  // of the node's rows, whose columns ascend
    std::vector<Index> columns;
    std::vector<W> values;
    for (Index node = top + first; node < top + end; ++node) {
      std::size_t most = 0;
      for (int r = 0; r < size; ++r) most += (left[r] = rows.row(node * size + r)).count;
      if (values.size() < most * size * size) values.resize(most * size * size);
      for (columns.clear();;) {
        Index least = a.cols;
        for (const NodeRow<T>& row : left) least = row.count > 0 ? std::min(least, *row.columns) : least;
        if (least == a.cols) break;
        W* entry = &values[columns.size() * size * size];
        const Index corner = columns.emplace_back(least / size) * size;
        std::fill_n(entry, size * size, W(0));
        for (int r = 0; r < size; ++r) {
          NodeRow<T> row = left[r];
          for (; row.count > 0 && *row.columns < corner + size; --row.count) {
            entry[r * size + *row.columns++ - corner] = *row.values++;
          }
          left[r] = row;
          if (corner == node * size) diagonal[(node - top) * size + r] = real_part(entry[r * size + r]);
        }
      }
      const auto room = writer.add_row(std::ssize(columns));
      std::ranges::copy(columns, room.columns);
      std::copy_n(values.data(), columns.size() * size * size, room.values);
    }
  };
  const Index entries = a.own.entries() + rows.fetched.entries();
  NodeMatrix<W> matrix = build_rows<W>(
      pool, "nodes", {nodes, nodes, b, b}, 2 * entries / b / b, [&](Index first, Index end, RowWriter<W>& writer) {
        b == 3 ? write(Extent<3>(), first, end, writer) : write(Extent<0>{b}, first, end, writer);
      });
  return {std::move(matrix), std::move(diagonal)};
}

}  // namespace

template <Scalar T>
LevelMatrix<Widened<T>> finest_level(const SparseRows<T>& a, const Buffer<T>& diagonal, const Tops& nodes,
                                     int block_size) {
  using W = Widened<T>;
  LevelMatrix<W> level;
  if (block_size > 1) {
    level = in_nodes(a, nodes, block_size);
  } else {
    const NodeMatrix<T> own = view_of({nodes, nodes}, a.own);
    a.context->world().together([&] {
      if constexpr (std::is_same_v<T, W>) {
        level.a = own;
      } else {
        Buffer<W> values(own.entries());
        std::ranges::copy(a.own.values, values.begin());
        level.a = own.with_values(std::move(values));
      }
      level.diagonal.resize(diagonal.size());
    });
    for_each_run(a.context->pool(), "weights", own.own_rows(), own.own_rows(), [&](Index first, Index end) {
      std::transform(&diagonal[first], diagonal.data() + end, &level.diagonal[first], real_part<T>);
    });
  }
  level.least_eigenvalue = 16 * epsilon<T>;
  return level;
}

template <class W>
LevelScales scales_of(const WorkerPool& pool, const LevelMatrix<W>& level) {
  const NodeMatrix<W>& a = level.a;
  LevelScales scales{Ghosts(pool.ranks(), a.cols, {a.columns})};
  Buffer<double>& roots = scales.inverse_roots;
  roots.resize(scales.places.size() * a.height);
  scales.weights.resize(level.diagonal.size());
  for_each_run(pool, "weights", std::ssize(level.diagonal), std::ssize(level.diagonal), [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) roots[i] = level.diagonal[i] > 0 ? 1 / std::sqrt(level.diagonal[i]) : 0;
  });
  scales.places.fill(roots, a.height);
  const auto weigh = [&](auto b, Index first, Index end) {
    for (Index i = first; i < end; ++i) {
      const NodeRow<W> row = a.row(i);
      for (int r = 0; r < b; ++r) {
        double sum = 0;
        for (int k = 0; k < row.count; ++k) {
          const double* root = &roots[scales.places.of(row.columns[k]) * b];
          double part = modulus(row.values[(Index{k} * b + r) * b]) * root[0];
          for (int c = 1; c < b; ++c) part += modulus(row.values[(Index{k} * b + r) * b + c]) * root[c];
          sum += part;
        }
        scales.weights[i * b + r] = roots[i * b + r] > 0 ? roots[i * b + r] / sum : 0;
      }
    }
  };
  for_each_run(pool, "weights", a.own_rows(), a.entries() * a.entry_size(), [&](Index first, Index end) {
    a.height == 1 ? weigh(Extent<1>(), first, end) : weigh(Extent<0>{a.height}, first, end);
  });
  return scales;
}

#define INSTANTIATE(T) \
  template LevelMatrix<Widened<T>> finest_level(const SparseRows<T>&, const Buffer<T>&, const Tops&, int);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)
#undef INSTANTIATE
#define INSTANTIATE(W) template LevelScales scales_of(const WorkerPool&, const LevelMatrix<W>&);
STARTILE_FOR_EACH_WIDENED(INSTANTIATE)

}  // namespace startile::detail
