#include "codelets/dense/symv.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/dense/symv.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

/// Columns in flight: as many streams from memory as the vector registers can hold factors and sums for.
template <class T>
constexpr int panel_width = (HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 8 : 4) / parts<T>;

/// y += A x and y_mirror += Aᴴ x_mirror, for `rows` rows of `Width` columns of A.
template <int Width, class T>
void panel(int rows, const T* a, Index ld, const T* x, const T* x_mirror, T* y, T* y_mirror) {
  using R = Real<T>;
  std::array<Multiplier<T>, Width> factors;
  std::array<Vec<R>, Width> straight;
  std::array<Vec<R>, Width> crossed;
  for (int c = 0; c < Width; ++c) {
    factors[c] = Multiplier<T>::by(x[c]);
    straight[c] = crossed[c] = splat(R(0));
  }
  const auto* entries = reinterpret_cast<const R*>(a);
  const int length = rows * parts<T>;
  for_each_vector<R>(length, [&](int i, auto memory) HWY_ATTR {
    // The hardware's prefetcher stops at each page and each column's end; this one runs on into the next panel.
    constexpr int distance = 512 / sizeof(R);
    const Index ahead = i + distance + (i + distance < length ? 0 : Width * ld * parts<T> - length);
    const Vec<R> other = memory.load(reinterpret_cast<const R*>(x_mirror) + i);
    Vec<R> sum = memory.load(reinterpret_cast<R*>(y) + i);
#pragma GCC unroll 8
    for (int c = 0; c < Width; ++c) {
      const R* column = entries + c * ld * parts<T>;
      hwy::Prefetch(column + ahead);
      const Vec<R> value = memory.load(column + i);
      sum = factors[c].multiply_add(value, sum);
      straight[c] = hn::MulAdd(value, other, straight[c]);
      if constexpr (is_complex<T>) crossed[c] = hn::MulAdd(value, swap_parts<R>(other), crossed[c]);
    }
    memory.store(sum, reinterpret_cast<R*>(y) + i);
  });
  for (int c = 0; c < Width; ++c) {
    y_mirror[c] += from_parts<T>(sum_lanes<R>(straight[c]), sum_lanes<R>(hn::Mul(crossed[c], alternate<R>(1, -1))));
  }
}

/// Calls work(width, j) for the panels that cover `cols` columns; the width is a compile-time constant.
template <class T, class Work>
HWY_INLINE void for_each_panel(int cols, Work work) {
  int j = 0;
  for (; j + panel_width<T> <= cols; j += panel_width<T>) work(std::integral_constant<int, panel_width<T>>(), j);
  for (; j < cols; ++j) work(std::integral_constant<int, 1>(), j);
}

template <class T>
void symv_pair(const NoArguments& /*none*/, In<T> a, In<T> x, In<T> x_mirror, Out<T> y, Out<T> y_mirror) {
  std::fill_n(y.data, y.rows, T(0));
  std::fill_n(y_mirror.data, y_mirror.rows, T(0));
  for_each_panel<T>(a.cols, [&](auto width, int j) HWY_ATTR {
    panel<width()>(a.rows, &a(0, j), a.ld, &x[j], x_mirror.data, y.data, &y_mirror[j]);
  });
}

template <class T>
void symv(const NoArguments& /*none*/, In<T> a, In<T> x, Out<T> y) {
  std::fill_n(y.data, y.rows, T(0));
  for_each_panel<T>(a.cols, [&](auto width, int j) HWY_ATTR {
    const int below = j + width();
    for (int c = j; c < below; ++c) {
      y[c] += real_part(a(c, c)) * x[c];
      for (int r = c + 1; r < below; ++r) {
        y[r] += a(r, c) * x[c];
        y[c] += conjugate(a(r, c)) * x[r];
      }
    }
    panel<width()>(a.rows - below, &a(0, j) + below, a.ld, &x[j], x.data + below, y.data + below, &y[j]);
  });
}

[[maybe_unused]] Kernels<Symv> symv_simd() { return STARTILE_KERNELS(symv); }
[[maybe_unused]] Kernels<SymvPair> symv_pair_simd() { return STARTILE_KERNELS(symv_pair); }

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {

template <class T>
void symv_reference(const NoArguments& /*none*/, In<T> a, In<T> x, Out<T> y) {
  for (int i = 0; i < a.rows; ++i) {
    y[i] = real_part(a(i, i)) * x[i];
    for (int j = 0; j < i; ++j) y[i] += a(i, j) * x[j];
    for (int j = i + 1; j < a.cols; ++j) y[i] += conjugate(a(j, i)) * x[j];
  }
}

template <class T>
void symv_pair_reference(const NoArguments& /*none*/, In<T> a, In<T> x, In<T> x_mirror, Out<T> y, Out<T> y_mirror) {
  std::fill_n(y.data, y.rows, T(0));
  for (int j = 0; j < a.cols; ++j) {
    y_mirror[j] = 0;
    for (int i = 0; i < a.rows; ++i) {
      y[i] += a(i, j) * x[j];
      y_mirror[j] += conjugate(a(i, j)) * x_mirror[i];
    }
  }
}

STARTILE_IMPLEMENT_SIMD(symv);
STARTILE_IMPLEMENT_SIMD(symv_pair);
STARTILE_IMPLEMENT(symv, reference, cpu, STARTILE_KERNELS(symv_reference));
STARTILE_IMPLEMENT(symv_pair, reference, cpu, STARTILE_KERNELS(symv_pair_reference));

}  // namespace
}  // namespace startile::detail
#endif
