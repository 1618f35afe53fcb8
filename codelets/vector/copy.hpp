#pragma once

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

struct CopyArguments {
  int count;
  int from_row;
  int from_col;
  int to_row;
  int to_col;
};

/// Copies part of a column. The rest of `to` stays as it is.
template <class T>
using Copy = void(const CopyArguments&, In<T> from, InOut<T> to);
STARTILE_CODELET(copy, Copy)

}  // namespace startile::detail
