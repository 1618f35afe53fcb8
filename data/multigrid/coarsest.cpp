#include "data/multigrid/coarsest.hpp"

#include <cmath>
#include <numeric>

namespace startile::detail {
namespace {

template <class W>
using Columns = std::vector<std::vector<W>>;

/// Makes the unit vectors A-orthonormal, the one of most energy first, until only `least` is left. That is Cholesky's
/// method with pivoting, and yields L⁻ᴴ. Given both A and Aᴴ, it makes two sets that are so to each other.
template <class W>
std::vector<Columns<W>> conjugate_directions(const std::vector<Columns<W>>& sides, double least) {
  const std::size_t n = sides[0].size();
  std::vector<W> energy(n);
  for (std::size_t i = 0; i < n; ++i) energy[i] = sides[0][i][i];
  std::vector<Columns<W>> l(sides.size());
  std::vector<Columns<W>> directions(sides.size());
  const auto largest = [&] { return std::ranges::max_element(energy, {}, real_part<W>); };
  for (auto pivot = largest(); pivot != energy.end() && real_part(*pivot) > least; pivot = largest()) {
    const std::size_t p = pivot - energy.begin();
    const std::size_t done = l[0].size();
    const W root = sides.size() == 1 ? std::sqrt(real_part(*pivot)) : std::sqrt(*pivot);
    for (std::size_t side = 0; side < sides.size(); ++side) {
      std::vector<W> column = sides[side][p];
      std::vector<W> direction(n);
      direction[p] = 1;
      for (std::size_t k = 0; k < done; ++k) {
        const W along = conjugate(l[sides.size() - 1 - side][k][p]);
        for (std::size_t i = 0; i < n; ++i) column[i] -= times(l[side][k][i], along);
        for (std::size_t i = 0; i < n; ++i) direction[i] -= times(directions[side][k][i], along);
      }
      const W factor = 1.0 / (side == 0 ? root : conjugate(root));
      for (std::size_t i = 0; i < n; ++i)
        column[i] = times(column[i], factor), direction[i] = times(direction[i], factor);
      l[side].push_back(std::move(column));
      directions[side].push_back(std::move(direction));
    }
    for (std::size_t i = 0; i < n; ++i) energy[i] -= times(l.front()[done][i], conjugate(l.back()[done][i]));
    *pivot = 0;
  }
  for (Columns<W>& of_side : directions) of_side.resize(n, std::vector<W>(n));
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
InverseFactor<W> inverse_factor(const WorkerPool& pool, const LevelMatrix<W>& level, bool is_hermitian) {
  const int b = level.a.height;
  std::vector<Index> nodes(level.a.own_rows() > 0 ? level.a.rows.back() : 0);
  std::iota(nodes.begin(), nodes.end(), 0);
  const Reach<W> a(pool.ranks(), level.a, {nodes});
  Buffer<double> roots(level.diagonal.size());
  for (Index i = 0; i < std::ssize(roots); ++i) roots[i] = level.diagonal[i] > 0 ? 1 / std::sqrt(level.masses()[i]) : 0;
  a.places.fill(roots, b);
  const auto root = [&](Index i) { return roots[a.places.of(i / b) * b + i % b]; };

  const Index n = std::ssize(nodes) * b;
  std::vector sides(is_hermitian ? 1 : 2, Columns<W>(n, std::vector<W>(n)));
  for (const Index node : nodes) {
    const NodeRow<W> row = a.row(node);
    for (int k = 0; k < row.count * b * b; ++k) {
      const Index i = node * b + k / b % b;
      const Index j = row.columns[k / b / b] * b + k % b;
      sides[0][j][i] = root(i) * row.values[k] * root(j);
      if (!is_hermitian) sides[1][i][j] = conjugate(sides[0][j][i]);
    }
  }
  std::vector<Columns<W>> directions = conjugate_directions(sides, 16 * level.least_eigenvalue);
  Columns<W>& f = directions.front();
  Columns<W>& g = directions.back();
  double trace = 0;
  for (const std::vector<W>& column : f) {
    for (const W entry : column) trace += real_product(entry, entry);
  }
  std::vector<double> largest(n);
  for (Index j = 0; j < n; ++j) {
    for (Index i = 0; i < n; ++i) largest[j] = std::max(largest[j], magnitude(f[j][i] *= root(i)));
    for (Index i = 0; i < n && !is_hermitian; ++i) g[j][i] *= root(i);
  }
  Tops tops = level.a.rows;
  for (Index& top : tops) top *= b;
  const int rank = pool.ranks().rank();
  return {without_zeros<W>(tops, rank, [&](Index i, Index j) { return largest[j] > 0 ? f[j][i] / largest[j] : W(0); }),
          without_zeros<W>(tops, rank, [&](Index i, Index j) { return conjugate(g[i][j]) * largest[i]; }), 1 / trace};
}

#define INSTANTIATE(W) template InverseFactor<W> inverse_factor(const WorkerPool&, const LevelMatrix<W>&, bool);
STARTILE_FOR_EACH_WIDENED(INSTANTIATE)

}  // namespace startile::detail
