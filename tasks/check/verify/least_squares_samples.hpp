// A sample for each codelet of least squares.
#pragma once

#include "codelets/least_squares/normal_product.hpp"
#include "codelets/least_squares/small_cgls.hpp"
#include "tasks/check/verify/bench.hpp"

namespace startile::detail {

template <Scalar T>
void sample_normal_product(Bench<T>& bench, int n, int which) {
  const int rows = n / 2 + 1 + which;
  bench.run(normal_product_codelet(), {0.5}, bench.random(n, rows), bench.random(n),
            which > 0 ? bench.random(rows) : Tile<T>(), bench.note(bench.poisoned(n)),
            which > 0 ? bench.terms() : Tile<Terms>());
}

/// A few steps on a problem that its damping makes tame. The second case has a column that must be left alone.
template <Scalar T>
void sample_small_cgls(Bench<T>& bench, int n, int which) {
  const int rows = n / 2 + 1;
  const int columns = which == 0 ? 1 : 3;
  const SmallArguments arguments{.scale = 2,
                                 .squared_damping = n / 4.0,
                                 .noise = 4 * epsilon<T>,
                                 .iterations = which == 0 ? 20 : 3,
                                 .fixed = true};
  const Tile<T> b =
      bench.template tile<T>(rows, columns, [&](Index, Index j) { return j == 1 ? T(0) : bench.scalar(); });
  const Tile<T> x =
      bench.template tile<T>(n, columns, [&](Index, Index j) { return j == 0 ? T(0) : bench.scalar() / Real<T>(n); });
  const auto outcomes = bench.template tile<ColumnOutcome>(columns, 1, [](Index, Index) { return ColumnOutcome{NAN}; });
  bench.run(small_cgls_codelet(), arguments, bench.random(n, rows), b, bench.note(x), outcomes);
  bench.note(outcomes, [](const ColumnOutcome& first) {
    return AnyBench::Numbers{first.ending, first.iterations, first.misfit};
  });
}

template <Scalar T>
Samples<T> least_squares_samples() {
  return {{"normal_product", {sample_normal_product<T>, 3, 1024, 8192}},
          {"small_cgls", {sample_small_cgls<T>, 2, 256, 256}}};
}

}  // namespace startile::detail
