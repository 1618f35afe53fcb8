#include "codelets/ldl_solve.hpp"

namespace startile::detail {
namespace {

/// In the order of the rows, L streams through the cache.
template <class T>
void ldl_solve_streamed(const NoArguments& /*none*/, In<int> starts, In<int> columns, In<T> values,
                        In<Real<T>> inverses, In<int> /*order*/, In<int> /*level_ends*/, In<T> r, Out<T> z) {
  const LdlRows<T> l{starts.data, columns.data, values.data};
  for (int row = 0; row < z.rows; ++row) l.forward(row, r.data, z.data);
  for (int row = 0; row < z.rows; ++row) z[row] *= inverses[row];
  for (int row = z.rows - 1; row > 0; --row) l.backward(row, z[row], [&](int i, T value) { z[i] += value; });
}

template <class T>
void ldl_solve_reference(const NoArguments& /*none*/, In<int> starts, In<int> columns, In<T> values,
                         In<Real<T>> inverses, In<int> order, In<int> level_ends, In<T> r, Out<T> z) {
  ldl_solve_by_levels<T>(
      {starts.data, columns.data, values.data}, inverses.data, order, level_ends, r.data, z.data, 0, 1,
      [&](int i, T value) { z[i] += value; }, [] {});
}

STARTILE_IMPLEMENT(ldl_solve, streamed, cpu, STARTILE_KERNELS(ldl_solve_streamed));
STARTILE_IMPLEMENT(ldl_solve, reference, cpu, STARTILE_KERNELS(ldl_solve_reference));

}  // namespace
}  // namespace startile::detail
