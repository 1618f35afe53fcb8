// How a kernel's parameter becomes an operand of a task, and a parameter again on the worker.
#pragma once

#include <type_traits>

#include "startile/codelets/kernel.hpp"
#include "startile/config/access.hpp"
#include "startile/data/matrix.hpp"

namespace startile::detail {

struct TaskOperand {
  TileId tile;
  Access access = Access::read;
};

template <class Parameter>
struct Binding;

template <template <class> class Mode, class T>
struct Binding<Mode<T>> {
  static constexpr Access access = std::is_same_v<Mode<T>, In<T>>    ? Access::read
                                   : std::is_same_v<Mode<T>, Out<T>> ? Access::write
                                                                     : Access::update;
  using Element = T;
  using Ref = TileRef<std::conditional_t<access == Access::read, const T, T>>;

  /// Takes the next of the task's tiles, or with a `count` of 0 none.
  static Mode<T> rebuild(int count, const Block<char>*& tiles) {
    if (count == 0) return {};
    const Block<char>& memory = *tiles++;
    return {{reinterpret_cast<T*>(memory.data), memory.rows, memory.cols, memory.ld}};
  }
};

}  // namespace startile::detail
