// A sample for each codelet of the Krylov methods other than CG.
#pragma once

#include "codelets/krylov/basis.hpp"
#include "tasks/check/verify/bench.hpp"

namespace startile::detail {

/// The cases have all operands, only those of a sum, and a y and an x that must not be read.
template <Scalar T>
void sample_update(Bench<T>& bench, int n, int which) {
  const auto coefficient = [&](Index i, Index /*j*/) {
    return which == 2 && i < 2 ? Coefficient() : scalar_cast<Coefficient>(bench.scalar());
  };
  const auto first = [&] { return which == 2 ? bench.poisoned(n) : bench.random(n); };
  const std::vector x{first(), bench.random(n)};
  // Positive, so that the sums do not cancel.
  const auto weights = [&](Index, Index) { return T(2) + bench.scalar(); };
  bench.run(update_codelet(), {1}, bench.template tile<Coefficient>(3, 2, coefficient), x,
            which != 1 ? bench.template tile<T>(n, 1, weights) : Tile<T>(), which == 0 ? bench.random(n) : Tile<T>(),
            bench.note(first()), which != 1 ? bench.note(bench.poisoned(n)) : Tile<T>(),
            which != 1 ? bench.terms() : Tile<Terms>());
}

template <Scalar T>
void sample_basis_dots(Bench<T>& bench, int n, int which) {
  const int count = std::array{8, 1, 6}.at(which);
  const auto unset = [](Index, Index) { return Terms{{NAN, NAN, NAN}}; };
  const Tile<Terms> terms = bench.template tile<Terms>(1, first_basis_term<T>(count) / sums_per_reduction + 2, unset);
  bench.run(basis_dots_codelet(), {count}, bench.random(n, count), bench.random(n), terms);
  bench.readers.emplace_back([terms] {
    AnyBench::Numbers numbers;
    terms.access(Access::read, [&](Block<Terms> row) {
      for (int k = 0; k < row.cols * sums_per_reduction; ++k) numbers.emplace_back(nth_term(row, k));
    });
    return numbers;
  });
}

/// The cases extend a basis, begin one, and only add its columns up.
template <Scalar T>
void sample_basis_update(Bench<T>& bench, int n, int which) {
  const int count = std::array{8, 0, 6}.at(which);
  const auto coefficient = [&](Index, Index) { return scalar_cast<Coefficient>(bench.scalar()); };
  bench.run(basis_update_codelet(), {count}, bench.template tile<Coefficient>(count + 1, 1, coefficient),
            which != 2 ? bench.random(n) : Tile<T>(), which == 0 ? bench.random(n) : Tile<T>(),
            bench.note(bench.random(n, count + 1)), bench.note(bench.poisoned(n)),
            which != 2 ? bench.terms() : Tile<Terms>());
}

template <Scalar T>
Samples<T> krylov_samples() {
  constexpr int cpu = (1 << 17) + 1;
  constexpr int gpu = 1 << 21;
  return {{"basis_dots", {sample_basis_dots<T>, 3, cpu / 4, gpu}},
          {"basis_update", {sample_basis_update<T>, 3, cpu / 4, gpu}},
          {"update", {sample_update<T>, 3, cpu, gpu}}};
}

}  // namespace startile::detail
