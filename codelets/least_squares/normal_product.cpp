#include "codelets/least_squares/normal_product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/least_squares/normal_product.cpp"
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

/// Rows of A go in groups. One loop multiplies a group by x as it comes from memory, and adds the group before, which
/// is in the cache, to t.
template <class T>
class NormalPass {
  using R = Real<T>;

 public:
  NormalPass(const NormalArguments& arguments, In<T> panel, In<T> x, In<T> b, Out<T> t)
      : b_factor_(arguments.b_factor), panel_(panel), x_(reals(x)), b_(b.data), t_(reals(t)) {}

  /// Takes as many whole groups as there are from row `first` on, and returns the row after them.
  template <int Group, bool FromMemory>
  int take_groups(int first) {
    if (first + Group > panel_.cols) return first;
    std::array<Multiplier<T>, Group> factors;
    step<Group, FromMemory, true, false>(first, factors);
    for (first += Group; first + Group <= panel_.cols; first += Group)
      step<Group, FromMemory, true, true>(first, factors);
    step<Group, false, false, true>(first, factors);
    return first;
  }

  double squares = 0;

 private:
  template <int Group, bool FromMemory, bool Multiplies, bool Adds>
  HWY_INLINE void step(int first, std::array<Multiplier<T>, Group>& factors) {
    const Index ld = Index{panel_.ld} * parts<T>;
    const Index ahead = std::max<Index>(Group * ld, 2048 / sizeof(R));
    const R* rows = reals(panel_) + first * ld;
    const R* x = x_;
    R* t = t_;
    std::array<Vec<R>, Group> straight;
    std::array<Vec<R>, Group> crossed;
    for (int k = 0; k < Group; ++k) straight[k] = crossed[k] = splat(R(0));
    for_each_vector<R>(
        panel_.rows * parts<T>, [&](int i, auto memory) __attribute__((always_inline)) HWY_ATTR {
          const Vec<R> element = memory.load(x + i);
          Vec<R> sum = memory.load(t + i);
          const R* row = rows + i;
#pragma GCC unroll 8
          for (int k = 0; k < Group; ++k, row += ld) {
            asm("" : "+r"(row));  // or the compiler keeps a pointer for each row, and runs out of registers
            if constexpr (FromMemory) __builtin_prefetch(row + ahead, 0, 2);
            if constexpr (Multiplies) {
              const Vec<R> value = memory.load(row);
              straight[k] = hn::MulAdd(value, element, straight[k]);
              if constexpr (is_complex<T>) crossed[k] = hn::MulAdd(value, swap_parts<R>(element), crossed[k]);
            }
            if constexpr (Adds) sum = factors[k].multiply_add(memory.load(row - Group * ld), sum);
          }
          if constexpr (Adds) memory.store(sum, t + i);
        });
    if constexpr (Multiplies) {
#pragma GCC unroll 8
      for (int k = 0; k < Group; ++k) {
        const T product =
            from_parts<T>(sum_lanes<R>(straight[k]), sum_lanes<R>(hn::Mul(crossed[k], alternate<R>(1, -1))));
        const T u = misfit_entry(b_, b_factor_, first + k, product);
        squares += real_product(u, u);
        factors[k] = Multiplier<T>::by(u);
      }
    }
  }

  double b_factor_;
  In<T> panel_;
  const R* x_;
  const T* b_;
  R* t_;
};

template <class T>
void normal_product(const NormalArguments& arguments, In<T> panel, In<T> x, In<T> b, Out<T> t, Out<Terms> terms) {
  constexpr int group = (HWY_TARGET <= HWY_AVX3 ? 8 : 4) / parts<T>;
  const bool from_memory = Index{panel.rows} * panel.cols * sizeof(T) > (1U << 19U);
  std::fill_n(t.data, t.rows, T(0));
  NormalPass<T> pass(arguments, panel, x, b, t);
  const int rest =
      from_memory ? pass.template take_groups<std::min(group, 4), true>(0) : pass.template take_groups<group, false>(0);
  pass.template take_groups<1, false>(rest);
  if (terms) *terms = {{pass.squares}};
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
