#include "data/sparse_formats.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <vector>

#include "data/sparse_blocks.hpp"

namespace startile::detail {
namespace {

struct Pattern {
  /// For each row, its entries left of the diagonal.
  std::vector<int> lengths;
  /// Those that occur, ascending from 0.
  std::vector<int> offsets{};
  Index entries = 0;
};

template <class T>
Pattern pattern_of(const RowBlock<T>& block) {
  Pattern pattern{std::vector<int>(block.rows())};
  std::vector<std::uint16_t> occurs(block.rows());  // not bytes, which could alias anything
  for (int row = 0; row < block.rows(); ++row) {
    int length = 0;
    block.for_each_lower(row, [&](int col, T /*value*/) {
      occurs[row - col] = 1;
      length += col < row ? 1 : 0;
    });
    pattern.lengths[row] = length;
    pattern.entries += length + 1;
  }
  for (int offset = 0; offset < block.rows(); ++offset) {
    if (offset == 0 || occurs[offset] != 0) pattern.offsets.push_back(offset);
  }
  return pattern;
}

template <class T>
HalfBlock<T> pack_diagonals(const RowBlock<T>& block, const Pattern& pattern) {
  HalfBlock<T> packed;
  Diagonals& diagonals = packed.diagonals;
  diagonals.count = static_cast<int>(pattern.offsets.size());
  std::copy(pattern.offsets.begin(), pattern.offsets.end(), diagonals.offsets);
  // An odd number of cache lines, so that the diagonals do not evict one another.
  constexpr int line = 64 / sizeof(T);
  diagonals.stride = (ceil_div(block.rows(), line) | 1) * line;
  packed.values.resize(Index{diagonals.stride} * diagonals.count);
  const int* offsets = pattern.offsets.data();
  const Index stride = diagonals.stride;
  for (int row = 0; row < block.rows(); ++row) {
    T* values = &packed.values[row];
    int k = diagonals.count - 1;
    block.for_each_lower(row, [&](int col, T value) {
      while (offsets[k] > row - col) values[k-- * stride] = 0;
      values[k-- * stride] = col == row ? T(real_part(value)) : value;
    });
    while (k >= 0) values[k-- * stride] = 0;
  }
  return packed;
}

/// The rows in the order of the slices, and last the final one again until its slice is full.
std::vector<int> rows_by_length(const std::vector<int>& lengths) {
  const auto rows = static_cast<int>(lengths.size());
  std::vector<int> order(rows);
  std::vector<int> places;
  for (int top = 0; top < rows; top += Slices::window) {
    const int bottom = std::min(rows, top + Slices::window);
    places.assign(*std::max_element(lengths.begin() + top, lengths.begin() + bottom) + 1, 0);
    for (int row = top; row < bottom; ++row) ++places[lengths[row]];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), top);
    for (int row = top; row < bottom; ++row) order[places[lengths[row]]++] = row;
  }
  order.resize(ceil_div(rows, Slices::height) * Slices::height, order.back());
  return order;
}

template <class Offset, class T>
HalfBlock<T> pack_slices(const RowBlock<T>& block, const Pattern& pattern) {
  constexpr int height = Slices::height;
  constexpr int words = sizeof(Offset) / sizeof(std::uint16_t);
  const std::vector<int> order = rows_by_length(pattern.lengths);
  HalfBlock<T> packed{.slices = {words > 1}, .starts = {0}};
  for (std::size_t last = height - 1; last < order.size(); last += height) {
    packed.starts.push_back(packed.starts.back() + height * (1 + pattern.lengths[order[last]]));
  }
  packed.values.resize(packed.starts.back());
  packed.offsets.resize(Index{words} * packed.starts.back());
  const auto set = [&](Index place, Offset offset, T value) {
    std::memcpy(&packed.offsets[words * place], &offset, sizeof offset);
    packed.values[place] = value;
  };
  for (int k = 0; k < std::ssize(order); ++k) {
    const int row = order[k];
    const Index first = packed.starts[k / height] + k % height;
    Index place = first + height;
    set(first, row % Slices::window, 0);
    if (k < block.rows()) {
      block.for_each_lower(row, [&](int col, T value) {
        if (col == row) packed.values[first] = real_part(value);
        if (col < row) set(std::exchange(place, place + height), row - col, value);
      });
    }
    for (; place < packed.starts[k / height + 1]; place += height) set(place, 0, 0);
  }
  return packed;
}

}  // namespace

template <Scalar T>
HalfBlock<T> pack_lower(const RowBlock<T>& block) {
  const Pattern pattern = pattern_of(block);
  const bool wide = pattern.offsets.back() > UINT16_MAX;
  const double as_diagonals = static_cast<double>(pattern.offsets.size()) * block.rows() * sizeof(T);
  const double as_slices = static_cast<double>(pattern.entries) * (sizeof(T) + (wide ? 4 : 2));
  // Diagonals need no gathering, which is worth some bytes.
  if (pattern.offsets.size() <= Diagonals::capacity && as_diagonals <= 1.2 * as_slices)
    return pack_diagonals(block, pattern);
  return wide ? pack_slices<std::uint32_t>(block, pattern) : pack_slices<std::uint16_t>(block, pattern);
}

#define INSTANTIATE(T) template HalfBlock<T> pack_lower(const RowBlock<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
