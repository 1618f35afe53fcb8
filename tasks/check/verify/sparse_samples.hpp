// A sample for each codelet on sparse blocks.
#pragma once

#include "codelets/sparse/halo.hpp"
#include "codelets/sparse/ldl_solve.hpp"
#include "codelets/sparse/spmv.hpp"
#include "codelets/sparse/spmv_sliced.hpp"
#include "codelets/sparse/substitute.hpp"
#include "data/sparse/ldl_factor.hpp"
#include "data/sparse/ldu_factor.hpp"
#include "data/sparse/sparse_blocks.hpp"
#include "tasks/check/verify/bench.hpp"

namespace startile::detail {

/// Patterns that call for each of the formats: a 27-point stencil, four unknowns for each node, and no order.
enum class SamplePattern { stencil, nodes, scattered };

/// Rows `top` to before `bottom` of a lower triangle with a dominant diagonal.
template <Scalar T>
Csr<T> sample_rows(Bench<T>& bench, int top, int bottom, SamplePattern pattern) {
  const auto edge = std::max<Index>(3, std::lround(std::cbrt(bottom)));
  const auto anywhere = [&](Index end) {
    return static_cast<Index>((bench.number() + 1) / 2 * static_cast<double>(end));
  };
  Csr<T> csr{top};
  std::vector<Index> columns;
  for (Index row = top; row < bottom; ++row) {
    columns = {row};
    if (pattern == SamplePattern::stencil) {
      for (Index k = 0; k < 13; ++k) {
        // Those across the end of a line or a plane are left out, as they would chain all rows into one level each.
        const Index x = row % edge + k % 3 - 1;
        const Index y = row / edge % edge + k / 3 % 3 - 1;
        if (x >= 0 && x < edge && y >= 0 && y < edge)
          columns.push_back(x + edge * (y + edge * (row / edge / edge + k / 9 - 1)));
      }
    } else if (pattern == SamplePattern::nodes) {
      const Index node = row / 4;
      for (const Index other : {node, node * node * 7 % (node + 1) / 2, node * 7919 % 1009 % (node + 1)}) {
        for (Index k = 0; k < 4; ++k) columns.push_back(4 * other + k);
      }
    } else {
      for (Index count = anywhere(5); count > 0; --count) columns.push_back(anywhere(row + 1));
    }
    std::sort(columns.begin(), columns.end());
    std::unique_copy(std::lower_bound(columns.begin(), columns.end(), 0),
                     std::upper_bound(columns.begin(), columns.end(), row), std::back_inserter(csr.columns));
    while (csr.values.size() + 1 < csr.columns.size()) csr.values.push_back(bench.scalar());
    csr.values.push_back(T(40));
    csr.starts.push_back(std::ssize(csr.columns));
  }
  return csr;
}

template <Scalar T>
void sample_spmv(Bench<T>& bench, int n, int which) {
  const Csr<T> csr = sample_rows(bench, 0, 2 * n, static_cast<SamplePattern>(which));
  const HalfBlock<T> a = pack_lower(RowBlock<T>(csr, 0, 2 * n));
  bench.run(spmv_codelet(), a.format, bench.array(a.starts), bench.array(a.offsets), bench.array(a.values),
            bench.random(2 * n), bench.note(bench.poisoned(2 * n)), bench.terms());
}

template <Scalar T>
void sample_spmv_coupling(Bench<T>& bench, int n, int which) {
  const Csr<T> csr = sample_rows(bench, 2 * n, 3 * n, SamplePattern::scattered);
  const Coupling<T> a = find_couplings(RowBlock<T>(csr, 2 * n, n), Axis(3 * n, n), true).at(0);
  std::vector<Tile<T>> sources(a.sources.size());
  for (Tile<T>& source : sources) source = bench.random(n);
  bench.run(spmv_coupling_codelet(), {which == 1 ? -0.75 : 1}, bench.array(a.rows), bench.array(a.places),
            bench.array(a.values), sources, bench.random(n), bench.note(bench.random(n)),
            bench.terms({{1e3 * n, 0, 0}}));
}

/// The last case has long rows, whose columns are too far apart for 16 bits.
template <Scalar T>
void sample_spmv_sliced(Bench<T>& bench, int n, int which) {
  const bool is_wide = which == 3;
  const int cols = is_wide ? 70'000 : n;
  const Csr<T> csr = sample_rows(bench, 0, n, static_cast<SamplePattern>(which % 3));
  SlicePacker<T> packer(n, cols, csr.entries());
  for (int row = 0; row < n; ++row) {
    const auto count = static_cast<int>(is_wide ? 20 + row % 7 : csr.starts[row + 1] - csr.starts[row]);
    const auto room = packer.open_row(count);
    for (int k = 0; k < count; ++k) {
      room.columns[k] =
          static_cast<int>(is_wide ? (Index{row} * 7919 + k * 3001) % cols : csr.columns[csr.starts[row] + k]);
      room.values[k] = bench.scalar();
    }
    packer.close_row(count);
  }
  const SlicedRows<T> a = std::move(packer).finish();
  bench.run(spmv_sliced_codelet(), {-0.5, 2, 0.75}, bench.array(a.slices), bench.array(a.words), bench.array(a.values),
            bench.random(cols), which != 1 ? bench.random(n) : Tile<T>(), which >= 2 ? bench.random(n) : Tile<T>(),
            bench.note(bench.poisoned(n)));
}

template <Scalar T>
void sample_pick(Bench<T>& bench, int n, int /*which*/) {
  const int count = n / 2 + 1;
  const auto place = [n](Index k, Index /*j*/) { return static_cast<int>(std::min<Index>(2 * k + k % 2, n - 1)); };
  bench.run(pick_codelet(), {}, bench.template tile<int>(count, 1, place), bench.random(n),
            bench.note(bench.poisoned(count)));
}

template <Scalar T>
void sample_ldl_solve(Bench<T>& bench, int n, int which) {
  const Csr<T> csr = sample_rows(bench, 0, n, static_cast<SamplePattern>(which));
  const LdlFactor<T> factor = gauss_seidel_factor(lower_triangle(RowBlock<T>(csr, 0, n)));
  const PackedRows<T>& l = factor.lower;
  bench.run(ldl_solve_codelet(), l.format, bench.array(l.starts), bench.array(l.offsets), bench.array(l.values),
            bench.array(factor.inverses), bench.array(factor.levels.order), bench.array(factor.levels.ends),
            bench.random(n), bench.note(bench.poisoned(n)));
}

/// Turning a lower triangle by half a circle gives an upper one.
template <Scalar T>
void sample_substitute(Bench<T>& bench, int n, int which) {
  const bool is_upper = which != 1;
  Csr<T> csr = sample_rows(bench, 0, n, static_cast<SamplePattern>(which));
  if (is_upper) {
    for (Buffer<Index>* numbers : {&csr.starts, &csr.columns}) std::ranges::reverse(*numbers);
    std::ranges::reverse(csr.values);
    for (Index& start : csr.starts) start = std::ssize(csr.columns) - start;
    for (Index& column : csr.columns) column = n - 1 - column;
  }
  const LduFactor<T> factor = ldu_factor(RowBlock<T>(csr, 0, n), {.with_levels = true});
  const auto& [t, levels] = is_upper ? factor.upper : factor.lower;
  bench.run(substitute_codelet(), {t.format, is_upper}, bench.array(t.starts), bench.array(t.offsets),
            bench.array(t.values), bench.array(levels.order), bench.array(levels.ends),
            is_upper ? bench.random(n) : Tile<T>(), is_upper ? Tile<T>() : bench.random(n),
            bench.note(is_upper ? bench.random(n) : bench.poisoned(n)));
}

template <Scalar T>
Samples<T> sparse_samples() {
  constexpr int cpu = 1 << 16;
  constexpr int gpu = 1 << 20;
  return {{"ldl_solve", {sample_ldl_solve<T>, 3, cpu, gpu}},
          {"pick", {sample_pick<T>, 1, cpu, gpu}},
          {"spmv", {sample_spmv<T>, 3, cpu, gpu}},
          {"spmv_coupling", {sample_spmv_coupling<T>, 2, cpu, gpu}},
          {"spmv_sliced", {sample_spmv_sliced<T>, 4, cpu, gpu}},
          {"substitute", {sample_substitute<T>, 3, cpu, gpu}}};
}

}  // namespace startile::detail
