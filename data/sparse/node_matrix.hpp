// A sparse matrix as set-up work needs it: rows that are written in parallel and read across ranks.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "config/runtime/worker_pool.hpp"
#include "data/sparse/ghosts.hpp"
#include "data/sparse/sparse_rows.hpp"

namespace startile::detail {

/// Rows and columns count nodes. An entry is a small dense matrix, stored row by row, that joins two nodes' unknowns.
struct NodeShape {
  Tops rows;
  Tops cols;
  int height = 1;
  int width = 1;

  [[nodiscard]] int entry_size() const { return height * width; }
};

template <class V>
struct NodeRow {
  const Index* columns;
  const V* values;
  int count;
};

/// A rank's rows. A row's entries are in no special order, but in the same one on any ranks and workers, so sums that
/// follow it have the same bits. It never changes, and copies share its memory.
template <class V>
struct NodeMatrix : NodeShape {
  Index first_row = 0;
  /// Row first_row + k has the entries from starts[k] to before ends[k].
  std::span<const Index> starts{};
  const Index* ends = nullptr;
  std::span<const Index> columns{};
  const V* values = nullptr;
  /// Keeps those alive, unless they are a caller's.
  std::shared_ptr<const void> storage{};

  [[nodiscard]] Index own_rows() const { return std::ssize(starts); }
  [[nodiscard]] Index entries() const { return std::ssize(columns); }
  [[nodiscard]] NodeRow<V> row(Index k) const { return row(k, entry_size()); }
  /// For a caller that knows the size of an entry when it is compiled.
  [[nodiscard]] NodeRow<V> row(Index k, int size) const {
    return {columns.data() + starts[k], values + starts[k] * size, static_cast<int>(ends[k] - starts[k])};
  }

  /// The same pattern with one other value for each entry. It refers to this matrix's pattern.
  template <class Other>
  [[nodiscard]] NodeMatrix<Other> with_values(Buffer<Other> others) const {
    const auto held = std::make_shared<const Buffer<Other>>(std::move(others));
    return {{rows, cols}, first_row, starts, ends, columns, held->data(), held};
  }
};

/// Refers to compressed rows.
template <class V>
NodeMatrix<V> view_of(const NodeShape& shape, const Csr<V>& csr) {
  const std::span<const Index> starts(csr.starts);
  return {shape, csr.first_row, starts.first(csr.rows()), starts.data() + 1, csr.columns, csr.values.data()};
}

/// Takes them over. Their columns may be in any order.
template <class V>
NodeMatrix<V> node_matrix(const NodeShape& shape, Csr<V> csr) {
  const auto held = std::make_shared<const Csr<V>>(std::move(csr));
  NodeMatrix<V> matrix = view_of(shape, *held);
  matrix.storage = held;
  return matrix;
}

/// Collective. Refers to a square matrix, with a node for each unknown.
template <class V>
NodeMatrix<V> view_of(const SparseRows<V>& a) {
  const Tops tops = a.context->world().running_sums(a.own.rows());
  return view_of({tops, tops}, a.own);
}

/// Collective. Calls work(first, end) on the workers, for runs of `count` items that have so many entries in all.
void for_each_run(const WorkerPool& pool, const char* name, Index count, Index entries,
                  const std::function<void(Index first, Index end)>& work);

/// A matrix's own rows, and copies of some of other ranks'.
template <class V>
class Reach {
 public:
  /// Collective.
  Reach(const Communicator& world, const NodeMatrix<V>& matrix, ItemLists wanted)
      : places(world, matrix.rows, wanted), own(matrix), fetched(node_matrix(matrix, fetch(world))) {}

  [[nodiscard]] NodeRow<V> at(Index place, int size) const {
    if (place < places.own()) [[likely]]
      return own.row(place, size);
    return fetched.row(place - places.own(), size);
  }
  [[nodiscard]] NodeRow<V> row(Index node) const { return at(places.of(node), own.entry_size()); }

  const Ghosts places;
  const NodeMatrix<V> own;
  const NodeMatrix<V> fetched;

 private:
  [[nodiscard]] Csr<V> fetch(const Communicator& world) const {
    std::vector<Buffer<Index>> lengths(world.size());
    std::vector<Buffer<Index>> columns(world.size());
    std::vector<Buffer<V>> values(world.size());
    world.together([&] {
      for (int rank = 0; rank < world.size(); ++rank) {
        Index count = 0;
        for (const Index k : places.lent()[rank]) count += own.row(k).count;
        columns[rank].resize(count);
        values[rank].resize(count * own.entry_size());
        count = 0;
        for (const Index k : places.lent()[rank]) {
          const NodeRow<V> lent = own.row(k);
          lengths[rank].push_back(lent.count);
          std::copy_n(lent.columns, lent.count, columns[rank].data() + count);
          std::copy_n(lent.values, lent.count * own.entry_size(), values[rank].data() + count * own.entry_size());
          count += lent.count;
        }
      }
    });
    Csr<V> copies{0, {0}, world.exchange_joined(std::move(columns)), world.exchange_joined(std::move(values))};
    for (const Index length : world.exchange_joined(std::move(lengths))) {
      copies.starts.push_back(copies.starts.back() + length);
    }
    return copies;
  }
};

/// Takes consecutive rows of a matrix that is being built. They gather in the cache, and then claim room in the
/// matrix's arrays, so no row's length need be known beforehand.
template <class V>
class RowWriter {
 public:
  struct Arrays {
    Buffer<Index> starts;
    Buffer<Index> ends;
    Buffer<Index> columns;
    Buffer<V> values;
    /// It may pass the arrays' end, and then says how long they must be.
    std::atomic<Index> claimed = 0;
  };
  struct Room {
    Index* columns;
    V* values;
  };

  RowWriter(Arrays& arrays, int entry_size, Index first_row)
      : arrays_(arrays), size_(entry_size), first_(first_row), next_(first_row) {}

  /// For the entries of the next row, of which there are at most so many.
  Room open_row(Index most) {
    if (used_ + most > std::ssize(columns_)) [[unlikely]] {
      flush();
      columns_.resize(std::max<Index>(most, 8192 / size_));
      values_.resize(columns_.size() * size_);
    }
    return {columns_.data() + used_, values_.data() + used_ * size_};
  }
  void close_row(Index count) {
    arrays_.starts[next_] = used_;
    arrays_.ends[next_++] = used_ += count;
  }
  /// Both at once. The caller fills the entries in before the next call.
  Room add_row(Index count) {
    const Room room = open_row(count);
    close_row(count);
    return room;
  }

  void flush() {
    const Index at = arrays_.claimed.fetch_add(used_);
    if (at + used_ <= std::ssize(arrays_.columns)) {
      std::copy_n(columns_.data(), used_, arrays_.columns.data() + at);
      std::copy_n(values_.data(), used_ * size_, arrays_.values.data() + at * size_);
    }
    for (; first_ < next_; ++first_) arrays_.starts[first_] += at, arrays_.ends[first_] += at;
    used_ = 0;
  }

 private:
  Arrays& arrays_;
  Index size_;
  Index first_;
  Index next_;
  Index used_ = 0;
  Buffer<Index> columns_;
  Buffer<V> values_;
};

/// Collective. Has write(first, end, writer) give this rank's rows, run by run. Room for `most_entries` is set aside,
/// of which only what is used takes memory. If that is too little, all rows are written again.
template <class V>
NodeMatrix<V> build_rows(const WorkerPool& pool, const char* name, const NodeShape& shape, Index most_entries,
                         const std::function<void(Index first, Index end, RowWriter<V>&)>& write) {
  const Index top = shape.rows[pool.ranks().rank()];
  const Index rows = shape.rows[pool.ranks().rank() + 1] - top;
  const auto arrays = std::make_shared<typename RowWriter<V>::Arrays>();
  for (bool is_short = true; pool.ranks().any(is_short); is_short = most_entries < arrays->claimed) {
    most_entries = std::max<Index>(most_entries, is_short ? arrays->claimed.exchange(0) : 0);
    pool.ranks().together([&] {
      if (!is_short) return;
      for (Buffer<Index>* each : {&arrays->starts, &arrays->ends}) each->resize(rows);
      arrays->columns = {};
      arrays->values = {};
      arrays->columns.resize(most_entries);
      arrays->values.resize(most_entries * shape.entry_size());
    });
    for_each_run(pool, name, is_short ? rows : 0, most_entries * shape.entry_size(), [&](Index first, Index end) {
      RowWriter<V> writer(*arrays, shape.entry_size(), first);
      write(first, end, writer);
      writer.flush();
    });
  }
  const std::span<const Index> columns(arrays->columns.data(), arrays->claimed);
  return {shape, top, arrays->starts, arrays->ends.data(), columns, arrays->values.data(), arrays};
}

/// Collective. Row j of the result has the entries of column j, by ascending rows. The entries themselves are not
/// transposed.
template <class V>
NodeMatrix<V> by_columns(const WorkerPool& pool, const NodeMatrix<V>& matrix);

}  // namespace startile::detail
