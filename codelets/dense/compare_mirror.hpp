#pragma once

#include <cstdint>

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

inline constexpr std::uint64_t no_entry = ~std::uint64_t{0};

/// The first entries of a tile, as row + column · rows, that do not match their mirrors.
struct Mismatch {
  std::uint64_t any = no_entry;
  /// By more than rounding, or because one of the two is not finite.
  std::uint64_t serious = no_entry;
};

/// Compares a(i, j) with conj(mirror(j, i)). The scales are the square roots of the diagonal's magnitudes.
template <class T>
using CompareMirror = void(const NoArguments&, In<T> a, In<T> mirror, In<Real<T>> row_scales, In<Real<T>> col_scales,
                           Out<Mismatch> mismatch);
STARTILE_CODELET(compare_mirror, CompareMirror)

/// An entry of Q D Qᴴ, say, carries rounding errors in proportion to √(aᵢᵢ aⱼⱼ), however small it is itself.
/// The tolerance has room for an inverse, and for values that once were in single precision or text. That is safe
/// because solvers refine their answers against A as it was given.
template <class T>
STARTILE_HOST_DEVICE bool differs_seriously(T value, T mirror, Real<T> scale) {
  constexpr auto tolerance = static_cast<Real<T>>(sizeof(Real<T>) == sizeof(float) ? 3e-4 : 1e-5);
  const T difference = value - conjugate(mirror);
  return !is_finite(difference) || magnitude(difference) > tolerance * scale + tolerance * magnitude(value);
}

template <class T>
STARTILE_HOST_DEVICE void compare_entry(Block<const T> a, Block<const T> mirror, const Real<T>* row_scales,
                                        const Real<T>* col_scales, int i, int j, Mismatch& mismatch) {
  if (a(i, j) - conjugate(mirror(j, i)) == T(0)) return;
  const auto position = static_cast<std::uint64_t>(i + Index{j} * a.rows);
  if (position < mismatch.any) mismatch.any = position;
  if (position < mismatch.serious && differs_seriously(a(i, j), mirror(j, i), row_scales[i] * col_scales[j])) {
    mismatch.serious = position;
  }
}

}  // namespace startile::detail
