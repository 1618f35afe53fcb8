#pragma once

#include "config/scalar.hpp"

namespace startile::detail {

/// The elements of one tile, column-major, in the memory of whichever device works on it.
template <class T>
struct Block {
  T* data = nullptr;
  int rows = 0;
  int cols = 0;
  int ld = 0;

  STARTILE_HOST_DEVICE T& operator()(Index i, Index j) const { return data[i + j * ld]; }
  STARTILE_HOST_DEVICE T& operator[](Index i) const { return data[i]; }
  STARTILE_HOST_DEVICE T& operator*() const { return *data; }
  STARTILE_HOST_DEVICE T* operator->() const { return data; }
  /// False for an optional operand that was left out.
  STARTILE_HOST_DEVICE explicit operator bool() const { return data != nullptr; }
};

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
