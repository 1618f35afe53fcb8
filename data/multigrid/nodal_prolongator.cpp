// On each aggregate, the vectors are V = Q R. The Jacobi step acts on V itself, and its result is multiplied by R⁺.
#include <cmath>
#include <numeric>

#include "data/multigrid/accumulator.hpp"
#include "data/multigrid/prolongator.hpp"

namespace startile::detail {
namespace {

/// Makes a matrix's k columns orthonormal in the mean that `weights` gives its rows, by Gram-Schmidt, so that V = Q R.
/// A column that depends on earlier ones is dropped: its row of R is zero. `inverse` gets R⁺, with V R⁺ = Q.
template <class W>
void orthonormalise(std::vector<W>& v, const std::vector<double>& weights, int k, W* r, W* inverse) {
  const auto mean_product = [&](int p, int q) {
    W sum = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) sum += weights[i] * times(conjugate(v[i * k + p]), v[i * k + q]);
    return sum;
  };
  std::fill_n(r, k * k, W(0));
  std::fill_n(inverse, k * k, W(0));
  for (int q = 0; q < k; ++q) {
    const double before = real_part(mean_product(q, q));
    inverse[q * k + q] = 1;
    for (int pass = 0; pass < 2; ++pass) {
      for (int p = 0; p < q; ++p) {
        const W along = mean_product(p, q);
        r[p * k + q] += along;
        for (std::size_t i = 0; i < weights.size(); ++i) v[i * k + q] -= times(v[i * k + p], along);
        for (int i = 0; i <= p; ++i) inverse[i * k + q] -= times(inverse[i * k + p], along);
      }
    }
    const double after = real_part(mean_product(q, q));
    const double factor = after > 1e-18 * before ? 1 / std::sqrt(after) : 0;
    r[q * k + q] = after * factor;
    for (std::size_t i = 0; i < weights.size(); ++i) v[i * k + q] *= factor;
    for (int i = 0; i <= q; ++i) inverse[i * k + q] *= factor;
  }
}

/// Collective. Gives the coarse level R as its near-null space, and returns R⁺ for each aggregate that has a place.
/// An unknown weighs as much as its diagonal entry, which travels as one more column.
template <class W>
Buffer<W> factor_on_aggregates(const WorkerPool& pool, const LevelMatrix<W>& level, const PlacedAggregates& aggregates,
                               const Buffer<W>& v, NearNullSpace<W>& coarse) {
  const NodeMatrix<W>& a = level.a;
  const int b = a.height;
  const int k = coarse.vectors;
  const auto write = [&](Index first, Index end, RowWriter<W>& writer) {
    for (Index i = first; i < end; ++i) {
      const bool is_member = aggregates.of_node[i] != aggregates.nowhere();
      const auto room = writer.add_row(is_member ? 1 : 0);
      for (int r = 0; is_member && r < b; ++r) {
        *room.columns = aggregates.places.item(aggregates.of_node[i]);
        *std::copy_n(&v[(i * b + r) * k], k, room.values + r * (k + 1)) = level.masses()[i * b + r];
      }
    }
  };
  const NodeMatrix<W> members =
      by_columns(pool, build_rows<W>(pool, "prolongator", {a.rows, aggregates.tops, b, k + 1}, a.own_rows(), write));
  Buffer<W> inverses(aggregates.places.size() * k * k);
  coarse.values = Buffer<W>(members.own_rows() * k * k);
  for_each_run(pool, "prolongator", members.own_rows(), members.entries() * b * k * k, [&](Index first, Index end) {
    std::vector<W> own;
    std::vector<double> weights;
    for (Index n = first; n < end; ++n) {
      const NodeRow<W> row = members.row(n);
      own.clear();
      weights.clear();
      for (const W* unknown = row.values; unknown != row.values + row.count * members.entry_size(); unknown += k + 1) {
        own.insert(own.end(), unknown, unknown + k);
        weights.push_back(real_part(unknown[k]));
      }
      const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
      for (double& weight : weights) weight /= total;
      orthonormalise(own, weights, k, &coarse.values[n * k * k], &inverses[n * k * k]);
    }
  });
  aggregates.places.fill(inverses, k * k);
  return inverses;
}

}  // namespace

template <class W>
NodeMatrix<W> nodal_prolongator(const WorkerPool& pool, const LevelMatrix<W>& level, const LevelScales& scales,
                                const NodeMatrix<Strength>& strengths, const PlacedAggregates& aggregates,
                                Index longest_smoothed, const NearNullSpace<W>& near_null,
                                NearNullSpace<W>& coarse_near_null) {
  const NodeMatrix<W>& a = level.a;
  const int vectors = near_null.vectors;
  const Buffer<W>& v = near_null.values;
  coarse_near_null.vectors = vectors;
  const Buffer<W> inverses = factor_on_aggregates(pool, level, aggregates, v, coarse_near_null);
  // The weights bound the eigenvalues by 1, but an elastic body's stay below about 0.7.
  const double damping = vectors > 1 ? 2 : 1.5;
  const auto write = [&](auto b, auto k, Index first, Index end, RowWriter<W>& writer) {
    RowSum<W, decltype(b * k)> sum(aggregates.nowhere() + 1, b * k);
    std::vector<Index> places;
    std::vector<W> smoothed;
    for (Index i = first; i < end; ++i) {
      const NodeRow<W> row = a.row(i);
      const auto column = [&](int e) { return scales.places.of(row.columns[e]); };
      const auto aggregate = [&](int e) {
        return aggregates.of_node[strengths.values[a.starts[i] + e] == weak ? i : column(e)];
      };
      if (aggregates.of_node[i] != aggregates.nowhere()) {
        sum.begin_with(aggregates.of_node[i]);
        sum.add(row.count > longest_smoothed ? 0 : row.count, aggregate, [&](int e, W* total) {
          add_product<true>(b, b, k, row.values + Index{e} * (b * b), &v[column(e) * (b * k)], total);
        });
      }
      places.clear();
      smoothed.resize(sum.places().size() * b * k);
      sum.drain([&](Index place, const W* total) {
        if (place == aggregates.nowhere() || (b * k == 1 && !places.empty() && *total == W(0))) return;
        W* entry = &smoothed[places.size() * b * k];
        for (int e = 0; e < b * k; ++e) {
          entry[e] = (places.empty() ? v[i * b * k + e] : W(0)) - damping * scales.weights[i * b + e / k] * total[e];
        }
        places.push_back(place);
      });
      const auto room = writer.add_row(std::ssize(places));
      std::fill_n(room.values, places.size() * b * k, W(0));
      for (std::size_t e = 0; e < places.size(); ++e) {
        room.columns[e] = aggregates.places.item(places[e]);
        add_product<true>(b, k, k, &smoothed[e * b * k], &inverses[places[e] * k * k], room.values + e * b * k);
      }
    }
  };
  const auto write_any = [&](Index first, Index end, RowWriter<W>& writer) {
    visit_extents<W>(a.height, vectors, [&](auto b, auto k) { write(b, k, first, end, writer); });
  };
  const Index room = std::min(a.entries(), 10 * a.own_rows());
  return build_rows<W>(pool, "prolongator", {a.rows, aggregates.tops, a.height, vectors}, room, write_any);
}

#define INSTANTIATE(W)                                                                                   \
  template NodeMatrix<W> nodal_prolongator(const WorkerPool&, const LevelMatrix<W>&, const LevelScales&, \
                                           const NodeMatrix<Strength>&, const PlacedAggregates&, Index,  \
                                           const NearNullSpace<W>&, NearNullSpace<W>&);
STARTILE_FOR_EACH_WIDENED(INSTANTIATE)

}  // namespace startile::detail
