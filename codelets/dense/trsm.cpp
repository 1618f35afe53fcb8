#include "codelets/blas.hpp"
#include "codelets/dense/cholesky.hpp"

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
void narrow_panel(const Substitution& /*panel*/, In<T> l, InOut<T> b) {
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
void solve_by_halves(Substitution form, Block<const T> l, Block<T> b) {  // NOLINT(misc-no-recursion)
  const bool panel = form == Substitution::panel;
  if (l.rows <= leaf_order && panel) return std::get<Trsm<T>*>(narrow_panels())(form, {l}, {b});
  if (l.rows <= leaf_order) {
    const T one = 1;
    for_type<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm)(
        CblasColMajor, CblasLeft, CblasLower, form == Substitution::forward ? CblasNoTrans : CblasConjTrans,
        CblasNonUnit, b.rows, b.cols, for_cblas(one), l.data, l.ld, b.data, b.ld);
    return;
  }
  const int half = first_half(l.rows);
  const int rest = l.rows - half;
  const Block<const T> below = part_of(l, half, 0, rest, half);
  const Block<T> first = panel ? part_of(b, 0, 0, b.rows, half) : part_of(b, 0, 0, half, b.cols);
  const Block<T> second = panel ? part_of(b, 0, half, b.rows, rest) : part_of(b, half, 0, rest, b.cols);
  if (form == Substitution::backward) {
    solve_by_halves(form, part_of(l, half, half, rest, rest), second);
    blas_gemm<T>({-1, 1, Op::adjoint, Op::none}, below, to_read(second), first);
  }
  solve_by_halves(form, part_of(l, 0, 0, half, half), first);
  if (form == Substitution::backward) return;
  panel ? blas_gemm<T>({-1, 1, Op::none, Op::adjoint}, to_read(first), below, second)
        : blas_gemm<T>({-1, 1, Op::none, Op::none}, below, to_read(first), second);
  solve_by_halves(form, part_of(l, half, half, rest, rest), second);
}

template <class T>
void trsm_recursive(const Substitution& form, In<T> l, InOut<T> b) {
  const BlasTurn turn;
  solve_by_halves<T>(form, l, b);
}

template <class T>
void trsm_reference(const Substitution& form, In<T> l, InOut<T> b) {
  const bool panel = form == Substitution::panel;
  const int n = l.rows;
  for (int line = 0; line < (panel ? b.rows : b.cols); ++line) {
    const auto x = [&](int k) -> T& { return panel ? b(line, k) : b(k, line); };
    for (int step = 0; step < n; ++step) {
      if (form == Substitution::backward) {
        const int k = n - 1 - step;
        for (int i = k + 1; i < n; ++i) x(k) -= times(conjugate(l(i, k)), x(i));
        x(k) /= conjugate(l(k, k));
      } else {
        x(step) /= panel ? conjugate(l(step, step)) : l(step, step);
        for (int i = step + 1; i < n; ++i) x(i) -= times(panel ? conjugate(l(i, step)) : l(i, step), x(step));
      }
    }
  }
}

STARTILE_IMPLEMENT(trsm, recursive, cpu, STARTILE_KERNELS(trsm_recursive));
STARTILE_IMPLEMENT(trsm, reference, cpu, STARTILE_KERNELS(trsm_reference));

}  // namespace

template <Scalar T>
void solve_panel(Block<const T> l, Block<T> b) {
  solve_by_halves(Substitution::panel, l, b);
}

#define INSTANTIATE(T) template void solve_panel(Block<const T>, Block<T>);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
#endif
