#include "codelets/vector/copy.hpp"

#include <algorithm>

namespace startile::detail {
namespace {

template <class T>
void copy_reference(const CopyArguments& part, In<T> from, InOut<T> to) {
  std::copy_n(&from(part.from_row, part.from_col), part.count, &to(part.to_row, part.to_col));
}

STARTILE_IMPLEMENT(copy, reference, cpu, STARTILE_KERNELS(copy_reference));

}  // namespace
}  // namespace startile::detail
