#include "data/sparse/sparse_formats.hpp"

#include <algorithm>

#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "data/sparse/sparse_blocks.hpp"

namespace startile::detail {
namespace {

/// Diagonals and patches are both groups of places in a slice, each with a key.
template <class T>
struct Diagonals {
  static constexpr HalfFormat format = HalfFormat::diagonals;
  static constexpr int height = diagonal_height<T>;
  static constexpr int size = height;
  static int key(int row, int col) { return row - col; }
  static int offset(int key) { return key; }
  static int place(int row, int /*col*/) { return row % height; }
  static T on_diagonal(T value) { return real_part(value); }
};

template <class T>
struct Patches {
  static constexpr HalfFormat format = HalfFormat::patches;
  static constexpr int height = patch_edge;
  static constexpr int size = height * height;
  static int key(int /*row*/, int col) { return static_cast<unsigned>(col) / height; }
  static int offset(int key) { return key * height; }
  static int place(int row, int col) { return row % height * height + static_cast<unsigned>(col) % height; }
  static T on_diagonal(T value) { return real_part(value) / 2; }
};

/// The starts that the block would have in these groups; none if they would take more than `most_bytes`.
template <class Groups, class T>
Buffer<std::uint32_t> count_groups(const RowBlock<T>& block, double most_bytes) {
  const double most = most_bytes / (Groups::size * sizeof(T) + sizeof(std::uint32_t));
  Buffer<std::uint32_t> starts{0};
  std::vector<int> last_seen(block.rows(), -1);  // for each key, the top of a slice
  for (int top = 0; top < block.rows(); top += Groups::height) {
    std::uint32_t count = starts.back() + 1;
    last_seen[Groups::key(top, top)] = top;
    for (int row = top; row < std::min(top + Groups::height, block.rows()); ++row) {
      block.for_each_lower(row, [&](int col, T /*value*/) {
        count += std::exchange(last_seen[Groups::key(row, col)], top) != top ? 1 : 0;
      });
    }
    if (count > most) return {};
    starts.push_back(count);
  }
  return starts;
}

template <class Offset, class T>
void set_offset(HalfBlock<T>& packed, Index k, Offset offset) {
  std::memcpy(&packed.offsets[k * (sizeof offset / 2)], &offset, sizeof offset);
}

template <class Groups, class T>
HalfBlock<T> pack_groups(const RowBlock<T>& block, Buffer<std::uint32_t> starts) {
  const Index count = starts.back();
  HalfBlock<T> packed{Groups::format, std::move(starts), Buffer<std::uint16_t>(2 * count),
                      Buffer<T>(Groups::size * count)};
  std::vector<int> groups(block.rows(), -1);  // for each key, its latest group
  std::vector<int> keys;
  for (int top = 0; top < block.rows(); top += Groups::height) {
    const int bottom = std::min(top + Groups::height, block.rows());
    const auto first = static_cast<int>(packed.starts[top / Groups::height]);
    const auto end = static_cast<int>(packed.starts[top / Groups::height + 1]);
    const auto find = [&](int key) {
      if (std::exchange(groups[key], first) < first) keys.push_back(key);
    };
    keys.clear();
    find(Groups::key(top, top));
    for (int row = top; row < bottom && std::ssize(keys) < end - first; ++row) {
      block.for_each_lower(row, [&](int col, T /*value*/) { find(Groups::key(row, col)); });
    }
    std::sort(keys.rbegin(), keys.rend());
    for (int k = first; k < end; ++k) {
      set_offset<std::uint32_t>(packed, k, Groups::offset(keys[k - first]));
      groups[keys[k - first]] = k;
    }
    T* values = packed.values.data();
    std::fill(values + Index{first} * Groups::size, values + Index{end} * Groups::size, T(0));
    for (int row = top; row < bottom; ++row) {
      block.for_each_lower(row, [&](int col, T value) {
        values[Index{groups[Groups::key(row, col)]} * Groups::size + Groups::place(row, col)] =
            col == row ? Groups::on_diagonal(value) : value;
      });
    }
  }
  return packed;
}

/// The rows in the order of the slices, and last the final one again until its slice is full.
std::vector<int> rows_by_length(const std::vector<int>& lengths) {
  const auto rows = static_cast<int>(lengths.size());
  std::vector<int> order(rows);
  std::vector<int> places;
  for (int top = 0; top < rows; top += sorting_window) {
    const int bottom = std::min(rows, top + sorting_window);
    places.assign(*std::max_element(lengths.begin() + top, lengths.begin() + bottom) + 1, 0);
    for (int row = top; row < bottom; ++row) ++places[lengths[row]];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), top);
    for (int row = top; row < bottom; ++row) order[places[lengths[row]]++] = row;
  }
  order.resize(ceil_div(rows, slice_height) * slice_height, order.back());
  return order;
}

template <class Offset, class T>
HalfBlock<T> pack_slices(const RowBlock<T>& block, const std::vector<int>& lengths) {
  constexpr int height = slice_height;
  constexpr int words = sizeof(Offset) / 2;
  const std::vector<int> order = rows_by_length(lengths);
  HalfBlock<T> packed{words > 1 ? HalfFormat::wide_slices : HalfFormat::slices};
  for (std::size_t last = height - 1; last < order.size(); last += height) {
    packed.starts.push_back(packed.starts.back() + height * (1 + lengths[order[last]]));
  }
  packed.values.resize(packed.starts.back());
  packed.offsets.resize(Index{words} * packed.starts.back());
  for (int k = 0; k < std::ssize(order); ++k) {
    const int row = order[k];
    const Index first = packed.starts[k / height] + k % height;
    const auto steps = static_cast<int>(packed.starts[k / height + 1] - packed.starts[k / height]) / height - 1;
    // Neighbouring rows often share their columns. Each starts at another step, so as not to wait for the others' sums.
    int step = steps * (k % height) / height;

    const auto append = [&](int offset, T value) {
      set_offset<Offset>(packed, first + Index{height} * (step + 1), offset);
      packed.values[first + Index{height} * (step + 1)] = value;
      step = step + 1 < steps ? step + 1 : 0;
    };
    set_offset<Offset>(packed, first, row % sorting_window);
    packed.values[first] = 0;
    if (k < block.rows()) {
      block.for_each_lower(row, [&](int col, T value) {
        if (col == row) packed.values[first] = real_part(value);
        if (col < row) append(row - col, value);
      });
    }
    for (int filled = k < block.rows() ? lengths[row] : 0; filled < steps; ++filled) append(0, 0);
  }
  return packed;
}

}  // namespace

template <Scalar T>
HalfBlock<T> pack_lower(const RowBlock<T>& block) {
  std::vector<int> lengths(block.rows());
  double entries = block.rows();
  int widest = 0;
  for (int row = 0; row < block.rows(); ++row) {
    const std::span<const Index> columns = block.left_of_diagonal(row);
    entries += lengths[row] = static_cast<int>(columns.size());
    if (!columns.empty()) widest = std::max(widest, static_cast<int>(block.top() + row - columns.front()));
  }
  const bool wide = widest > UINT16_MAX;
  const double as_slices = entries * (sizeof(T) + (wide ? 4 : 2));
  // Groups need no gathering, which is worth some bytes, and more of them when they come from the cache.
  constexpr double in_cache = 4 << 20;
  const double most_bytes = as_slices * (as_slices < in_cache ? 1.7 : 1.25);
  if (auto starts = count_groups<Diagonals<T>>(block, most_bytes); !starts.empty()) {
    return pack_groups<Diagonals<T>>(block, std::move(starts));
  }
  if (auto starts = count_groups<Patches<T>>(block, most_bytes); !starts.empty()) {
    return pack_groups<Patches<T>>(block, std::move(starts));
  }
  return wide ? pack_slices<std::uint32_t>(block, lengths) : pack_slices<std::uint16_t>(block, lengths);
}

#define INSTANTIATE(T) template HalfBlock<T> pack_lower(const RowBlock<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
