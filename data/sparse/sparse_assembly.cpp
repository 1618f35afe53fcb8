#include "data/sparse/sparse_assembly.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <numeric>

namespace startile::detail {
namespace {

/// Sorts by counting each entry's predecessors, which vectorises and has no branches to mispredict.
template <int Most, class T>
void sort_short_row(Index* columns, T* values, int count, Index least) {
  std::array<int, Most> keys;
  std::array<T, Most> unsorted;
  keys.fill(INT_MAX);
  for (int k = 0; k < count; ++k) {
    keys[k] = static_cast<int>(columns[k] - least) * Most + k;
    unsorted[k] = values[k];
  }
  for (int k = 0; k < count; ++k) {
    int place = 0;
#pragma omp simd reduction(+ : place)
    for (int other = 0; other < Most; ++other) place += keys[other] < keys[k] ? 1 : 0;
    columns[place] = least + keys[k] / Most;
    values[place] = unsorted[k];
  }
}

/// Keeps equal columns in their order.
template <class T>
void sort_row(Index* columns, T* values, Index count) {
  if (std::is_sorted(columns, columns + count)) return;
  Index least = columns[0];
  Index most = columns[0];
  for (Index k = 1; k < count; ++k) {
    least = std::min(least, columns[k]);
    most = std::max(most, columns[k]);
  }
  if (count <= 16 && most - least < INT_MAX / 16) return sort_short_row<16>(columns, values, count, least);
  if (count <= 64 && most - least < INT_MAX / 64) return sort_short_row<64>(columns, values, count, least);
  std::vector<std::pair<Index, T>> row(count);
  for (Index k = 0; k < count; ++k) row[k] = {columns[k], values[k]};
  std::stable_sort(row.begin(), row.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  for (Index k = 0; k < count; ++k) std::tie(columns[k], values[k]) = row[k];
}

}  // namespace

template <Scalar T>
SparseAssembly<T>::SparseAssembly(const WorkerPool& pool, Index first_row, Index end_row)
    : pool_(pool),
      first_row_(first_row),
      rows_(end_row - first_row),
      shift_(std::min<unsigned>(16, std::bit_width(static_cast<std::uint64_t>(rows_ / 256)))),
      strips_(ceil_div(rows_, Index{1} << shift_)),
      strips_per_shelf_(std::max<Index>(strips_ / 16 + 1, 4 * pool.workers())),
      shelves_(ceil_div(strips_, strips_per_shelf_)) {}

template <Scalar T>
void SparseAssembly<T>::add(std::span<const Batch> batches) {
  const std::size_t first = dealt_.size();
  dealt_.resize(first + batches.size());
  pool_.for_each("deal", std::ssize(batches), [&](Index k) { dealt_[first + k] = deal(batches[k]); });
  dealt_.erase(std::remove_if(dealt_.begin() + first, dealt_.end(), [](const auto& d) { return d.empty(); }),
               dealt_.end());
}

template <Scalar T>
typename SparseAssembly<T>::Item* SparseAssembly<T>::claim(Shelf& shelf, Index count) {
  constexpr Index largest = (Index{8} << 20U) / sizeof(Item);
  const std::lock_guard lock(shelves_mutex_);
  if (shelf.empty() || shelf.back().size() + count > shelf.back().capacity()) {
    const Index room = std::max(count, shelf.empty() ? largest / 32 : largest);
    shelf.emplace_back().reserve(room);
  }
  shelf.back().resize(shelf.back().size() + count);
  return shelf.back().data() + shelf.back().size() - count;
}

template <Scalar T>
std::vector<std::span<typename SparseAssembly<T>::Item>> SparseAssembly<T>::deal(const Batch& batch) {
  if (batch.empty()) return {};
  const unsigned shift = shift_;
  const Index first_row = first_row_;
  std::vector<Index> counts(strips_);
  for (const Entry& entry : batch) ++counts[(entry.row - first_row) >> shift];
  std::vector<std::span<Item>> places(strips_);
  std::vector<Item*> next(strips_);
  for (Index first = 0; first < strips_; first += strips_per_shelf_) {
    const Index end = std::min(strips_, first + strips_per_shelf_);
    const Index count = std::accumulate(counts.begin() + first, counts.begin() + end, Index{0});
    Item* room = count > 0 ? claim(shelves_[first / strips_per_shelf_], count) : nullptr;
    for (Index strip = first; strip < end; room += counts[strip++])
      places[strip] = std::span(next[strip] = room, counts[strip]);
  }
  for (const Entry& entry : batch) {
    const auto row = static_cast<std::uint64_t>(entry.row - first_row);
    __builtin_prefetch(next[row >> shift] + 8, 1);
    *next[row >> shift]++ = {row & ((1U << shift) - 1), static_cast<std::uint64_t>(entry.col),
                             scalar_cast<T>(entry.value)};
  }
  return places;
}

template <Scalar T>
Index SparseAssembly<T>::compress(Index strip, Index start, Csr<T>& csr) const {
  std::vector<std::span<Item>> pieces;
  pieces.reserve(dealt_.size());
  for (const auto& places : dealt_) pieces.push_back(places[strip]);
  const auto for_each_item = [&](auto visit) {
    for (std::size_t k = 0; k < pieces.size(); ++k) {
      // Each piece is too short for the hardware's prefetcher.
      const std::span<Item> later = pieces[std::min(k + 3, pieces.size() - 1)];
      for (std::size_t at = 0; at < std::min<std::size_t>(later.size(), 128); at += 64 / sizeof(Item))
        __builtin_prefetch(&later[at]);
      std::for_each(pieces[k].begin(), pieces[k].end(), visit);
    }
  };
  const Index top = strip << shift_;
  const Index rows = std::min(Index{1} << shift_, rows_ - top);
  Index* columns = csr.columns.data();
  T* values = csr.values.data();
  std::vector<Index> ends(rows);
  for_each_item([&](const Item& item) { ++ends[item.row_in_strip]; });
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), start);
  for_each_item([&](const Item& item) {
    const Index place = ends[item.row_in_strip]++;
    columns[place] = static_cast<Index>(item.col);
    values[place] = item.value;
  });

  Index kept = start;
  for (Index row = 0, k = start; row < rows; ++row) {
    const Index row_start = csr.starts[top + row] = kept;
    sort_row(columns + k, values + k, ends[row] - k);
    for (; k < ends[row]; ++k) {
      if (kept > row_start && columns[kept - 1] == columns[k]) {
        values[kept - 1] += values[k];
      } else {
        columns[kept] = columns[k];
        values[kept++] = values[k];
      }
    }
  }
  return kept - start;
}

template <Scalar T>
Csr<T> SparseAssembly<T>::finish() {
  std::vector<Index> starts(strips_ + 1);
  for (const auto& places : dealt_) {
    for (Index strip = 0; strip < strips_; ++strip) starts[strip + 1] += std::ssize(places[strip]);
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Csr<T> csr{first_row_, Buffer<Index>(rows_ + 1), Buffer<Index>(starts.back()), Buffer<T>(starts.back())};
  std::vector<Index> kept(strips_);
  for (Index first = 0; first < strips_; first += strips_per_shelf_) {
    pool_.for_each("compress", std::min(strips_per_shelf_, strips_ - first),
                   [&](Index k) { kept[first + k] = compress(first + k, starts[first + k], csr); });
    shelves_[first / strips_per_shelf_].clear();
  }

  // Duplicates leave a gap after their strip.
  Index end = 0;
  for (Index strip = 0; strip < strips_; end += kept[strip++]) {
    const Index gap = starts[strip] - end;
    if (gap == 0) continue;
    std::copy_n(csr.columns.data() + starts[strip], kept[strip], csr.columns.data() + end);
    std::copy_n(csr.values.data() + starts[strip], kept[strip], csr.values.data() + end);
    for (Index row = strip << shift_; row < std::min((strip + 1) << shift_, rows_); ++row) csr.starts[row] -= gap;
  }
  csr.starts.back() = end;
  csr.columns.resize(end);
  csr.values.resize(end);
  return csr;
}

#define INSTANTIATE(T) template class SparseAssembly<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
