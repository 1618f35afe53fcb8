#pragma once

#include "config/scalar.hpp"
#include "startile/data/block.hpp"

namespace startile::detail {

/// The same memory as elements of type U: complex numbers as twice as many rows of reals, for one.
template <class U, class T>
STARTILE_HOST_DEVICE Block<U> block_cast(Block<T> block) {
  constexpr int factor = sizeof(T) / sizeof(U);  // NOLINT(bugprone-sizeof-expression): they may be one type
  return {reinterpret_cast<U*>(block.data), block.rows * factor, block.cols, block.ld * factor};
}

/// The entries as reals: two for each complex one.
template <class T>
STARTILE_HOST_DEVICE auto* reals(Block<T> block) {
  using R = Real<std::remove_const_t<T>>;
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const R, R>*>(block.data);
}

}  // namespace startile::detail
