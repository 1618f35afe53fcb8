#include "data/sparse/drift.hpp"

#include <mutex>

#include "data/sparse/node_matrix.hpp"

namespace startile::detail {

template <Scalar T>
Drift drift_between(const SparseRows<T>& before, const SparseRows<T>& after, double limit) {
  using W = Widened<T>;
  const Csr<T>& old = before.own;
  Drift all;
  std::mutex mutex;
  for_each_run(before.context->pool(), "drift", old.rows(), old.entries(), [&](Index first, Index end) {
    Drift own;
    // Values within rounding of zero say nothing. A change of sign or phase is out of any range.
    const auto compare = [&](W from, W to, double noise) {
      if (magnitude(from) <= noise && magnitude(to) <= noise) return;
      const W ratio = to / from;
      const bool is_factor = real_part(ratio) > 10 * std::abs(imaginary_part(ratio));
      own = {std::min(own.least, is_factor ? real_part(ratio) : 0),
             std::max(own.most, is_factor ? real_part(ratio) : HUGE_VAL)};
    };
    for (Index i = first; i < end && own.most <= limit * own.least; ++i) {
      const Index row = old.first_row + i;
      const double noise = 64 * epsilon<T> * std::max(magnitude(old.at(row, row)), magnitude(after.own.at(row, row)));
      W old_sum = 0;
      W new_sum = 0;
      for (Index k = old.starts[i]; k < old.starts[i + 1]; ++k) {
        old_sum += old.values[k];
        new_sum += after.own.values[k];
        compare(old.values[k], after.own.values[k], noise);
      }
      compare(old_sum, new_sum, noise);
    }
    const std::lock_guard lock(mutex);
    all = {std::min(all.least, own.least), std::max(all.most, own.most)};
  });
  return {before.context->world().min(all.least), before.context->world().max(all.most)};
}

#define INSTANTIATE(T) template Drift drift_between(const SparseRows<T>&, const SparseRows<T>&, double);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
