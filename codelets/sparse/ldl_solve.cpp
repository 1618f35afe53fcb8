#include "codelets/sparse/ldl_solve.hpp"

namespace startile::detail {
namespace {

/// `row_at` gives the rows in any order that has each after those it depends on.
template <class Offset, class T, class RowAt>
void solve_in_order(const RowsView<Offset, T>& l, const Real<T>* inverses, const T* r, Out<T> z, RowAt row_at) {
  for (int place = 0; place < z.rows; ++place) {
    const int row = row_at(place);
    T sum = r[row];
    for (Index k = l.starts[row]; k < l.starts[row + 1]; ++k) sum -= times(l.values[k], z[l.column(row, k)]);
    z[row] = sum;
  }
  for (int row = 0; row < z.rows; ++row) z[row] *= inverses[row];
  for (int place = z.rows - 1; place > 0; --place) {
    const int row = row_at(place);
    const T solved = z[row];
    for (Index k = Index{l.starts[row + 1]} - 1; k >= l.starts[row]; --k)
      z[l.column(row, k)] += times(conjugate(l.values[k]), -solved);
  }
}

/// In the order of the rows, L streams through the cache.
template <class T>
void ldl_solve_streamed(const RowsFormat& format, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values,
                        In<Real<T>> inverses, In<int> /*order*/, In<int> /*level_ends*/, In<T> r, Out<T> z) {
  visit_rows(format, starts, offsets, values,
             [&](const auto& l) { solve_in_order(l, inverses.data, r.data, z, [](int place) { return place; }); });
}

/// Level by level, as a GPU does.
template <class T>
void ldl_solve_reference(const RowsFormat& format, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<T> values,
                         In<Real<T>> inverses, In<int> order, In<int> /*level_ends*/, In<T> r, Out<T> z) {
  visit_rows(format, starts, offsets, values, [&](const auto& l) {
    solve_in_order(l, inverses.data, r.data, z, [&](int place) { return order[place]; });
  });
}

STARTILE_IMPLEMENT(ldl_solve, streamed, cpu, STARTILE_KERNELS(ldl_solve_streamed));
STARTILE_IMPLEMENT(ldl_solve, reference, cpu, STARTILE_KERNELS(ldl_solve_reference));

}  // namespace
}  // namespace startile::detail
