#include "data/sparse/sliced_rows.hpp"

#include <algorithm>
#include <climits>

#include "config/message.hpp"

namespace startile::detail {

template <class T>
SlicePacker<T>::SlicePacker(Index rows, Index cols, Index entries) : cols_(cols) {
  packed_.slices.reserve(rows / rows_per_slice + 2);
  packed_.slices.push_back({});
  packed_.values.reserve(2 * entries + rows_per_slice);
  packed_.words.reserve(3 * entries + rows_per_slice);
}

template <class T>
template <class Word>
std::pair<Word*, T*> SlicePacker<T>::append(SliceKind kind, int steps, int base, int words) {
  const Index step = packed_.slices.back().step;
  const Index word = packed_.slices.back().word;
  const Index end = word + Index{words} * Index{sizeof(Word) / 2};
  if (std::max((step + steps) * rows_per_slice, end) > INT_MAX)
    refuse("a block has too many entries; choose a smaller tile");
  packed_.slices.back().base = base;
  packed_.slices.back().kind = kind;
  packed_.slices.push_back({static_cast<std::uint32_t>(step + steps), static_cast<std::uint32_t>(end)});
  packed_.words.resize(end);
  packed_.values.resize((step + steps) * rows_per_slice);
  return {reinterpret_cast<Word*>(packed_.words.data() + word), packed_.values.data() + step * rows_per_slice};
}

template <class T>
bool SlicePacker<T>::pack_diagonals(int longest) {
  constexpr int most_searched = 400;
  if (rows_ < rows_per_slice || longest > most_searched) return false;
  // Most slices of a stencil have the same diagonals in all rows.
  bool is_regular = starts_[rows_per_slice] == longest * rows_per_slice;
  for (int r = 1; r < rows_per_slice && is_regular; ++r) {
    int differences = 0;
    for (int k = 0; k < longest; ++k) differences |= (columns_[r * longest + k] - r) ^ columns_[k];
    is_regular = differences == 0;
  }
  if (is_regular) {
    const auto [words, values] = append<int>(SliceKind::diagonals, longest, 0, longest);
    for (int k = 0; k < longest; ++k) {
      words[k] = columns_[k];
      for (int r = 0; r < rows_per_slice; ++r) values[k * rows_per_slice + r] = values_[r * longest + k];
    }
    return true;
  }

  // Otherwise they are collected in a hash table. A try that fails soon shows, and the next slices are spared it.
  if (--slices_to_next_try_ > 0) return false;
  const int most = longest + longest / 2;
  const auto slice = static_cast<std::uint32_t>(packed_.slices.size());
  diagonals_.resize(most);
  staged_.assign(most * rows_per_slice, T(0));
  int steps = 0;
  for (int r = 0; r < rows_per_slice; ++r) {
    for (int k = starts_[r], end = starts_[r + 1]; k < end; ++k) {
      const int first = columns_[k] - r;
      std::size_t at = static_cast<std::uint32_t>(first) * 0x9e3779b1U >> 21U;
      while (table_[at].slice == slice && table_[at].first != first) at = (at + 1) % table_.size();
      if (table_[at].slice != slice) {
        if (steps == most || first < 0 || first + rows_per_slice > cols_) {
          slices_to_next_try_ = failures_ = std::min(failures_ + 1, 64);
          return false;
        }
        table_[at] = {slice, first, steps};
        diagonals_[steps++] = first;
      }
      staged_[table_[at].step * rows_per_slice + r] = values_[k];
    }
  }
  failures_ = 0;
  const auto [words, values] = append<int>(SliceKind::diagonals, steps, 0, steps);
  std::copy_n(diagonals_.data(), steps, words);
  std::copy_n(staged_.data(), steps * rows_per_slice, values);
  return true;
}

template <class T>
template <class Word>
void SlicePacker<T>::pack_gathered(SliceKind kind, int steps, int base) {
  const auto [words, values] = append<Word>(kind, steps, base, steps * rows_per_slice);
  std::fill_n(words, steps * rows_per_slice, 0);
  std::fill_n(values, steps * rows_per_slice, T(0));
  for (int r = 0; r < rows_; ++r) {
    Index at = r;
    for (int k = starts_[r], end = starts_[r + 1]; k < end; ++k, at += rows_per_slice) {
      words[at] = static_cast<Word>(columns_[k] - base);
      values[at] = values_[k];
    }
  }
}

template <class T>
void SlicePacker<T>::pack_slice() {
  int longest = 0;
  for (int r = 0; r < rows_; ++r) longest = std::max(longest, starts_[r + 1] - starts_[r]);
  if (!pack_diagonals(longest)) {
    int least = longest > 0 ? INT_MAX : 0;
    int most = 0;
    for (int k = 0; k < starts_[rows_]; ++k) least = std::min(least, columns_[k]), most = std::max(most, columns_[k]);
    most - least <= UINT16_MAX ? pack_gathered<std::uint16_t>(SliceKind::narrow, longest, least)
                               : pack_gathered<int>(SliceKind::wide, longest, least);
  }
  rows_ = 0;
}

template <class T>
SlicedRows<T> SlicePacker<T>::finish() && {
  if (rows_ > 0) pack_slice();
  return std::move(packed_);
}

#define INSTANTIATE(T) template class SlicePacker<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
