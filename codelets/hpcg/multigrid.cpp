#include "codelets/hpcg/multigrid.hpp"

#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/hpcg/multigrid.cpp"
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

/// Asks for the entries of a row some way ahead. The processor's own prefetcher stops at each page, and is lost when
/// rows descend while their entries ascend.
template <int Lines, class Offset>
[[gnu::always_inline]] inline void prefetch_row(const RowsView<Offset>& a, int row, bool backward) {
  constexpr Index distance = 448;
  constexpr int line = 64;
  const Index k = a.starts[row] + (backward ? -distance : distance);
  // By address, since it may lie outside an array, and that may be empty.
  const auto fetch = [k](const auto* array, int lines) __attribute__((always_inline)) {
    const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(array) + k * sizeof *array;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    for (Index i = 0; i < lines; ++i) __builtin_prefetch(reinterpret_cast<const void*>(first + i * line));
  };
  fetch(a.values, Lines);
  fetch(a.offsets, ceil_div<int>(Lines * sizeof(Offset), sizeof(double)));
}

/// A loop over a row, which has both triangles. With one sum instead of four it would not keep up with memory.
struct PlainRow {
  template <class Offset>
  [[gnu::always_inline]] static double sum(const RowsView<Offset>& a, int row, int anchor, const double* x,
                                           bool backward) {
    prefetch_row<4>(a, row, backward);
    const auto term = [&](Index k) HWY_ATTR { return a.values[k] * x[a.column(anchor, k)]; };
    std::array<double, 4> sums{};
    Index k = a.starts[row];
    for (; k + 4 <= a.starts[row + 1]; k += 4) {
      for (int lane = 0; lane < 4; ++lane) sums[lane] += term(k + lane);
    }
    for (; k < a.starts[row + 1]; ++k) sums[0] += term(k);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
};

/// A row of one triangle is too short for a loop, so this takes its entries by fours in straight code. The last joins
/// the sum alone, since in a sweep it is the one that waits for the row before. Gather instructions are slower.
struct UnrolledRow {
  using Pair [[gnu::vector_size(16)]] = double;

  template <class Offset>
  [[gnu::always_inline]] static Pair four(const double* values, const Offset* offsets, const double* x) {
    std::array<Index, 4> at{offsets[0], offsets[1], offsets[2], offsets[3]};
    if constexpr (sizeof(Offset) == 2 && std::endian::native == std::endian::little) {
      std::uint64_t word = 0;  // one load for all
      std::memcpy(&word, offsets, sizeof word);
      for (unsigned k = 0; k < 4; ++k) at[k] = static_cast<Offset>(word >> (16 * k));
    }
    return Pair{values[0], values[1]} * Pair{x[at[0]], x[at[1]]} +
           Pair{values[2], values[3]} * Pair{x[at[2]], x[at[3]]};
  }

  template <class Offset>
  [[gnu::always_inline]] static double sum(const RowsView<Offset>& a, int row, int anchor, const double* x,
                                           bool backward) {
    prefetch_row<2>(a, row, backward);
    Index k = a.starts[row];
    const Index last = Index{a.starts[row + 1]} - 1;
    x += Index{anchor} + a.shift;
    Pair sums{};
    if (last - k >= 12) [[likely]] {
      sums = four(a.values + k, a.offsets + k, x) + four(a.values + k + 4, a.offsets + k + 4, x) +
             four(a.values + k + 8, a.offsets + k + 8, x);
      k += 12;
    }
    double sum = sums[0] + sums[1];
    if (k != last) [[unlikely]] {
      if (k > last) return 0;
      for (; k + 4 <= last; k += 4) sums += four(a.values + k, a.offsets + k, x);
      for (sum = sums[0] + sums[1]; k < last; ++k) sum += a.values[k] * x[a.offsets[k]];
    }
    return sum + a.values[last] * x[a.offsets[last]];
  }
};

template <class Row, Relaxation Kind, class Offset>
void sweep(RowsView<Offset> a, RelaxVectors vectors, int rows, bool backward) {
  const int step = backward ? -1 : 1;
  for (int row = backward ? rows - 1 : 0, end = backward ? -1 : rows; row != end; row += step) {
    vectors.finish(Kind, row, Row::sum(a, row, row, vectors.x, backward));
  }
}

template <class Row>
void relax(const RelaxArguments& arguments, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<double> values,
           In<double> diagonal, In<double> b, InOut<double> t, InOut<double> x) {
  visit_rows(arguments.format, starts, offsets, values, [&]<class Offset>(RowsView<Offset> a) HWY_ATTR {
    using enum Relaxation;
    constexpr std::array sweeps{sweep<Row, plain, Offset>, sweep<Row, first, Offset>, sweep<Row, again, Offset>,
                                sweep<Row, back, Offset>, sweep<Row, back_and_keep, Offset>};
    sweeps.at(static_cast<std::size_t>(arguments.relaxation))(a, {diagonal.data, b.data, t.data, x.data}, x.rows,
                                                              arguments.backward);
  });
}

template <class Row>
void rows_product(const RowsFormat& format, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<double> values,
                  In<int> anchors, In<double> diagonal, In<double> t, In<double> b, In<double> x, Out<double> y) {
  const ProductVectors vectors{anchors.data, diagonal.data, t.data, b.data, x.data, y.data};
  visit_rows(format, starts, offsets, values, [vectors, rows = y.rows](auto a) HWY_ATTR {
    for (int row = 0; row < rows; ++row) {
      vectors.finish(row, a.starts != nullptr ? Row::sum(a, row, vectors.anchor(row), vectors.x, false) : 0);
    }
  });
}

[[maybe_unused]] void prolong_reference(const RowsFormat& format, In<std::uint32_t> starts, In<std::uint16_t> offsets,
                                        In<double> values, In<int> anchors, In<double> coarse, InOut<double> t,
                                        InOut<double> x) {
  visit_rows(format, starts, offsets, values, [&](auto a) {
    for (int row = 0; row < coarse.rows; ++row) {
      if (starts) prefetch_row<2>(a, row, false);
      prolong_point(a, row, anchors[row], coarse[row], x.data, [&](Index column, double term) { t[column] += term; });
    }
  });
}

[[maybe_unused]] Kernels<Relax> relax_simd() { return {nullptr, relax<UnrolledRow>, nullptr, nullptr}; }
[[maybe_unused]] Kernels<RowsProduct> rows_product_simd() {
  return {nullptr, rows_product<UnrolledRow>, nullptr, nullptr};
}

#if HWY_ONCE  // the pass for the instructions that every CPU has
STARTILE_IMPLEMENT(relax, reference, cpu, {nullptr, relax<PlainRow>, nullptr, nullptr});
STARTILE_IMPLEMENT(rows_product, reference, cpu, {nullptr, rows_product<PlainRow>, nullptr, nullptr});
STARTILE_IMPLEMENT(prolong, reference, cpu, {nullptr, prolong_reference, nullptr, nullptr});
#endif

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {

STARTILE_IMPLEMENT_SIMD(relax);
STARTILE_IMPLEMENT_SIMD(rows_product);

}  // namespace
}  // namespace startile::detail
#endif
