// A sample for each codelet on dense tiles and vectors.
#pragma once

#include "codelets/dense/compare_mirror.hpp"
#include "codelets/dense/gemm.hpp"
#include "codelets/dense/generate.hpp"
#include "codelets/dense/symm.hpp"
#include "codelets/dense/symv.hpp"
#include "codelets/krylov/cg_recurrences.hpp"
#include "codelets/krylov/cg_vectors.hpp"
#include "codelets/vector/combine.hpp"
#include "codelets/vector/copy.hpp"
#include "codelets/vector/dot.hpp"
#include "codelets/vector/precision.hpp"
#include "tasks/check/verify/bench.hpp"

namespace startile::detail {

/// Each pair of ops, for a square, a ragged and a one-column result.
template <Scalar T>
void sample_gemm(Bench<T>& bench, int n, int which) {
  const auto op_a = static_cast<Op>(which % 3);
  const auto op_b = static_cast<Op>(which / 3 % 3);
  const int inner = which == 0 ? n : n / 8 + 2;
  const int cols = which == 0 ? n : which < 9 ? n / 2 + 2 : 1;
  const T beta = which % 2 == 0 ? T(0) : from_parts<T>(0.5, 2.0);
  bench.run(gemm_codelet(), {from_parts<T>(2, -1), beta, op_a, op_b},
            op_a == Op::none ? bench.random(n, inner) : bench.random(inner, n),
            op_b == Op::none ? bench.random(inner, cols) : bench.random(cols, inner),
            bench.note(beta == T(0) ? bench.poisoned(n, cols) : bench.random(n, cols)));
  bench.flops = 2.0 * parts<T> * parts<T> * n * inner * cols;
}

template <Scalar T>
void sample_combine(Bench<T>& bench, int n, int which) {
  const T beta = std::array{T(0), T(1), from_parts<T>(-2, 3)}.at(which);
  std::vector<Tile<T>> terms(which == 0 ? Many<T>::capacity : 2);
  for (Tile<T>& term : terms) term = bench.random(n, 3);
  bench.run(combine_codelet(), {beta + T(1), beta, which == 1}, terms,
            bench.note(which == 0 ? bench.poisoned(n, 3) : bench.random(n, 3)));
}

template <Scalar T>
void sample_copy(Bench<T>& bench, int n, int which) {
  const int rows = which < 2 ? n : n / 32 + 5;
  const int cols = which < 2 ? 1 : 2 * which;
  const int shift = std::min(which, 1);
  bench.run(copy_codelet(),
            {rows, shift, shift, 2 * shift, shift, cols, static_cast<Part>(std::max(0, which - 1) / 2),
             static_cast<Rest>(which % 3)},
            bench.random(rows + shift, cols + shift), bench.note(bench.random(rows + 3 * shift, cols + shift)));
}

template <Scalar T>
void sample_to_single(Bench<T>& bench, int n, int which) {
  const Tile<float> weights =
      which == 0 ? bench.template tile<float>(n, 1, [&](Index, Index) { return bench.number(); }) : Tile<float>();
  const Tile<Single<T>> to = bench.template tile<Single<T>>(n, 1 + which, [](Index, Index) { return Single<T>(NAN); });
  bench.run(to_single_codelet(), {0.3}, weights, bench.random(n, 1 + which), bench.note(to));
}

template <Scalar T>
void sample_from_single(Bench<T>& bench, int n, int which) {
  const auto entry = [&](Index /*i*/, Index /*j*/) { return scalar_cast<Single<T>>(bench.scalar()); };
  bench.run(from_single_codelet(), {0.3}, bench.template tile<Single<T>>(n, 1 + which, entry),
            bench.note(bench.poisoned(n, 1 + which)));
}

template <Scalar T>
void sample_symv(Bench<T>& bench, int n, int /*which*/) {
  const Tile<T> a = bench.template tile<T>(n, n, [&](Index i, Index j) { return i >= j ? bench.scalar() : T(NAN); });
  bench.bytes /= 2;
  bench.run(symv_codelet(), {}, a, bench.random(n), bench.note(bench.poisoned(n)));
}

template <Scalar T>
void sample_symv_pair(Bench<T>& bench, int n, int /*which*/) {
  const int rows = 4 * n + 1;
  bench.run(symv_pair_codelet(), {}, bench.random(rows, n), bench.random(n), bench.random(rows),
            bench.note(bench.poisoned(rows)), bench.note(bench.poisoned(n)));
}

/// With 16 columns, with 3, and with 19 and no mirror.
template <Scalar T>
void sample_symm_pair(Bench<T>& bench, int n, int which) {
  const int rows = n + 7 * which;
  const int columns = std::array{16, 3, 19}.at(which);
  bench.run(symm_pair_codelet(), {}, bench.random(rows, n), bench.random(n, columns),
            which < 2 ? bench.random(rows, columns) : Tile<T>(), bench.note(bench.poisoned(rows, columns)),
            which < 2 ? bench.note(bench.poisoned(n, columns)) : Tile<T>());
  bench.flops = 4.0 * parts<T> * parts<T> * rows * n * columns;
}

template <Scalar T>
void sample_dot(Bench<T>& bench, int n, int /*which*/) {
  bench.run(dot_codelet(), {}, bench.random(n), bench.random(n), bench.terms());
}

inline Totals totals_of(const Terms& terms) {
  Totals totals;
  for (int k = 0; k < sums_per_reduction; ++k) totals.sum[k].add(terms.value[k]);
  return totals;
}

template <Scalar T>
void sample_norm(Bench<T>& bench, int n, int which) {
  using Limits = std::numeric_limits<Real<T>>;
  const Real<T> scale = std::array<Real<T>, 3>{1, Limits::min() * 1024, Limits::max() / 1024}.at(which);
  const Tile<Terms> terms = bench.record(Terms{{NAN, NAN, NAN}});
  bench.run(norm_codelet(), {}, bench.template tile<T>(n, 1, [&](Index, Index) { return scale * bench.scalar(); }),
            terms);
  bench.note(terms, [scale](const Terms& found) {
    return AnyBench::Numbers(1, static_cast<double>(norm_from(totals_of(found)) / scale));
  });
}

template <Scalar T>
void sample_reduce(Bench<T>& bench, int n, int which) {
  std::vector<Tile<Totals>> totals(which);
  for (Tile<Totals>& earlier : totals) earlier = bench.record(totals_of({{7, 1, -0.25}}));
  const std::vector terms{bench.record(Terms{{1e30, 0.5, 3}}), bench.record(Terms{{1.0 * n, -2, 0}}),
                          bench.record(Terms{{-1e30, 0, 0}})};
  const Tile<Totals> result = bench.record(totals_of({{NAN, 5, 5}}));
  bench.run(reduce_codelet(), {}, totals, terms, result);
  bench.note(result, [](const Totals& found) { return AnyBench::Numbers{found[0], found[1], found[2]}; });
}

template <Scalar T>
void sample_cg_step(Bench<T>& bench, int n, int which) {
  const Tile<CgState> state = bench.record(CgState{{.squared_residual = 200, .iterations = 1}, 3, 0.5, 0.25, 9});
  bench.run(cg_step_codelet(), {static_cast<CgPhase>(which), {1e-9, 1e9, 5, false, 2, 0.5}},
            static_cast<CgPhase>(which) == CgPhase::derived_length ? Tile<Totals>()
                                                                   : bench.record(totals_of({{1.0 * n, 0.25, 7}})),
            state);
  bench.note(state, [](const CgState& now) {
    return AnyBench::Numbers{now.alpha,
                             now.beta,
                             now.rho,
                             now.z_curvature,
                             now.squared_residual,
                             now.squared_scaled,
                             static_cast<double>(now.iterations),
                             static_cast<double>(now.ending),
                             now.frozen ? 1.0 : 0.0};
  });
}

// The vector passes of CG have three cases: with weights, without, and frozen.

inline Tile<CgState> sample_state(AnyBench& bench, int which) {
  return bench.record(CgState{{.frozen = which == 2}, 0, 0.75, 0.5});
}

template <Scalar T>
void sample_cg_residual(Bench<T>& bench, int n, int which) {
  bench.run(cg_residual_codelet(), {}, sample_state(bench, which), bench.random(n),
            which == 1 ? Tile<T>() : bench.random(n), bench.note(bench.random(n)), bench.terms());
}

template <Scalar T>
void sample_cg_direction(Bench<T>& bench, int n, int which) {
  bench.run(cg_direction_codelet(), {}, sample_state(bench, which), bench.random(n),
            which == 1 ? Tile<T>() : bench.random(n), bench.note(bench.random(n)), bench.note(bench.random(n)));
}

template <Scalar T>
void sample_cg_advance(Bench<T>& bench, int n, int which) {
  bench.run(cg_advance_codelet(), {which == 1 ? -1.0 : 1.0}, sample_state(bench, which), bench.random(n),
            bench.note(bench.random(n)), bench.note(bench.random(n)));
}

template <Scalar T>
void sample_cg_dots(Bench<T>& bench, int n, int /*which*/) {
  bench.run(cg_dots_codelet(), {}, bench.random(n), bench.random(n), bench.random(n), bench.terms());
}

template <Scalar T>
void sample_cg_weigh(Bench<T>& bench, int n, int /*which*/) {
  bench.run(cg_weigh_codelet(), {}, bench.random(n), bench.random(n), bench.note(bench.poisoned(n)));
}

/// Two entries differ from their mirrors by nothing, by rounding, by much, or by infinity.
template <Scalar T>
void sample_compare_mirror(Bench<T>& bench, int n, int which) {
  using R = Real<T>;
  const auto change = static_cast<R>(std::array{0.0, 8 * epsilon<T>, 0.5, HUGE_VAL}.at(which));
  const auto entry = [](Index i, Index j) { return from_parts<T>(R((3 * i + j) % 17) / 16, R((i + 5 * j) % 13) / 16); };
  const auto mirrored = [&](Index j, Index i) {
    return conjugate(entry(i, j)) + ((j == n + 1 && i == n / 2) || (j == n && i == n - 1) ? change : 0);
  };
  const auto one = [](Index, Index) { return R(1); };
  const Tile<Mismatch> mismatch = bench.record(Mismatch{0, 0});
  bench.run(compare_mirror_codelet(), {}, bench.template tile<T>(n, n + 2, entry),
            bench.template tile<T>(n + 2, n, mirrored), bench.template tile<R>(n, 1, one),
            bench.template tile<R>(n + 2, 1, one), mismatch);
  // Small numbers, so that being off by one shows in any precision.
  bench.note(mismatch, [](const Mismatch& found) {
    return AnyBench::Numbers{static_cast<double>(found.any % 997), static_cast<double>(found.serious % 997)};
  });
}

template <Scalar T>
void sample_generate(Bench<T>& bench, int n, int which) {
  bench.run(generate_codelet(), {static_cast<Pattern>(which), 7, 1, n / 3, 5}, bench.note(bench.poisoned(n, 3)));
}

template <Scalar T>
Samples<T> dense_samples() {
  constexpr int cpu = (1 << 19) + 1;
  constexpr int gpu = 1 << 23;
  return {{"cg_advance", {sample_cg_advance<T>, 3, cpu, gpu}},
          {"cg_direction", {sample_cg_direction<T>, 3, cpu, gpu}},
          {"cg_dots", {sample_cg_dots<T>, 1, cpu, gpu}},
          {"cg_residual", {sample_cg_residual<T>, 3, cpu, gpu}},
          {"cg_step", {sample_cg_step<T>, 6, 1, 1}},
          {"cg_weigh", {sample_cg_weigh<T>, 1, cpu, gpu}},
          {"combine", {sample_combine<T>, 3, cpu / 8, gpu / 8}},
          {"compare_mirror", {sample_compare_mirror<T>, 4, 1024, 4096}},
          {"copy", {sample_copy<T>, 9, cpu, gpu}},
          {"dot", {sample_dot<T>, 1, cpu, gpu}},
          {"from_single", {sample_from_single<T>, 2, cpu, gpu}},
          {"to_single", {sample_to_single<T>, 2, cpu, gpu}},
          {"gemm", {sample_gemm<T>, 18, 384, 4096}},
          {"generate", {sample_generate<T>, 2, cpu / 4, gpu}},
          {"norm", {sample_norm<T>, 3, cpu, gpu}},
          {"reduce", {sample_reduce<T>, 3, 1, 1}},
          {"symm_pair", {sample_symm_pair<T>, 3, 700, 4096}},
          {"symv", {sample_symv<T>, 1, 2100, 8192}},
          {"symv_pair", {sample_symv_pair<T>, 1, 700, 4096}}};
}

}  // namespace startile::detail
