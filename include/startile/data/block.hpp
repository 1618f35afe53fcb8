#pragma once

#include "startile/config/scalar.hpp"

namespace startile {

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

}  // namespace startile
