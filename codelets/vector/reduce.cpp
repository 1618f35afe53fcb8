#include "codelets/vector/reduce.hpp"

namespace startile::detail {
namespace {

template <class>
void reduce_reference(const NoArguments& /*none*/, Many<Totals> totals, Many<Terms> terms, Out<Totals> result) {
  for (int k = 0; k < sums_per_reduction; ++k) reduce_one(k, totals, terms, *result);
}

// A few hundred integer additions: there is nothing to tune.
STARTILE_IMPLEMENT(reduce, reference, cpu, STARTILE_KERNELS(reduce_reference));

}  // namespace
}  // namespace startile::detail
