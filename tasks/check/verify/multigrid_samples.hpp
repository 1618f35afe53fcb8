// A sample for each codelet of the multigrid cycle.
#pragma once

#include "codelets/hpcg/multigrid.hpp"
#include "tasks/check/verify/bench.hpp"

namespace startile::detail {

/// Up to 17 small entries in each row, near the diagonal. If `coloured`, the rows make four stages.
inline RowPacker sample_packer(AnyBench& bench, int n, bool coloured) {
  RowPacker rows(n, 17 * n);
  const auto stage = [n](Index row) { return 4 * row / n; };
  for (int row = 0; row < n; ++row) {
    for (int k = row % 64 < 18 ? row % 64 : 13; k > 0; --k) {
      const int col = coloured ? (row + (k % 3 + 1) * (n / 4) + k) % n : row + (k % 2 == 0 ? -k : k * k);
      if (col >= 0 && col < n && (!coloured || stage(col) != stage(row))) rows.add(col - row, bench.number() / 16);
    }
    rows.end_row();
  }
  return rows;
}

inline Buffer<int> sample_anchors(int n) {
  Buffer<int> anchors;
  for (int row = 0; row < n; row += 3) anchors.push_back(row);
  return anchors;
}

inline void sample_relax(Bench<double>& bench, int n, int which) {
  RowPacker rows = sample_packer(bench, n, which % 3 != 2);
  const Stages stages = rows.stages();
  const PackedRows<double> a = std::move(rows).finish(which < 5);
  const auto relaxation = static_cast<Relaxation>(which % 5);
  const bool from_t = relaxation == Relaxation::back || relaxation == Relaxation::back_and_keep;
  bench.run(
      relax_codelet(), {a.format, stages, relaxation, which % 2 == 1}, bench.array(a.starts), bench.array(a.offsets),
      bench.array(a.values), bench.tile<double>(n, 1, [&](Index, Index) { return 3 + bench.number(); }),
      from_t ? Tile<double>() : bench.random(n),
      relaxation == Relaxation::plain ? Tile<double>() : bench.note(bench.random(n)), bench.note(bench.random(n)));
}

inline void sample_rows_product(Bench<double>& bench, int n, int which) {
  const Buffer<int> anchors = which < 2 ? Buffer<int>() : sample_anchors(n);
  RowPacker rows = sample_packer(bench, n, false);
  const PackedRows<double> a = (which < 2 ? std::move(rows) : rows.rows(anchors)).finish(which % 2 == 0);
  const auto optional = [&] { return which > 0 ? bench.random(n) : Tile<double>(); };
  bench.run(rows_product_codelet(), a.format, which < 3 ? bench.array(a.starts) : Tile<std::uint32_t>(),
            bench.array(a.offsets), bench.array(a.values), bench.array(anchors), optional(), optional(), optional(),
            bench.random(n), bench.note(bench.poisoned(std::ssize(a.starts) - 1)));
}

inline void sample_prolong(Bench<double>& bench, int n, int which) {
  const Buffer<int> anchors = sample_anchors(n);
  const PackedRows<double> a = sample_packer(bench, n, false).columns(anchors).finish(which == 0);
  bench.run(prolong_codelet(), a.format, which < 2 ? bench.array(a.starts) : Tile<std::uint32_t>(),
            bench.array(a.offsets), bench.array(a.values), bench.array(anchors), bench.random(std::ssize(anchors)),
            bench.note(bench.random(n)), bench.note(bench.random(n)));
}

inline Samples<double> multigrid_samples() {
  constexpr int cpu = 1 << 15;
  constexpr int gpu = 1 << 21;
  return {{"prolong", {sample_prolong, 3, cpu, gpu}},
          {"relax", {sample_relax, 10, cpu, gpu}},
          {"rows_product", {sample_rows_product, 4, cpu, gpu}}};
}

}  // namespace startile::detail
