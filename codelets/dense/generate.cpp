#include "codelets/dense/generate.hpp"

#include <vector>

namespace startile::detail {
namespace {

template <class T>
void generate_reference(const GenerateArguments& arguments, Out<T> a) {
  for (int j = 0; j < a.cols; ++j) {
    for (int i = 0; i < a.rows; ++i) a(i, j) = generated_entry<T>(arguments, i, j);
  }
}

/// One draw serves two rows.
template <class T>
void generate_random(const GenerateArguments& arguments, Out<T> a) {
  const Index top = arguments.top;
  for (int j = 0; j < a.cols; ++j) {
    Real<T>* column = reals(a) + Index{j} * a.ld * parts<T>;
    for (int part = 0; part < parts<T>; ++part) {
      for (Index k = top / 2; 2 * k < top + a.rows; ++k) {
        const RandomPair pair = random_pair(arguments, k, arguments.left + j, part);
        const Index i = 2 * k - top;
        if (i >= 0) column[i * parts<T> + part] = unit_interval<Real<T>>(pair.even);
        if (i + 1 < a.rows) column[(i + 1) * parts<T> + part] = unit_interval<Real<T>>(pair.odd);
      }
    }
  }
}

/// One draw serves a row or a column.
template <class T>
void generate_spd(const GenerateArguments& arguments, Out<T> a) {
  std::vector<T> row_factors(a.rows);
  std::vector<Real<T>> distances(a.rows + a.cols);  // by i − j + cols
  for (int i = 0; i < a.rows; ++i) row_factors[i] = spd_factor<T>(arguments, arguments.top + i);
  for (int k = 0; k < a.rows + a.cols; ++k)
    distances[k] = static_cast<Real<T>>(arguments.top - arguments.left + k - a.cols);
  for (int j = 0; j < a.cols; ++j) {
    const T col_factor = spd_factor<T>(arguments, arguments.left + j);
    for (int i = 0; i < a.rows; ++i) a(i, j) = spd_entry(row_factors[i], col_factor, distances[i - j + a.cols]);
  }
}

template <class T>
void generate_batched(const GenerateArguments& arguments, Out<T> a) {
  (arguments.pattern == Pattern::random ? generate_random<T> : generate_spd<T>)(arguments, a);
}

STARTILE_IMPLEMENT(generate, batched, cpu, STARTILE_KERNELS(generate_batched));
STARTILE_IMPLEMENT(generate, reference, cpu, STARTILE_KERNELS(generate_reference));

}  // namespace
}  // namespace startile::detail
