#include "data/multigrid/prolongator.hpp"

#include <cmath>
#include <numeric>

#include "data/multigrid/accumulator.hpp"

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

template <class W>
struct RowSurvey {
  W sum = 0;
  int strong = 0;
};

/// Writes down which entries are strong. Inlined among calls, its sum would go through memory.
template <class W>
[[gnu::noinline]] RowSurvey<W> list_strong(NodeRow<W> row, const Strength* strengths, int* list) {
  RowSurvey<W> survey;
  for (int k = 0; k < row.count; ++k) {
    survey.sum += row.values[k];
    list[survey.strong] = k;
    survey.strong += strengths[k] != weak ? 1 : 0;
  }
  return survey;
}

/// Adds a row's smallest entries to its first, until at most so many are left. Returns how many.
template <class Room>
int keep_largest(Room row, int count, int most) {
  for (; count > most; --count) {
    int least = 1;
    for (int k = 2; k < count; ++k) least = magnitude(row.values[k]) < magnitude(row.values[least]) ? k : least;
    row.values[0] += row.values[least];
    row.values[least] = row.values[count - 1];
    row.columns[least] = row.columns[count - 1];
  }
  return count;
}

template <class W>
class Prolongation {
 public:
  Prolongation(const WorkerPool& pool, const LevelMatrix<W>& level, const LevelScales& scales,
               const NodeMatrix<Strength>& strengths, const Buffer<Index>& of_node, const Tops& coarse)
      : pool_(pool),
        level_(level),
        a_(level.a),
        scales_(scales),
        strengths_(strengths.values),
        of_node_(of_node),
        coarse_(coarse),
        aggregates_(pool.ranks(), coarse, {numbers_in_use()}),
        is_hub_(pool.ranks(), a_),
        place_of_aggregate_(of_node.size()) {
    for_each_run(pool, "prolongator", std::ssize(of_node), std::ssize(of_node), [&](Index first, Index end) {
      for (Index j = first; j < end; ++j)
        place_of_aggregate_[j] =
            static_cast<int>(of_node[j] != Aggregates::none ? aggregates_.of(of_node[j]) : aggregates_.size());
    });
  }

  /// For the constant. The step takes its length from the row's strong entries alone, and only the largest few results
  /// are kept, which costs hardly an iteration and shortens all that follows.
  [[nodiscard]] NodeMatrix<W> of_constant() const {
    const int most = level_.is_finest() ? 4 : 6;
    const double damping = level_.is_finest() ? 1.45 : 1.6;
    const auto write = [&](Index first, Index end, RowWriter<W>& writer) {
      RowSum<W, Extent<1>> sum(aggregates_.size() + 1, {});
      const auto find = scales_.places.finder();
      const auto item = aggregates_.item_finder();
      const int* aggregates = place_of_aggregate_.data();
      const Index nowhere = aggregates_.size();
      std::vector<int> strong;
      for (Index i = first; i < end; ++i) {
        const NodeRow<W> row = a_.row(i, 1);
        const Index own = aggregates[i];
        if (std::ssize(strong) <= row.count) strong.resize(row.count + 1);
        const RowSurvey<W> survey = list_strong(row, strengths_ + a_.starts[i], strong.data());
        const W row_sum = survey.sum;
        int count = own == nowhere || is_hub_(row.count) ? 0 : survey.strong;
        double pull = 0;
        W strong_sum = 0;
        sum.add(
            count, [&](int s) { return aggregates[find(row.columns[strong[s]])]; },
            [&](int s, W* total) {
              const W value = row.values[strong[s]];
              *total += value;
              strong_sum += value;
              pull += modulus(value);
            });
        // Along a line, 4/3 makes the interpolation linear.
        const double step = pull > 0 ? (count <= 2 ? 4.0 / 3 : damping) / (pull + modulus(row_sum - strong_sum)) : 0;

        const auto room = writer.open_row(count + 1);
        W others = 0;
        count = 1;
        sum.drain([&](Index place, const W* total) {
          const bool is_other = place != own;
          room.columns[count] = place;
          room.values[count] = -step * *total;
          others += static_cast<double>(is_other) * *total;
          count += static_cast<int>(is_other) & static_cast<int>(place != nowhere) &
                   static_cast<int>(!is_all_zero_bits(*total));
        });
        room.columns[0] = own;
        room.values[0] = 1.0 - step * (row_sum - others);
        count = own != nowhere ? keep_largest(room, count, most) : 0;
        for (int k = 0; k < count; ++k) room.columns[k] = item(room.columns[k]);
        writer.close_row(count);
      }
    };
    return build_rows<W>(pool_, "prolongator", {a_.rows, coarse_}, std::min(a_.entries(), most * a_.own_rows()), write);
  }

  /// For vectors V, with V = Q R on each aggregate. The step acts on V itself, and its result is multiplied by R⁺.
  [[nodiscard]] NodeMatrix<W> of_vectors(NearNullSpace<W>& near_null) const {
    const int vectors = near_null.vectors;
    const Buffer<W> v = std::move(near_null.values);
    const Buffer<W> inverses = factor_on_aggregates(v, near_null);
    // The weights bound the eigenvalues by 1, but an elastic body's stay below about 0.7.
    const double damping = vectors > 1 ? 2 : 1.5;
    const auto write = [&](auto b, auto k, Index first, Index end, RowWriter<W>& writer) {
      RowSum<W, decltype(b * k)> sum(aggregates_.size() + 1, b * k);
      std::vector<Index> places;
      std::vector<W> smoothed;
      for (Index i = first; i < end; ++i) {
        const NodeRow<W> row = a_.row(i);
        const auto column = [&](int e) { return scales_.places.of(row.columns[e]); };
        const auto aggregate = [&](int e) {
          return place_of_aggregate_[strengths_[a_.starts[i] + e] == weak ? i : column(e)];
        };
        if (of_node_[i] != Aggregates::none) {
          sum.add(
              1, [&](int /*e*/) { return place_of_aggregate_[i]; },
              [](int /*e*/, W* /*total*/) {});  // its own comes first
          sum.add(is_hub_(row.count) ? 0 : row.count, aggregate, [&](int e, W* total) {
            add_product<true>(b, b, k, row.values + Index{e} * (b * b), &v[column(e) * (b * k)], total);
          });
        }
        places.clear();
        smoothed.resize(sum.places().size() * b * k);
        sum.drain([&](Index place, const W* total) {
          if (place == aggregates_.size() || (b * k == 1 && !places.empty() && *total == W(0))) return;
          W* entry = &smoothed[places.size() * b * k];
          for (int e = 0; e < b * k; ++e) {
            entry[e] = (places.empty() ? v[i * b * k + e] : W(0)) - damping * scales_.weights[i * b + e / k] * total[e];
          }
          places.push_back(place);
        });
        const auto room = writer.add_row(std::ssize(places));
        std::fill_n(room.values, places.size() * b * k, W(0));
        for (std::size_t e = 0; e < places.size(); ++e) {
          room.columns[e] = aggregates_.item(places[e]);
          add_product<true>(b, k, k, &smoothed[e * b * k], &inverses[places[e] * k * k], room.values + e * b * k);
        }
      }
    };
    return build_rows<W>(pool_, "prolongator", {a_.rows, coarse_, a_.height, vectors},
                         std::min(a_.entries(), 10 * a_.own_rows()), [&](Index first, Index end, RowWriter<W>& writer) {
                           visit_extents<W>(a_.height, vectors,
                                            [&](auto b, auto k) { write(b, k, first, end, writer); });
                         });
  }

 private:
  [[nodiscard]] std::vector<Index> numbers_in_use() const {
    const Index top = coarse_[pool_.ranks().rank()];
    const Index bottom = coarse_[pool_.ranks().rank() + 1];
    std::vector<Index> foreign;
    if (bottom - top == coarse_.back()) return foreign;
    std::ranges::copy_if(of_node_, std::back_inserter(foreign),
                         [&](Index n) { return n != Aggregates::none && (n < top || n >= bottom); });
    return foreign;
  }

  /// Collective. Gives the coarse level R as its near-null space, and returns R⁺ for each aggregate that has a place.
  /// An unknown weighs as much as its diagonal entry, which travels as one more column.
  Buffer<W> factor_on_aggregates(const Buffer<W>& v, NearNullSpace<W>& coarse) const {
    const int b = a_.height;
    const int k = coarse.vectors;
    const auto write = [&](Index first, Index end, RowWriter<W>& writer) {
      for (Index i = first; i < end; ++i) {
        const bool is_member = of_node_[i] != Aggregates::none;
        const auto room = writer.add_row(is_member ? 1 : 0);
        for (int r = 0; is_member && r < b; ++r) {
          *room.columns = of_node_[i];
          *std::copy_n(&v[(i * b + r) * k], k, room.values + r * (k + 1)) = level_.masses()[i * b + r];
        }
      }
    };
    const NodeMatrix<W> members =
        by_columns(pool_, build_rows<W>(pool_, "prolongator", {a_.rows, coarse_, b, k + 1}, a_.own_rows(), write));
    Buffer<W> inverses(aggregates_.size() * k * k);
    coarse.values = Buffer<W>(members.own_rows() * k * k);
    for_each_run(pool_, "prolongator", members.own_rows(), members.entries() * b * k * k, [&](Index first, Index end) {
      std::vector<W> own;
      std::vector<double> weights;
      for (Index n = first; n < end; ++n) {
        const NodeRow<W> row = members.row(n);
        own.clear();
        weights.clear();
        for (const W* unknown = row.values; unknown != row.values + row.count * members.entry_size();
             unknown += k + 1) {
          own.insert(own.end(), unknown, unknown + k);
          weights.push_back(real_part(unknown[k]));
        }
        const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
        for (double& weight : weights) weight /= total;
        orthonormalise(own, weights, k, &coarse.values[n * k * k], &inverses[n * k * k]);
      }
    });
    aggregates_.fill(inverses, k * k);
    return inverses;
  }

  const WorkerPool& pool_;
  const LevelMatrix<W>& level_;
  const NodeMatrix<W>& a_;
  const LevelScales& scales_;
  const Strength* strengths_;
  const Buffer<Index>& of_node_;
  const Tops& coarse_;
  Ghosts aggregates_;
  HubTest is_hub_;
  /// For each node that has a place. The place after the last stands for none.
  Buffer<int> place_of_aggregate_;
};

}  // namespace

template <class W>
NodeMatrix<W> smoothed_prolongator(const WorkerPool& pool, const LevelMatrix<W>& level, const LevelScales& scales,
                                   const NodeMatrix<Strength>& strengths, const Buffer<Index>& of_node,
                                   const Tops& coarse, NearNullSpace<W>& near_null) {
  const Prolongation<W> prolongation(pool, level, scales, strengths, of_node, coarse);
  return near_null.vectors == 0 ? prolongation.of_constant() : prolongation.of_vectors(near_null);
}

#define INSTANTIATE(W)                                                                                        \
  template NodeMatrix<W> smoothed_prolongator(const WorkerPool&, const LevelMatrix<W>&, const LevelScales&,   \
                                              const NodeMatrix<Strength>&, const Buffer<Index>&, const Tops&, \
                                              NearNullSpace<W>&);
STARTILE_FOR_EACH_WIDENED(INSTANTIATE)

}  // namespace startile::detail
