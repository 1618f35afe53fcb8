#include "data/sparse_assembly.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace startile::detail {
namespace {

/// Keeps equal columns in their order.
template <class T>
void sort_row(Index* columns, T* values, Index count) {
  constexpr Index short_row = 48;
  if (count > short_row && !std::is_sorted(columns, columns + count)) {
    std::vector<std::pair<Index, T>> row(count);
    for (Index k = 0; k < count; ++k) row[k] = {columns[k], values[k]};
    std::stable_sort(row.begin(), row.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    for (Index k = 0; k < count; ++k) std::tie(columns[k], values[k]) = row[k];
  }
  for (Index k = 1; k < count; ++k) {
    const Index column = columns[k];
    const T value = values[k];
    Index place = k;
    for (; place > 0 && columns[place - 1] > column; --place) {
      columns[place] = columns[place - 1];
      values[place] = values[place - 1];
    }
    columns[place] = column;
    values[place] = value;
  }
}

}  // namespace

template <Scalar T>
SparseAssembly<T>::SparseAssembly(const Crew& crew, Index first_row, Index end_row)
    : crew_(crew),
      first_row_(first_row),
      rows_(end_row - first_row),
      shift_(std::min<unsigned>(16, std::bit_width(static_cast<std::uint64_t>(rows_ / 512)))),
      strips_(ceil_div(rows_, Index{1} << shift_)) {}

template <Scalar T>
void SparseAssembly<T>::add(std::span<const Buffer<Entry<T>>> batches) {
  std::size_t count = 0;
  for (const auto& batch : batches) count += batch.size();
  // Room for many rounds at a time, so that it comes in huge pages.
  if (stores_.empty() || stores_.back().capacity() - stores_.back().size() < count) {
    const std::size_t doubled = stores_.empty() ? 0 : 2 * stores_.back().size();
    stores_.emplace_back().reserve(std::max(count, std::min(doubled, 8 * count)));
  }
  Buffer<Item>& store = stores_.back();
  const std::size_t first = dealt_.size();
  for (const auto& batch : batches) {
    dealt_.push_back({store.data() + store.size()});
    store.resize(store.size() + batch.size());
  }
  crew_.for_each("deal", std::ssize(batches), [&](Index k) { deal(batches[k], dealt_[first + k]); });
  dealt_.erase(std::remove_if(dealt_.begin() + first, dealt_.end(), [](const Dealt& d) { return d.starts.empty(); }),
               dealt_.end());
}

template <Scalar T>
void SparseAssembly<T>::deal(const Buffer<Entry<T>>& batch, Dealt& dealt) const {
  if (batch.empty()) return;
  std::vector<Index>& starts = dealt.starts;
  starts.resize(strips_ + 2);
  const unsigned shift = shift_;
  const Index first_row = first_row_;
  for (const Entry<T>& entry : batch) ++starts[((entry.row - first_row) >> shift) + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (const Entry<T>& entry : batch) {
    const auto row = static_cast<std::uint64_t>(entry.row - first_row);
    dealt.items[starts[(row >> shift) + 1]++] = {row & ((1U << shift) - 1), static_cast<std::uint64_t>(entry.col),
                                                 entry.value};
  }
}

template <Scalar T>
Index SparseAssembly<T>::compress(Index strip, Index start, Csr<T>& csr) const {
  const auto for_each_item = [&](auto visit) {
    for (const Dealt& dealt : dealt_)
      std::for_each(dealt.items + dealt.starts[strip], dealt.items + dealt.starts[strip + 1], visit);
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
  for (const Dealt& dealt : dealt_) {
    for (Index strip = 0; strip <= strips_; ++strip) starts[strip] += dealt.starts[strip];
  }
  Csr<T> csr{first_row_, Buffer<Index>(rows_ + 1), Buffer<Index>(starts.back()), Buffer<T>(starts.back())};
  std::vector<Index> kept(strips_);
  crew_.for_each("compress", strips_, [&](Index strip) { kept[strip] = compress(strip, starts[strip], csr); });
  dealt_.clear();
  stores_.clear();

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
