#include "codelets/sparse/substitute.hpp"

namespace startile::detail {
namespace {

/// Each row waits for the one before it. So that one's result stays in a register, and its entry comes last.
template <int Step, class Offset, class T>
void substitute_rows(const RowsView<Offset, T> t, const T* factors, const T* r, T* z, int rows) {
  T previous = 0;
  Index k = 0;
  for (int place = 0, row = Step > 0 ? 0 : rows - 1; place < rows; ++place, row += Step) {
    const Index end = t.starts[place + 1];
    const bool follows = k < end && t.offsets[end - 1] + t.shift == -Step;
    T sum = right_side_entry(factors, r, z, row);
    for (; k < end - (follows ? 1 : 0); ++k) sum -= times(t.values[k], z[t.column(row, k)]);
    if (follows) sum -= times(t.values[k++], previous);
    z[row] = previous = sum;
  }
}

template <class T>
void substitute_streamed(const SubstituteArguments& arguments, In<std::uint32_t> starts, In<std::uint16_t> offsets,
                         In<T> values, In<int> /*order*/, In<int> /*level_ends*/, In<T> factors, In<T> r, InOut<T> z) {
  visit_rows(arguments.format, starts, offsets, values, [&](const auto& t) {
    arguments.is_upper ? substitute_rows<-1>(t, factors.data, r.data, z.data, z.rows)
                       : substitute_rows<1>(t, factors.data, r.data, z.data, z.rows);
  });
}

/// Level by level if it has them, as a GPU does.
template <class T>
void substitute_reference(const SubstituteArguments& arguments, In<std::uint32_t> starts, In<std::uint16_t> offsets,
                          In<T> values, In<int> order, In<int> /*level_ends*/, In<T> factors, In<T> r, InOut<T> z) {
  visit_rows(arguments.format, starts, offsets, values, [&](const auto& t) {
    for (int k = 0; k < z.rows; ++k) {
      const int place = order ? order[k] : k;
      const int row = arguments.is_upper ? z.rows - 1 - place : place;
      z[row] = right_side_entry(factors.data, r.data, z.data, row) - t.sum(place, row, z.data);
    }
  });
}

STARTILE_IMPLEMENT(substitute, streamed, cpu, STARTILE_KERNELS(substitute_streamed));
STARTILE_IMPLEMENT(substitute, reference, cpu, STARTILE_KERNELS(substitute_reference));

}  // namespace
}  // namespace startile::detail
