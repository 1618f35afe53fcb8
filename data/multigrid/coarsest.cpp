#include "data/multigrid/coarsest.hpp"

#include <cmath>
#include <numeric>

namespace startile::detail {
namespace {

template <class W>
using Columns = std::vector<std::vector<W>>;

/// Makes the unit vectors A-orthonormal, the one of most energy first, until only `least` is left. That is Cholesky's
/// method with pivoting, and yields L⁻ᴴ.
template <class W>
Columns<W> conjugate_directions(const Columns<W>& a, double least) {
  const std::size_t n = a.size();
  std::vector<double> energy(n);
  for (std::size_t i = 0; i < n; ++i) energy[i] = real_part(a[i][i]);
  Columns<W> l;
  Columns<W> directions;
  for (auto pivot = std::ranges::max_element(energy); *pivot > least; pivot = std::ranges::max_element(energy)) {
    const std::size_t p = pivot - energy.begin();
    std::vector<W> column = a[p];
    std::vector<W> direction(n);
    direction[p] = 1;
    for (std::size_t k = 0; k < l.size(); ++k) {
      const W along = conjugate(l[k][p]);
      for (std::size_t i = 0; i < n; ++i) column[i] -= times(l[k][i], along);
      for (std::size_t i = 0; i < n; ++i) direction[i] -= times(directions[k][i], along);
    }
    const double factor = 1 / std::sqrt(*pivot);
    for (std::size_t i = 0; i < n; ++i) {
      column[i] *= factor;
      direction[i] *= factor;
      energy[i] -= real_product(column[i], column[i]);
    }
    *pivot = 0;
    l.push_back(std::move(column));
    directions.push_back(std::move(direction));
  }
  directions.resize(n, std::vector<W>(n));
  return directions;
}

/// This rank's rows of a small dense matrix.
template <class W, class Entry>
NodeMatrix<W> without_zeros(const Tops& tops, int rank, Entry entry) {
  Csr<W> rows{tops[rank]};
  for (Index i = tops[rank]; i < tops[rank + 1]; ++i) {
    for (Index j = 0; j < tops.back(); ++j) {
      if (entry(i, j) != W(0)) rows.columns.push_back(j), rows.values.push_back(entry(i, j));
    }
    rows.starts.push_back(std::ssize(rows.columns));
  }
  return node_matrix({tops, tops}, std::move(rows));
}

}  // namespace

// The level is so small that each rank which has some of it takes all of it.
template <class W>
InverseFactor<W> inverse_factor(const WorkerPool& pool, const LevelMatrix<W>& level) {
  const int b = level.a.height;
  std::vector<Index> nodes(level.a.own_rows() > 0 ? level.a.rows.back() : 0);
  std::iota(nodes.begin(), nodes.end(), 0);
  const Reach<W> a(pool.ranks(), level.a, {nodes});
  Buffer<double> roots(level.diagonal.size());
  for (Index i = 0; i < std::ssize(roots); ++i) roots[i] = level.diagonal[i] > 0 ? 1 / std::sqrt(level.masses()[i]) : 0;
  a.places.fill(roots, b);
  const auto root = [&](Index i) { return roots[a.places.of(i / b) * b + i % b]; };

  const Index n = std::ssize(nodes) * b;
  Columns<W> scaled(n, std::vector<W>(n));
  for (const Index node : nodes) {
    const NodeRow<W> row = a.row(node);
    for (int k = 0; k < row.count * b * b; ++k) {
      const Index i = node * b + k / b % b;
      const Index j = row.columns[k / b / b] * b + k % b;
      scaled[j][i] = root(i) * row.values[k] * root(j);
    }
  }
  Columns<W> f = n > 0 ? conjugate_directions(scaled, 16 * level.least_eigenvalue) : Columns<W>();
  double trace = 0;
  for (const std::vector<W>& column : f) {
    for (const W entry : column) trace += real_product(entry, entry);
  }
  std::vector<double> largest(n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i) largest[j] = std::max(largest[j], magnitude(f[j][i] *= root(i)));
  }
  Tops tops = level.a.rows;
  for (Index& top : tops) top *= b;
  const int rank = pool.ranks().rank();
  return {without_zeros<W>(tops, rank, [&](Index i, Index j) { return largest[j] > 0 ? f[j][i] / largest[j] : W(0); }),
          without_zeros<W>(tops, rank, [&](Index i, Index j) { return conjugate(f[i][j]) * largest[i]; }), 1 / trace};
}

#define INSTANTIATE(W) template InverseFactor<W> inverse_factor(const WorkerPool&, const LevelMatrix<W>&);
STARTILE_FOR_EACH_WIDENED(INSTANTIATE)

}  // namespace startile::detail
