#include "codelets/vector/copy.hpp"

#include <algorithm>

namespace startile::detail {
namespace {

template <class T>
void copy_reference(const CopyArguments& how, In<T> from, InOut<T> to) {
  for (int j = 0; j < how.cols; ++j) {
    if (how.part == Part::all) {
      std::copy_n(&from(how.from_row, how.from_col + j), how.rows, &to(how.to_row, how.to_col + j));
    } else {
      for (int i = 0; i < how.rows; ++i) copy_entry<T>(how, from, to, i, j);
    }
  }
}

STARTILE_IMPLEMENT(copy, reference, cpu, STARTILE_KERNELS(copy_reference));

}  // namespace
}  // namespace startile::detail
