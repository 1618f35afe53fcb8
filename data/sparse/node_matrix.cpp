#include "data/sparse/node_matrix.hpp"

#include <numeric>

namespace startile::detail {
namespace {

/// A matrix's entries in this rank's columns, by ascending rows.
template <class V>
class ColumnEntries {
 public:
  /// Collective.
  ColumnEntries(const WorkerPool& pool, const NodeMatrix<V>& matrix)
      : matrix_(matrix), left_(matrix.cols[pool.ranks().rank()]), right_(matrix.cols[pool.ranks().rank() + 1]) {
    spans_.resize(ceil_div(matrix.own_rows(), batch));
    for_each_run(pool, "transpose", std::ssize(spans_), matrix.entries(), [&](Index first, Index end) {
      for (Index k = first; k < end; ++k) {
        Span span{matrix.cols.back(), 0};
        for_each_in_batch(k, [&](Index /*row*/, Index col, const V* /*value*/) {
          span = {std::min(span.left, col), std::max(span.right, col + 1)};
        });
        spans_[k] = span;
      }
    });
    send_to_owners(pool.ranks());
  }

  /// Calls visit(row, column, value) for those in the columns from `left` to before `right`.
  template <class Visit>
  void for_each(Index left, Index right, Visit visit) const {
    const auto within = [&](Index row, Index col, const V* value) {
      if (col >= left && col < right) visit(row, col, value);
    };
    Index k = 0;
    const auto received_before = [&](Index row) {
      for (; k < std::ssize(places_) && places_[k].row < row; ++k) {
        within(places_[k].row, places_[k].col, &values_[k * matrix_.entry_size()]);
      }
    };
    received_before(matrix_.first_row);
    for (Index b = 0; b < std::ssize(spans_); ++b) {
      if (spans_[b].left < right && spans_[b].right > left) for_each_in_batch(b, within);
    }
    received_before(matrix_.rows.back());
  }

 private:
  static constexpr Index batch = 512;
  /// The columns in which a batch of rows has entries.
  struct Span {
    Index left;
    Index right;
  };
  struct Place {
    Index row;
    Index col;
  };

  template <class Visit>
  void for_each_in_batch(Index b, Visit visit) const {
    const Index size = matrix_.entry_size();
    const Index top = matrix_.first_row;
    for (Index i = b * batch, end = std::min(matrix_.own_rows(), i + batch); i < end; ++i) {
      const NodeRow<V> row = matrix_.row(i);
      for (int k = 0; k < row.count; ++k) visit(top + i, row.columns[k], row.values + k * size);
    }
  }

  void send_to_owners(const Communicator& world) {
    std::vector<Buffer<Place>> places(world.size());
    std::vector<Buffer<V>> values(world.size());
    world.together([&] {
      for (Index b = 0; b < std::ssize(spans_); ++b) {
        if (spans_[b].left >= left_ && spans_[b].right <= right_) continue;
        for_each_in_batch(b, [&](Index row, Index col, const V* value) {
          if (col >= left_ && col < right_) return;
          const int owner = owner_of(matrix_.cols, col);
          places[owner].push_back({row, col});
          values[owner].insert(values[owner].end(), value, value + matrix_.entry_size());
        });
      }
    });
    places_ = world.exchange_joined(std::move(places));
    values_ = world.exchange_joined(std::move(values));
  }

  const NodeMatrix<V>& matrix_;
  Index left_;
  Index right_;
  std::vector<Span> spans_;
  Buffer<Place> places_;  // of the entries from other ranks
  Buffer<V> values_;
};

}  // namespace

void for_each_run(const WorkerPool& pool, const char* name, Index count, Index entries,
                  const std::function<void(Index, Index)>& work) {
  constexpr Index least_entries = 1 << 15;
  const Index most = pool.workers() > 1 ? 4 * pool.workers() : 1;
  const Index runs = std::min(count, std::clamp<Index>(entries / least_entries, 1, most));
  pool.together(name, runs, [&](Index k) { work(count * k / runs, count * (k + 1) / runs); });
}

// Each worker takes some columns, and reads only the batches of rows that reach into those.
template <class V>
NodeMatrix<V> by_columns(const WorkerPool& pool, const NodeMatrix<V>& matrix) {
  const ColumnEntries<V> entries(pool, matrix);
  const Index left = matrix.cols[pool.ranks().rank()];
  const Index count = matrix.cols[pool.ranks().rank() + 1] - left;
  const Index size = matrix.entry_size();
  Csr<V> turned{left, Buffer<Index>(count + 1, 0)};
  Index* const next = turned.starts.data() + 1;
  for_each_run(pool, "transpose", count, matrix.entries(), [&](Index first, Index end) {
    entries.for_each(left + first, left + end,
                     [=](Index /*row*/, Index col, const V* /*value*/) { ++next[col - left]; });
  });
  const Index total = std::reduce(next, next + count);
  std::exclusive_scan(next, next + count, next, Index{0});
  pool.ranks().together([&] { turned.columns.resize(total), turned.values.resize(total * size); });
  for_each_run(pool, "transpose", count, matrix.entries(), [&](Index first, Index end) {
    const auto add = [=, columns = turned.columns.data(), values = turned.values.data()](Index row, Index col,
                                                                                         const V* value) {
      const Index at = next[col - left]++;
      columns[at] = row;
      size == 1 ? void(values[at] = *value) : void(std::copy_n(value, size, values + at * size));
    };
    entries.for_each(left + first, left + end, add);
  });
  return node_matrix({matrix.cols, matrix.rows, matrix.height, matrix.width}, std::move(turned));
}

template NodeMatrix<double> by_columns(const WorkerPool&, const NodeMatrix<double>&);
template NodeMatrix<std::complex<double>> by_columns(const WorkerPool&, const NodeMatrix<std::complex<double>>&);

}  // namespace startile::detail
