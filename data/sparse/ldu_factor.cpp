#include "data/sparse/ldu_factor.hpp"

#include <cmath>

#include "data/sparse/sparse_blocks.hpp"

namespace startile::detail {
namespace {

/// Rows that are being written, with each column by its distance from the diagonal.
template <class T>
struct OpenTriangle {
  OpenTriangle(int rows, Index most_entries) : starts(rows + 1), distances(most_entries), values(most_entries) {
    starts[0] = 0;
  }

  /// Reversing all entries turns the order of the rows, and the order within each.
  SolvableTriangle<T> finish(bool is_upper, bool with_levels) && {
    const auto rows = static_cast<int>(starts.size()) - 1;
    const std::uint32_t entries = starts.back();
    distances.resize(entries);
    values.resize(entries);
    if (is_upper) {
      std::ranges::reverse(distances);
      std::ranges::reverse(values);
      std::ranges::reverse(starts);
      for (std::uint32_t& start : starts) start = entries - start;
    }
    std::vector<int> levels(with_levels ? rows : 0);
    for (int place = 0; place < std::ssize(levels); ++place) {
      for (Index k = starts[place]; k < starts[place + 1]; ++k)
        levels[place] = std::max(levels[place], levels[place - std::abs(distances[k])] + 1);
    }
    SolvableTriangle<T> packed{{.starts = std::move(starts), .values = std::move(values)},
                               with_levels ? Levels::of(levels) : Levels()};
    packed.rows.set_offsets(distances);
    return packed;
  }

  Buffer<std::uint32_t> starts;
  Buffer<int> distances;
  Buffer<T> values;
};

/// for_each_entry(row, visit) calls visit(column, value) with ascending columns.
template <class T, class ForEachEntry>
LduFactor<T> factor_rows(int rows, Index most_entries, LduSettings settings, ForEachEntry for_each_entry) {
  using R = Real<T>;
  const auto safe = static_cast<R>(std::sqrt(epsilon<T>) / 16);
  OpenTriangle<T> l(rows, most_entries);
  OpenTriangle<T> u(rows, most_entries);
  Buffer<T> inverses(rows);
  // Row i, spread out. Fill lands on places that are set anew before they are read.
  Buffer<T> row(rows, T(0));
  for (int i = 0; i < rows; ++i) {
    std::uint32_t l_end = l.starts[i];
    std::uint32_t u_end = u.starts[i];
    R largest = 0;
    row[i] = 0;
    for_each_entry(i, [&](int j, T value) {
      row[j] = value;
      largest = std::max(largest, magnitude(value));
      if (j < i) l.distances[l_end++] = j - i;
      if (j > i) u.distances[u_end++] = j - i;
    });
    const R given = magnitude(row[i]);
    for (Index k = l.starts[i]; k < l_end; ++k) {
      const int j = i + l.distances[k];
      const T entry = row[j];
      l.values[k] = times(entry, inverses[j]);
      for (Index m = u.starts[j]; settings.eliminates && m < u.starts[j + 1]; ++m)
        row[j + u.distances[m]] -= times(entry, u.values[m]);
    }
    const bool is_safe =
        magnitude(row[i]) > std::max(safe * (given > 0 ? given : safe * largest), std::numeric_limits<R>::min());
    inverses[i] = T(1) / (is_safe ? row[i] : T(std::isnormal(largest) ? largest : 1));
    for (Index k = u.starts[i]; k < u_end; ++k) u.values[k] = times(row[i + u.distances[k]], inverses[i]);
    l.starts[i + 1] = l_end;
    u.starts[i + 1] = u_end;
  }
  return {std::move(l).finish(false, settings.with_levels), std::move(inverses),
          std::move(u).finish(true, settings.with_levels)};
}

}  // namespace

template <Scalar T>
LduFactor<T> ldu_factor(const RowBlock<T>& block, LduSettings settings) {
  return factor_rows<T>(block.rows(), block.entries(), settings,
                        [&](int row, auto visit) { block.for_each_inside(row, visit, block.rows() - 1); });
}

template <Scalar T>
LduFactor<T> ldu_factor(Block<const T> tile, LduSettings settings) {
  return factor_rows<T>(tile.rows, Index{tile.rows} * tile.rows / 2, settings, [&](int row, auto visit) {
    for (int col = 0; col < tile.cols; ++col) tile(row, col) != T(0) ? visit(col, tile(row, col)) : void();
  });
}

#define INSTANTIATE(T)                                               \
  template LduFactor<T> ldu_factor(const RowBlock<T>&, LduSettings); \
  template LduFactor<T> ldu_factor(Block<const T>, LduSettings);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
