// For each codelet, a few tasks on operands of about n rows, and their outputs as one list of numbers.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "codelets/cg_recurrences.hpp"
#include "codelets/cg_vectors.hpp"
#include "codelets/combine.hpp"
#include "codelets/compare_mirror.hpp"
#include "codelets/dot.hpp"
#include "codelets/gemm.hpp"
#include "codelets/generate.hpp"
#include "codelets/symv.hpp"
#include "tests/codelets/sparse_samples.hpp"

namespace startile::detail {

template <Scalar T>
void sample_gemm(Bench<T>& bench, int n) {
  for (const int cols : {1, n + 1}) {
    for (const Op op_a : {Op::none, Op::transpose, Op::adjoint}) {
      for (const Op op_b : {Op::none, Op::adjoint}) {
        const T beta = op_a == Op::none ? T(0) : from_parts<T>(0.5, 2.0);
        const Tile<T> a = op_a == Op::none ? bench.random(n, 5) : bench.random(5, n);
        const Tile<T> b = op_b == Op::none ? bench.random(5, cols) : bench.random(cols, 5);
        const Tile<T> c = beta == T(0) ? bench.poisoned(n, cols) : bench.random(n, cols);
        submit<T>(gemm_codelet(), {from_parts<T>(2, -1), beta, op_a, op_b}, a, b, c);
        bench.note(c);
      }
    }
  }
}

template <Scalar T>
void sample_combine(Bench<T>& bench, int n) {
  for (const T factor : {T(0), T(1), from_parts<T>(-2, 3)}) {
    std::vector<Tile<T>> terms(factor == T(0) ? Many<T>::capacity : 2);
    for (Tile<T>& term : terms) term = bench.random(n, 3);
    const Tile<T> y = factor == T(0) ? bench.poisoned(n, 3) : bench.random(n, 3);
    submit<T>(combine_codelet(), {factor + T(1), factor}, terms, y);
    bench.note(y);
  }
}

template <Scalar T>
void sample_symv(Bench<T>& bench, int n) {
  const std::array in{bench.random(n, n), bench.random(n), bench.poisoned(n)};
  submit<T>(symv_codelet(), {}, in[0], in[1], in[2]);
  bench.note(in[2]);
}

template <Scalar T>
void sample_symv_pair(Bench<T>& bench, int n) {
  const int rows = 4 * n + 1;
  const std::array in{bench.random(rows, n), bench.random(n), bench.random(rows), bench.poisoned(rows),
                      bench.poisoned(n)};
  submit<T>(symv_pair_codelet(), {}, in[0], in[1], in[2], in[3], in[4]);
  bench.note(in[3]);
  bench.note(in[4]);
}

template <Scalar T>
void sample_dot(Bench<T>& bench, int n) {
  const std::array in{bench.random(n), bench.random(n)};
  const Tile<Terms> terms = bench.record(Terms{{NAN, NAN, NAN}});
  submit<T>(dot_codelet(), {}, in[0], in[1], terms);
  bench.note(terms);
}

template <Scalar T>
void sample_norm(Bench<T>& bench, int n) {
  using Limits = std::numeric_limits<Real<T>>;
  for (const double scale : {1.0, Limits::min() * 1e3, Limits::max() / 1e3}) {
    const Tile<Terms> terms = bench.record(Terms{{NAN, NAN, NAN}});
    submit<T>(norm_codelet(), {}, bench.from(test::Number(scale) * test::random_plain<T>(n, 1, n)), terms);
    Totals totals;
    for (int k = 0; k < sums_per_reduction; ++k) totals.sum[k].add(terms.value().value[k]);
    bench.note({static_cast<double>(norm_from(totals) / scale)});
  }
}

template <Scalar T>
void sample_reduce(Bench<T>& bench, int n) {
  const std::array terms{bench.record(Terms{{1e30, 0.5, 3}}), bench.record(Terms{{1.0 * n, -2, 0}})};
  const std::array totals{bench.record(Totals{}), bench.record(Totals{})};
  submit<T>(reduce_codelet(), {}, std::span(totals).first(0), terms, totals[0]);
  submit<T>(reduce_codelet(), {}, std::span(totals).first(1), std::array{bench.record(Terms{{-1e30, 0, 0}})},
            totals[1]);
  const Totals result = totals[1].value();
  bench.note({result[0], result[1], result[2]});
}

template <Scalar T>
void sample_cg_step(Bench<T>& bench, int n) {
  Totals totals;
  totals.sum[0].add(n);
  totals.sum[1].add(0.25);
  const Tile<CgState> state = bench.record(CgState{.rho = 3});
  for (const CgPhase phase : {CgPhase::length, CgPhase::turn, CgPhase::derived_length, CgPhase::drift}) {
    submit<T>(cg_step_codelet(), {phase, {1e-9, 1e9, 1}}, bench.record(totals), state);
  }
  const CgState last = state.value();
  bench.note({last.alpha, last.beta, last.rho, last.squared_residual, static_cast<double>(last.ending)});
}

/// Calls run(state, weights) with and without weights, and with a frozen state.
template <Scalar T, class Run>
void for_each_cg_case(Bench<T>& bench, int n, Run run) {
  run(bench.record(CgState{.alpha = 0.75, .beta = 0.5}), Tile<T>());
  run(bench.record(CgState{.alpha = 0.75, .beta = 0.5}), bench.random(n));
  run(bench.record(CgState{.alpha = 0.75, .beta = 0.5, .frozen = true}), bench.random(n));
}

template <Scalar T>
void sample_cg_residual(Bench<T>& bench, int n) {
  for_each_cg_case(bench, n, [&](const Tile<CgState>& state, const Tile<T>& weights) {
    const std::array in{bench.random(n), bench.random(n)};
    const Tile<Terms> terms = bench.record(Terms{{NAN, NAN, NAN}});
    submit<T>(cg_residual_codelet(), {}, state, in[0], weights, in[1], terms);
    bench.note(in[1]);
    bench.note(terms);
  });
}

template <Scalar T>
void sample_cg_direction(Bench<T>& bench, int n) {
  for_each_cg_case(bench, n, [&](const Tile<CgState>& state, const Tile<T>& weights) {
    const std::array in{bench.random(n), bench.random(n), bench.random(n)};
    submit<T>(cg_direction_codelet(), {}, state, in[0], weights, in[1], in[2]);
    bench.note(in[1]);
    bench.note(in[2]);
  });
}

template <Scalar T>
void sample_cg_advance(Bench<T>& bench, int n) {
  for_each_cg_case(bench, n, [&](const Tile<CgState>& state, const Tile<T>& weights) {
    const std::array in{bench.random(n), bench.random(n), bench.random(n)};
    submit<T>(cg_advance_codelet(), {weights.store != nullptr ? -1.0 : 1.0}, state, in[0], in[1], in[2]);
    bench.note(in[1]);
    bench.note(in[2]);
  });
}

template <Scalar T>
void sample_cg_dots(Bench<T>& bench, int n) {
  const std::array in{bench.random(n), bench.random(n), bench.random(n)};
  const Tile<Terms> terms = bench.record(Terms{{NAN, NAN, NAN}});
  submit<T>(cg_dots_codelet(), {}, in[0], in[1], in[2], terms);
  const Terms found = terms.value();
  bench.note({found.value[0], found.value[1], found.value[2]});
}

template <Scalar T>
void sample_cg_weigh(Bench<T>& bench, int n) {
  const std::array in{bench.random(n), bench.random(n), bench.poisoned(n)};
  submit<T>(cg_weigh_codelet(), {}, in[0], in[1], in[2]);
  bench.note(in[2]);
}

template <Scalar T>
void sample_compare_mirror(Bench<T>& bench, int n) {
  const test::Plain a = test::random_plain<T>(n, n + 2, n);
  for (const double change : {0.0, 8 * epsilon<T>, 0.5, HUGE_VAL}) {
    test::Plain mirror = a.under(Op::adjoint);
    mirror(n + 1, n / 2) += change;
    mirror(n, n - 1) += change;
    const Tile<Mismatch> found = bench.record(Mismatch{0, 0});
    submit<T>(compare_mirror_codelet(), {}, bench.from(a), bench.from(mirror),
              bench.template from<Real<T>>(test::Plain(n, 1, 1)),
              bench.template from<Real<T>>(test::Plain(n + 2, 1, 1)), found);
    // Small numbers, so that being off by one shows in any precision.
    for (const std::uint64_t position : {found.value().any, found.value().serious}) {
      bench.note({static_cast<double>(position % 997)});
    }
  }
}

template <Scalar T>
void sample_generate(Bench<T>& bench, int n) {
  for (const Pattern pattern : {Pattern::random, Pattern::spd}) {
    const Tile<T> a = bench.poisoned(n, 3);
    submit<T>(generate_codelet(), {pattern, 7, 1, n / 3, 5}, a);
    bench.note(a);
  }
}

template <Scalar T>
std::map<std::string, void (*)(Bench<T>&, int)> samples() {
  return {{"cg_advance", sample_cg_advance<T>},
          {"cg_dots", sample_cg_dots<T>},
          {"cg_weigh", sample_cg_weigh<T>},
          {"ldl_solve", sample_ldl_solve<T>},
          {"pick", sample_pick<T>},
          {"spmv", sample_spmv<T>},
          {"spmv_coupling", sample_spmv_coupling<T>},
          {"cg_direction", sample_cg_direction<T>},
          {"cg_residual", sample_cg_residual<T>},
          {"cg_step", sample_cg_step<T>},
          {"combine", sample_combine<T>},
          {"compare_mirror", sample_compare_mirror<T>},
          {"dot", sample_dot<T>},
          {"gemm", sample_gemm<T>},
          {"generate", sample_generate<T>},
          {"norm", sample_norm<T>},
          {"reduce", sample_reduce<T>},
          {"symv", sample_symv<T>},
          {"symv_pair", sample_symv_pair<T>}};
}

}  // namespace startile::detail
