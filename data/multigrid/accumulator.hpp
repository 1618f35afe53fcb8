// Sums of sparse rows, whose entries are small dense matrices.
#pragma once

#include <bit>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>
#include <utility>
#include <vector>

#include "config/scalar.hpp"

namespace startile::detail {

/// A size that the compiler knows, unless N is 0.
template <int N>
struct Extent {
  int given = N;

  constexpr operator int() const { return N > 0 ? N : given; }  // NOLINT(*-explicit-*)
};

template <int M, int N>
constexpr Extent<M * N> operator*(Extent<M> a, Extent<N> b) {
  return {a.given * b.given};
}

/// Calls visit(b, k) with the unknowns of a fine node and of a coarse one, as Extents. Those of scalar problems and
/// of elastic bodies get loops of their own.
template <class W, class Visit>
void visit_extents(int b, int k, Visit visit) {
  if (b == 1 && k == 1) return visit(Extent<1>(), Extent<1>());
  if constexpr (!is_complex<W>) {
    if (b == 2 && k == 3) return visit(Extent<2>(), Extent<3>());
    if (b == 3 && k == 3) return visit(Extent<3>(), Extent<3>());
    if (b == 3 && k == 6) return visit(Extent<3>(), Extent<6>());
    if (b == 6 && k == 6) return visit(Extent<6>(), Extent<6>());
  }
  visit(Extent<0>{b}, Extent<0>{k});
}

/// z += Xᴴ Y for X of depth × rows and Y of depth × cols, or with `Plain`, z += X Y. All are stored row by row.
template <bool Plain = false, class W, class Rows, class Depth, class Cols>
[[gnu::always_inline]] inline void add_product(Rows rows, Depth depth, Cols cols, const W* __restrict x,
                                               const W* __restrict y, W* __restrict z) {
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < cols; ++j) {
      W sum = z[i * cols + j];
      for (int d = 0; d < depth; ++d)
        sum += times(Plain ? x[i * depth + d] : conjugate(x[d * rows + i]), y[d * cols + j]);
      z[i * cols + j] = sum;
    }
  }
}

/// Quicker than a comparison, which must look for NaN.
template <class W>
bool is_all_zero_bits(W x) {
  return (std::bit_cast<std::uint64_t>(real_part(x)) | std::bit_cast<std::uint64_t>(imaginary_part(x))) == 0;
}

/// Zeros. Of a long array, only the pages that are touched take memory.
template <class Value>
auto lazy_zeros(Index count) {
  constexpr auto release = [](Value* memory) { std::free(memory); };
  std::unique_ptr<Value, decltype(release)> zeros(static_cast<Value*>(std::calloc(count + 1, sizeof(Value))));
  if (!zeros) throw std::bad_alloc();
  return zeros;
}

/// Gustavson's accumulator for one row at a time, in columns that have so many places. Its entries keep the order in
/// which they were first touched.
template <class W, class Size>
class RowSum {
 public:
  RowSum(Index places, Size size) : size_(size), slots_(lazy_zeros<int>(places)) {}

  /// For each k below `count`, calls add(k, entry at place(k)). An entry starts as zeros.
  template <class Place, class Add>
  void add(int count, Place place, Add add) {
    for (int k = 0; k < count; ++k) {
      int& slot = slots_.get()[place(k)];
      if (slot == 0) {
        places_.push_back(place(k));
        slot = static_cast<int>(places_.size());
        if (std::ssize(values_) < Index{slot} * size_) values_.resize(Index{2} * slot * size_);
      }
      add(k, &values_[Index{slot - 1} * size_]);
    }
  }

  /// Makes this the row's first entry.
  void begin_with(Index place) {
    add(
        1, [=](int /*k*/) { return place; }, [](int /*k*/, W* /*entry*/) {});
  }

  /// Of the entries so far.
  [[nodiscard]] std::span<const Index> places() const { return places_; }

  /// Calls take(place, entry) for each of those, and starts the next row.
  template <class Take>
  void drain(Take take) {
    for (std::size_t k = 0; k < places_.size(); ++k) {
      slots_.get()[places_[k]] = 0;
      take(places_[k], &values_[k * size_]);
    }
    std::fill_n(values_.data(), places_.size() * size_, W(0));
    places_.clear();
  }

 private:
  Size size_;
  decltype(lazy_zeros<int>(0)) slots_;  // for each place its slot, from 1, or 0 if it has none
  std::vector<Index> places_;
  std::vector<W> values_;
};

/// Single values lie at their places. Whether one is new cannot be predicted, so that takes no branch: a zero counts
/// as new. An entry that was zero for a while is therefore listed again, and is zero when it is drained the second
/// time.
template <class W>
class RowSum<W, Extent<1>> {
 public:
  RowSum(Index places, Extent<1> /*size*/) : values_(lazy_zeros<W>(places)) {}

  template <class Place, class Add>
  [[gnu::always_inline]] void add(int count, Place place, Add add) {
    if (limit_ - next_ <= count) [[unlikely]]
      grow(count);
    Index* next = next_;
    W* const values = values_.get();
    for (int k = 0; k < count; ++k) {
      const Index at = *next = place(k);
      W value = values[at];
      next += is_all_zero_bits(value) ? 1 : 0;
      add(k, &value);
      values[at] = value;
    }
    next_ = next;
  }

  void begin_with(Index place) {
    add(
        1, [=](int /*k*/) { return place; }, [](int /*k*/, W* /*entry*/) {});
  }

  [[nodiscard]] std::span<const Index> places() const { return {places_.data(), next_}; }

  template <class Take>
  [[gnu::always_inline]] void drain(Take take) {
    W* const values = values_.get();
    for (const Index place : places()) {
      const W value = std::exchange(values[place], W(0));
      take(place, &value);
    }
    next_ = places_.data();
  }

 private:
  [[gnu::noinline]] void grow(int more) {
    const Index count = next_ - places_.data();
    places_.resize(2 * (count + more + 1));
    next_ = places_.data() + count;
    limit_ = places_.data() + places_.size();
  }

  decltype(lazy_zeros<W>(0)) values_;
  std::vector<Index> places_;
  Index* next_ = nullptr;
  Index* limit_ = nullptr;
};

}  // namespace startile::detail
