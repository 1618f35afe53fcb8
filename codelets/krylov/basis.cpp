#include "codelets/krylov/basis.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/krylov/basis.cpp"
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

/// The rows go by in chunks, in which the columns take turns a few at a time, while the other vectors stay in the
/// second-level cache. A last group that is short repeats its last column, which costs no memory traffic.
template <class T>
constexpr int chunk_rows = 65536 / sizeof(T);
constexpr int group = 4;

template <class T>
std::array<const Real<T>*, group> group_from(Block<const T> basis, int top, int first, int count) {
  std::array<const Real<T>*, group> columns{};
  for (int k = 0; k < group; ++k)
    columns[k] = reinterpret_cast<const Real<T>*>(&basis(top, std::min(first + k, count - 1)));
  return columns;
}

template <class T>
void basis_dots(const BasisArguments& arguments, In<T> basis, In<T> w, Out<Terms> terms) {
  using R = Real<T>;
  const int count = arguments.count;
  for (int j = 0; j < terms.cols; ++j) terms(0, j) = {};
  for (int top = 0; top < w.rows; top += chunk_rows<T>) {
    const int length = std::min(chunk_rows<T>, w.rows - top) * parts<T>;
    const R* own_w = reals(w) + top * parts<T>;
    const R* own_v = reinterpret_cast<const R*>(&basis(top, count - 1));
    for (int first = 0; first < count; first += group) {
      const auto columns = group_from(basis, top, first, count);
      std::array<std::array<Vec<R>, 2 * parts<T>>, group> sums;
      for (auto& of_column : sums) of_column.fill(splat(R(0)));
      ProductSum<R> ww;
      for_each_vector<R>(length, [&](int i, auto memory) HWY_ATTR {
        std::array<Vec<R>, 2 * parts<T>> right;
        right[0] = memory.load(own_w + i);
        right[parts<T>] = memory.load(own_v + i);
        for (int p = 1; is_complex<T> && p < 2 * parts<T>; p += 2)
          right[p] = hn::Mul(swap_parts<R>(right[p - 1]), alternate<R>(1, -1));
        ww.add(right[0], right[0]);
#pragma GCC unroll 4
        for (int k = 0; k < group; ++k) {
          const Vec<R> u = memory.load(columns[k] + i);
          for (int p = 0; p < 2 * parts<T>; ++p) sums[k][p] = hn::MulAdd(u, right[p], sums[k][p]);
        }
      });
      if (first == 0) nth_term(terms, 0) += ww.total();
      for (int k = 0; k < group && first + k < count; ++k) {
        for (int p = 0; p < 2 * parts<T>; ++p)
          nth_term(terms, first_basis_term<T>(first + k) + p) += sum_lanes<R>(sums[k][p]);
      }
    }
  }
}

/// It starts from the last chunk, which basis_dots has left in the cache.
template <class T>
void basis_update(const BasisArguments& arguments, In<Coefficient> c, In<T> w, In<T> weights, InOut<T> basis, Out<T> z,
                  Out<Terms> terms) {
  using R = Real<T>;
  const int count = arguments.count;
  const Vec<R> zero = splat(R(0));
  const auto factor = [&](int k) HWY_ATTR { return Multiplier<T>::by(k <= count ? scalar_cast<T>(c[k]) : T(0)); };
  ProductSum<R> vv;
  for (int top = (basis.rows - 1) / chunk_rows<T> * chunk_rows<T>; top >= 0; top -= chunk_rows<T>) {
    const int length = std::min(chunk_rows<T>, basis.rows - top) * parts<T>;
    const int start = top * parts<T>;
    R* v = reinterpret_cast<R*>(&basis(top, count));
    const Multiplier<T> of_w = factor(0);
    for_each_vector<R>(length, [&](int i, auto memory) HWY_ATTR {
      memory.store(w ? of_w.multiply_add(memory.load(reals(w) + start + i), zero) : zero, v + i);
    });
    for (int first = 0; first < count; first += group) {
      const auto columns = group_from<T>({basis.data, basis.rows, basis.cols, basis.ld}, top, first, count);
      const std::array factors{factor(first + 1), factor(first + 2), factor(first + 3), factor(first + 4)};
      for_each_vector<R>(length, [&](int i, auto memory) HWY_ATTR {
        Vec<R> sum = memory.load(v + i);
        for (int k = 0; k < group; ++k) sum = factors[k].multiply_add(memory.load(columns[k] + i), sum);
        memory.store(sum, v + i);
      });
    }
    for_each_vector<R>(length, [&](int i, auto memory) HWY_ATTR {
      Vec<R> entry = memory.load(v + i);
      vv.add(entry, entry);
      if (weights) entry = multiply_add<T, false>(memory.load(reals(weights) + start + i), entry, zero);
      if (z) memory.store(entry, reals(z) + start + i);
    });
  }
  if (terms) *terms = {{vv.total()}};
}

[[maybe_unused]] Kernels<BasisDots> basis_dots_simd() { return STARTILE_KERNELS(basis_dots); }
[[maybe_unused]] Kernels<BasisUpdate> basis_update_simd() { return STARTILE_KERNELS(basis_update); }

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {

template <class T>
void basis_dots_reference(const BasisArguments& arguments, In<T> basis, In<T> w, Out<Terms> terms) {
  for (int j = 0; j < terms.cols; ++j) terms(0, j) = {};
  for (int i = 0; i < w.rows; ++i) nth_term(terms, 0) += real_product(w[i], w[i]);
  for (int k = 0; k < arguments.count; ++k) {
    std::array<double, 2 * parts<T>> sums{};
    for (int i = 0; i < w.rows; ++i) add_basis_products(basis(i, k), w[i], basis(i, arguments.count - 1), sums.data());
    for (int p = 0; p < 2 * parts<T>; ++p) nth_term(terms, first_basis_term<T>(k) + p) = sums[p];
  }
}

template <class T>
void basis_update_reference(const BasisArguments& arguments, In<Coefficient> c, In<T> w, In<T> weights, InOut<T> basis,
                            Out<T> z, Out<Terms> terms) {
  double squares = 0;
  for (int i = 0; i < basis.rows; ++i)
    squares += basis_update_entry(arguments.count, c.data, w.data, weights.data, basis, z.data, i);
  if (terms) *terms = {{squares}};
}

STARTILE_IMPLEMENT_SIMD(basis_dots);
STARTILE_IMPLEMENT_SIMD(basis_update);
STARTILE_IMPLEMENT(basis_dots, reference, cpu, STARTILE_KERNELS(basis_dots_reference));
STARTILE_IMPLEMENT(basis_update, reference, cpu, STARTILE_KERNELS(basis_update_reference));

}  // namespace
}  // namespace startile::detail
#endif
