// Each coarse row is made whole: a column of P times A, and at once that times P. So A P, which is larger than all the
// rest of the set-up together, never leaves the cache.
#include "data/multigrid/galerkin.hpp"

#include "data/multigrid/accumulator.hpp"

namespace startile::detail {
namespace {

template <class W>
class GalerkinProduct {
 public:
  GalerkinProduct(const WorkerPool& pool, const LevelMatrix<W>& fine, const NodeMatrix<W>& p,
                  const NodeMatrix<W>& columns)
      : pool_(pool),
        columns_(columns),
        a_(pool.ranks(), fine.a, {columns.columns}),
        p_(pool.ranks(), p, {fine.a.columns, a_.fetched.columns}),
        coarse_places_(p.cols, pool.ranks().rank(), {p.columns, p_.fetched.columns}),
        masses_(fine.masses().data()) {
    coarse_.least_eigenvalue = fine.least_eigenvalue;
    coarse_.depth = fine.depth + 1;
    coarse_.diagonal.resize(columns.own_rows() * p.width);
    coarse_.mass.resize(coarse_.diagonal.size());
    if (pool.ranks().size() == 1) return;
    masses_with_ghosts_.resize(a_.places.size() * p.height);
    std::ranges::copy(fine.masses(), masses_with_ghosts_.begin());
    a_.places.fill(masses_with_ghosts_, p.height);
    masses_ = masses_with_ghosts_.data();
  }

  LevelMatrix<W> run() && {
    const NodeMatrix<W>& p = p_.own;
    // About three times what meshes need.
    const Index room = 3 * columns_.entries() * p.height / p.width + 8 * columns_.own_rows();
    coarse_.a = build_rows<W>(
        pool_, "galerkin", {p.cols, p.cols, p.width, p.width}, room, [&](Index first, Index end, RowWriter<W>& writer) {
          visit_extents<W>(p.height, p.width, [&](auto b, auto k) { write(b, k, first, end, writer); });
        });
    return std::move(coarse_);
  }

 private:
  template <class B, class K>
  void write(B b, K k, Index first, Index end, RowWriter<W>& writer) {
    RowSum<W, decltype(b * k)> left(p_.places.size(), b * k);  // the adjoint of a row of Pᴴ A
    RowSum<W, decltype(k * k)> whole(coarse_places_.size(), k * k);
    for (Index n = first; n < end; ++n) {
      if (n + 1 < end) prefetch_rows(columns_.row(n + 1, b * k), b * b);
      multiply_by_a(b, k, columns_.row(n, b * k), left, &coarse_.mass[n * k]);
      whole.begin_with(n);  // the diagonal
      multiply_by_p(b, k, left, whole);
      const auto room = writer.open_row(std::ssize(whole.places()));
      Index count = 0;
      whole.drain([&, item = coarse_places_.item_finder()](Index place, const W* sum) {
        room.columns[count] = item(place);
        for (int c = 0; c < k * k; ++c) room.values[count * (k * k) + c] = sum[c];
        count += static_cast<int>(k > 1 || count == 0) | static_cast<int>(!is_all_zero_bits(*sum));
      });
      writer.close_row(count);
      for (int c = 0; c < k; ++c) {
        const double diagonal = real_part(room.values[c * k + c]);
        coarse_.diagonal[n * k + c] = diagonal > coarse_.least_eigenvalue * coarse_.mass[n * k + c] ? diagonal : 0;
      }
    }
  }

  // Each stage is a function of its own, so that its loops have the registers to themselves.

  template <class B, class K, class Sum>
  [[gnu::noinline]] void multiply_by_a(B b, K k, NodeRow<W> column, Sum& left, double* __restrict mass) const {
    const auto row_place = a_.places.finder();
    const auto column_place = p_.places.finder();
    std::fill_n(mass, int{k}, 0.0);
    for (int e = 0; e < column.count; ++e) {
      const W first_weight = column.values[Index{e} * (b * k)];  // a copy can stay in a register
      const W* weight = b * k == 1 ? &first_weight : column.values + Index{e} * (b * k);
      const Index i = row_place(column.columns[e]);
      for (int r = 0; r < b; ++r) {
        for (int c = 0; c < k; ++c) mass[c] += real_product(weight[r * k + c], weight[r * k + c]) * masses_[i * b + r];
      }
      const NodeRow<W> row = a_.at(i, b * b);
      left.add(
          row.count, [&](int f) { return column_place(row.columns[f]); },
          [&](int f, W* sum) { add_product(b, b, k, row.values + Index{f} * (b * b), weight, sum); });
    }
  }

  template <class B, class K, class Left, class Sum>
  [[gnu::noinline]] void multiply_by_p(B b, K k, Left& left, Sum& whole) const {
    const auto coarse_place = coarse_places_.finder();
    left.drain([&](Index j, const W* factor) {
      const NodeRow<W> row = p_.at(j, b * k);
      whole.add(
          row.count, [&](int f) { return coarse_place(row.columns[f]); },
          [&](int f, W* sum) { add_product(k, b, k, factor, row.values + Index{f} * (b * k), sum); });
    });
  }

  /// The rows of A that a long column of P leads to lie in many short runs, which the processor would not foresee.
  [[gnu::always_inline]] void prefetch_rows(NodeRow<W> column, int size) const {
    constexpr int long_column = 12;
    for (int e = 0; column.count >= long_column && e < column.count; ++e) {
      const NodeRow<W> row = a_.at(a_.places.of(column.columns[e]), size);
      for (const int k : {0, row.count - 1})
        __builtin_prefetch(row.columns + k), __builtin_prefetch(row.values + Index{k} * size);
    }
  }

  const WorkerPool& pool_;
  const NodeMatrix<W>& columns_;
  Reach<W> a_;
  Reach<W> p_;
  Places coarse_places_;
  const double* masses_;
  Buffer<double> masses_with_ghosts_;
  LevelMatrix<W> coarse_;
};

}  // namespace

template <class W>
LevelMatrix<W> galerkin_product(const WorkerPool& pool, const LevelMatrix<W>& fine, const NodeMatrix<W>& p,
                                const NodeMatrix<W>& columns) {
  return GalerkinProduct<W>(pool, fine, p, columns).run();
}

#define INSTANTIATE(W)                                                                                     \
  template LevelMatrix<W> galerkin_product(const WorkerPool&, const LevelMatrix<W>&, const NodeMatrix<W>&, \
                                           const NodeMatrix<W>&);
STARTILE_FOR_EACH_WIDENED(INSTANTIATE)

}  // namespace startile::detail
