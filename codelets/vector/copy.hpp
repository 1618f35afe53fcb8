#pragma once

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

/// Which entries of a rectangle are copied, by its own diagonal.
enum class Part { all, upper, below_diagonal, none };

/// What the rectangle's other entries become.
enum class Rest { kept, zeros, identity };

struct CopyArguments {
  int rows;
  int from_row = 0;
  int from_col = 0;
  int to_row = 0;
  int to_col = 0;
  int cols = 1;
  Part part = Part::all;
  Rest rest = Rest::kept;
};

/// Copies a rectangle, to the bit. Outside that, `to` stays as it is. Only the entries of its part need be in `from`.
template <class T>
using Copy = void(const CopyArguments&, In<T> from, InOut<T> to);
STARTILE_CODELET(copy, Copy)

template <class T>
STARTILE_HOST_DEVICE void copy_entry(const CopyArguments& how, Block<const T> from, Block<T> to, int i, int j) {
  T& entry = to(how.to_row + i, how.to_col + j);
  if (how.part == Part::all || how.part == (i <= j ? Part::upper : Part::below_diagonal)) {
    entry = from(how.from_row + i, how.from_col + j);
  } else if (how.rest != Rest::kept) {
    entry = T(how.rest == Rest::identity && i == j ? 1 : 0);
  }
}

}  // namespace startile::detail
