#include "codelets/normal_product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/normal_product.cpp"
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

/// Rows of A go in groups. One loop multiplies a group by x as it comes from memory, and adds the group before, which
/// is in the cache, to t. Where a group is short of rows, the last one stands in with a factor of zero.
template <class T>
void normal_product(const NormalArguments& arguments, In<T> panel, In<T> x, In<T> b, Out<T> t, Out<Terms> terms) {
  using R = Real<T>;
  constexpr int group = HWY_TARGET <= HWY_AVX3 || !is_complex<T> ? 4 : 2;
  const int length = panel.rows * parts<T>;
  const Index ahead = std::max<Index>(Index{group} * panel.ld * parts<T>, 2048 / sizeof(R));
  const bool from_memory = Index{length} * panel.cols * sizeof(R) > (1U << 19U);
  const R* in = reals(x);
  R* out = reals(t);
  std::fill_n(out, length, R(0));

  std::array<const R*, group> old_rows;
  std::array<Multiplier<T>, group> factors;
  old_rows.fill(reals(panel));
  for (Multiplier<T>& factor : factors) factor = Multiplier<T>::by(0);
  double squares = 0;
  for (int first = 0; first < panel.cols + group; first += group) {
    std::array<const R*, group> rows;
    std::array<Vec<R>, group> straight;
    std::array<Vec<R>, group> crossed;
    for (int k = 0; k < group; ++k) {
      rows[k] = reinterpret_cast<const R*>(&panel(0, std::min(first + k, panel.cols - 1)));
      straight[k] = crossed[k] = splat(R(0));
    }
    const auto pass = [&](auto prefetches) HWY_ATTR {
      for_each_vector<R>(length, [&](int i, auto memory) HWY_ATTR {
        const Vec<R> element = memory.load(in + i);
        Vec<R> sum = memory.load(out + i);
#pragma GCC unroll 4
        for (int k = 0; k < group; ++k) {
          if constexpr (decltype(prefetches)::value) __builtin_prefetch(rows[k] + ahead + i, 0, 2);
          const Vec<R> value = memory.load(rows[k] + i);
          straight[k] = hn::MulAdd(value, element, straight[k]);
          if constexpr (is_complex<T>) crossed[k] = hn::MulAdd(value, swap_parts<R>(element), crossed[k]);
          sum = factors[k].multiply_add(memory.load(old_rows[k] + i), sum);
        }
        memory.store(sum, out + i);
      });
    };
    from_memory ? pass(std::true_type()) : pass(std::false_type());
#pragma GCC unroll 4
    for (int k = 0; k < group; ++k) {
      const T product =
          from_parts<T>(sum_lanes<R>(straight[k]), sum_lanes<R>(hn::Mul(crossed[k], alternate<R>(1, -1))));
      const T u = first + k < panel.cols ? misfit_entry(b.data, arguments.b_factor, first + k, product) : T(0);
      squares += real_product(u, u);
      factors[k] = Multiplier<T>::by(u);
    }
    old_rows = rows;
  }
  if (terms) *terms = {{squares}};
}

[[maybe_unused]] Kernels<NormalProduct> normal_product_simd() { return STARTILE_KERNELS(normal_product); }

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {

template <class T>
void normal_product_reference(const NormalArguments& arguments, In<T> panel, In<T> x, In<T> b, Out<T> t,
                              Out<Terms> terms) {
  std::fill_n(t.data, t.rows, T(0));
  double squares = 0;
  for (int k = 0; k < panel.cols; ++k) {
    T u = 0;
    for (int i = 0; i < panel.rows; ++i) u += conjugate(panel(i, k)) * x[i];
    u = misfit_entry(b.data, arguments.b_factor, k, u);
    squares += real_product(u, u);
    for (int i = 0; i < panel.rows; ++i) t[i] += panel(i, k) * u;
  }
  if (terms) *terms = {{squares}};
}

STARTILE_IMPLEMENT_SIMD(normal_product);
STARTILE_IMPLEMENT(normal_product, reference, cpu, STARTILE_KERNELS(normal_product_reference));

}  // namespace
}  // namespace startile::detail
#endif
