#include "codelets/dense/gemm.hpp"
#include "codelets/dense/triangular_blas.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/dense/trsm.cpp"
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

/// b = b L⁻ᴴ for `Count` vectors of rows. The rows are independent, and each has its sum in a register.
template <int Count, class T, class Memory>
HWY_INLINE void solve_rows(Block<const T> l, Real<T>* b, Index ld, Memory memory) {
  using R = Real<T>;
  for (int j = 0; j < l.rows; ++j) {
    std::array<Vec<R>, Count> sums;
    for (int v = 0; v < Count; ++v) sums[v] = memory.load(b + j * ld + v * lanes<R>);
    for (int k = 0; k < j; ++k) {
      const auto factor = Multiplier<T>::by(-conjugate(l(j, k)));
#pragma GCC unroll 8
      for (int v = 0; v < Count; ++v) sums[v] = factor.multiply_add(memory.load(b + k * ld + v * lanes<R>), sums[v]);
    }
    const auto inverse = Multiplier<T>::by(T(1) / conjugate(l(j, j)));
    for (int v = 0; v < Count; ++v) memory.store(inverse.multiply_add(sums[v], splat(R(0))), b + j * ld + v * lanes<R>);
  }
}

template <class T>
void narrow_panel(const TrsmArguments& /*form*/, In<T> l, InOut<T> b) {
  using R = Real<T>;
  constexpr int count = 8;
  const Block<R> rows = block_cast<R>(b);
  int top = 0;
  for (; top + count * lanes<R> <= rows.rows; top += count * lanes<R>)
    solve_rows<count, T>(l, &rows[top], rows.ld, Whole{});
  for_each_vector<R>(rows.rows - top,
                     [&](int i, auto memory) HWY_ATTR { solve_rows<1, T>(l, &rows[top + i], rows.ld, memory); });
}

[[maybe_unused]] Kernels<Trsm> narrow_panel_simd() { return STARTILE_KERNELS(narrow_panel); }

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {

HWY_EXPORT(narrow_panel_simd);

const Kernels<Trsm>& narrow_panels() {
  static const Kernels<Trsm> kernels = HWY_DYNAMIC_DISPATCH(narrow_panel_simd)();
  return kernels;
}

/// OpenBLAS's trsm runs well below its gemm, so the triangle is halved until it is this small.
constexpr int leaf_order = 48;

int first_half(int order) { return ceil_div(order / 2, leaf_order) * leaf_order; }

template <class T>
void solve_leaf(const TrsmArguments& form, Block<const T> a, Block<T> b) {
  const auto& [side, triangle, op, diagonal] = form;
  if (side == Side::right && triangle == Triangle::lower && op == Op::adjoint && diagonal == Diagonal::stored)
    return std::get<Trsm<T>*>(narrow_panels())(form, {part_of(a, 0, 0, b.cols, b.cols)}, {b});
  const CBLAS_DIAG unit = diagonal == Diagonal::unit ? CblasUnit : CblasNonUnit;
  if (side == Side::left && b.cols == 1) {
    const auto trsv = for_type<T>(cblas_strsv, cblas_dtrsv, cblas_ctrsv, cblas_ztrsv);
    return trsv(CblasColMajor, for_cblas(triangle), for_cblas(op), unit, b.rows, a.data, a.ld, b.data, 1);
  }
  const T one = 1;
  const auto trsm = for_type<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm);
  trsm(CblasColMajor, side == Side::left ? CblasLeft : CblasRight, for_cblas(triangle), for_cblas(op), unit, b.rows,
       b.cols, for_cblas(one), a.data, a.ld, b.data, b.ld);
}

template <class T>
void trsm_recursive(const TrsmArguments& form, In<T> a, InOut<T> b) {
  const BlasTurn turn;
  solve_triangle<T>(form, a, b);
}

/// On the right, each row of b meets the transposed triangle.
template <class T>
void trsm_reference(const TrsmArguments& form, In<T> a, InOut<T> b) {
  const bool left = form.side == Side::left;
  const int n = left ? b.rows : b.cols;
  const auto place = [&](int step) { return form.is_forward() ? step : n - 1 - step; };
  const auto entry = [&](int i, int j) { return left ? entry_of(a, form.op, i, j) : entry_of(a, form.op, j, i); };
  for (int line = 0; line < (left ? b.cols : b.rows); ++line) {
    const auto x = [&](int k) -> T& { return left ? b(k, line) : b(line, k); };
    for (int step = 0; step < n; ++step) {
      const int k = place(step);
      if (form.diagonal == Diagonal::stored) x(k) /= entry(k, k);
      for (int later = step + 1; later < n; ++later) x(place(later)) -= times(entry(place(later), k), x(k));
    }
  }
}

STARTILE_IMPLEMENT(trsm, recursive, cpu, STARTILE_KERNELS(trsm_recursive));
STARTILE_IMPLEMENT(trsm, reference, cpu, STARTILE_KERNELS(trsm_reference));

}  // namespace

template <Scalar T>
void solve_triangle(const TrsmArguments& form, Block<const T> a, Block<T> b) {  // NOLINT(misc-no-recursion)
  const bool left = form.side == Side::left;
  const int order = left ? b.rows : b.cols;
  if (order <= leaf_order || (left && b.cols == 1)) return solve_leaf(form, a, b);
  const int half = first_half(order);
  const int rest = order - half;
  const Block<const T> corner =
      form.triangle == Triangle::lower ? part_of(a, half, 0, rest, half) : part_of(a, 0, half, half, rest);
  std::pair first{a, left ? part_of(b, 0, 0, half, b.cols) : part_of(b, 0, 0, b.rows, half)};
  std::pair second{part_of(a, half, half, rest, rest),
                   left ? part_of(b, half, 0, rest, b.cols) : part_of(b, 0, half, b.rows, rest)};
  if (!form.is_forward()) std::swap(first, second);
  solve_triangle(form, first.first, first.second);
  left ? blas_gemm<T>({-1, 1, form.op, Op::none}, corner, to_read(first.second), second.second)
       : blas_gemm<T>({-1, 1, Op::none, form.op}, to_read(first.second), corner, second.second);
  solve_triangle(form, second.first, second.second);
}

#define INSTANTIATE(T) template void solve_triangle(const TrsmArguments&, Block<const T>, Block<T>);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
#endif
