#include "data/multigrid/strength.hpp"

#include <cmath>

namespace startile::detail {

namespace {

struct Thresholds {
  /// For an entry over the geometric mean of the largest in its row and in its column.
  double mutual;
  /// For an entry over the largest in its row.
  double one_way;
};
constexpr Thresholds for_scalars{0.25, 0.25};
constexpr Thresholds for_nodes{0.07, 0.03};

/// Stretched bilinear elements have positive entries across the strong direction, which cancel negative ones that are
/// a quarter of the largest. So the thresholds rise with a row's largest positive entry, over its largest negative one.
double raised_by(double positive) { return std::min(0.4 * positive, 0.2); }

/// A node needs no coarse level if its other entries are less than this part of its diagonal.
constexpr double dominated = 0.25;

/// Collective. size(k) is how much the kth entry pulls, and not positive on the diagonal.
template <class W, class Size>
NodeMatrix<Strength> compare_entries(const WorkerPool& pool, const LevelMatrix<W>& level, const Ghosts& places,
                                     Thresholds least_strong, Size size) {
  const NodeMatrix<W>& a = level.a;
  const Index ordinary = longest_ordinary_row(pool.ranks(), a);
  // 1 / √(the largest size in a row); 0 for a dominated one, and negative for a hub. Neither is anyone's equal.
  Buffer<double> scales(places.size());
  Buffer<float> rises(a.own_rows());
  for_each_run(pool, "strength", a.own_rows(), a.entries(), [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) {
      double largest = 0;
      double least = 0;
      double twice_sum = 0;
      for (Index k = a.starts[i]; k < a.ends[i]; ++k) {
        const double own = size(k) * static_cast<double>(a.columns[k] != a.first_row + i);
        largest = std::max(largest, own);
        least = std::min(least, own);
        twice_sum += own + std::abs(own);
      }
      const double* own = &level.diagonal[i * a.height];
      const double diagonal = *std::max_element(own, own + a.height);
      const double sign = a.row(i).count > ordinary ? -1 : 1;
      scales[i] = diagonal > 0 && twice_sum > 2 * dominated * diagonal ? sign / std::sqrt(largest) : 0;
      rises[i] = static_cast<float>(raised_by(-least * scales[i] * scales[i]));
    }
  });
  places.fill(scales);

  Buffer<Strength> strengths(a.entries());
  for_each_run(pool, "strength", a.own_rows(), a.entries(), [&](Index first, Index end) {
    const auto find = places.finder();
    const auto positive_part = [](double x) { return 0.5 * (x + std::abs(x)); };  // without a branch
    const Index* columns = a.columns.data();
    const double* all = scales.data();
    Strength* out = strengths.data();
    for (Index i = first; i < end; ++i) {
      const double scale = all[i];
      const Thresholds own{least_strong.mutual + rises[i], least_strong.one_way + rises[i]};
      for (Index k = a.starts[i], last = a.ends[i]; k < last; ++k) {
        const double ratio = positive_part(size(k)) * positive_part(scale) * positive_part(all[find(columns[k])]);
        const int graded = std::min(static_cast<int>(ratio * (UINT8_MAX - int{mutual})) + mutual, UINT8_MAX);
        const int follows = static_cast<int>(size(k) * scale * scale >= own.one_way);
        out[k] = static_cast<Strength>((graded & -static_cast<int>(ratio >= own.mutual)) | follows);
      }
    }
  });
  return a.with_values(std::move(strengths));
}

/// Collective. For one unknown and one vector v: −aᵢⱼ, turned by the phases of vᵢ and vⱼ. Otherwise an entry's
/// Frobenius norm, with each node's unknowns scaled to its largest diagonal entry.
template <class W>
Buffer<double> entry_sizes(const WorkerPool& pool, const LevelMatrix<W>& level, const LevelScales& scales,
                           const NearNullSpace<W>& near_null) {
  const NodeMatrix<W>& a = level.a;
  const int b = a.height;
  Buffer<double> node_roots(scales.places.size());
  for (Index place = 0; place < scales.places.size(); ++place) {
    double least = HUGE_VAL;
    for (const double root : std::span(scales.inverse_roots).subspan(place * b, b))
      least = root > 0 ? std::min(least, root) : least;
    node_roots[place] = 1 / least;
  }
  const auto phase = [&](Index place) {
    const W value = near_null.values[place];
    return value != W(0) ? value / modulus(value) : W(1);
  };
  Buffer<double> sizes(a.entries());
  for_each_run(pool, "strength", a.own_rows(), a.entries() * b * b, [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) {
      for (Index k = a.starts[i]; k < a.ends[i]; ++k) {
        const Index j = scales.places.of(a.columns[k]);
        const W* entry = a.values + k * b * b;
        double square = 0;
        for (int r = 0; r < b; ++r) {
          for (int c = 0; c < b; ++c) {
            const W scaled = entry[r * b + c] * scales.inverse_roots[i * b + r] * scales.inverse_roots[j * b + c];
            square += real_product(scaled, scaled);
          }
        }
        sizes[k] = i == j                       ? 0
                   : b * near_null.vectors == 1 ? -real_product(phase(i), times(*entry, phase(j)))
                                                : std::sqrt(square) * node_roots[i] * node_roots[j];
      }
    }
  });
  return sizes;
}

}  // namespace

template <class W>
NodeMatrix<Strength> strength_of(const WorkerPool& pool, const LevelMatrix<W>& level, const LevelScales& scales,
                                 const NearNullSpace<W>& near_null) {
  if (near_null.vectors == 0) {
    return compare_entries(pool, level, scales.places, for_scalars,
                           [values = level.a.values](Index k) { return -real_part(values[k]); });
  }
  const Buffer<double> sizes = entry_sizes(pool, level, scales, near_null);
  return compare_entries(pool, level, scales.places, level.a.height * near_null.vectors == 1 ? for_scalars : for_nodes,
                         [&](Index k) { return sizes[k]; });
}

#define INSTANTIATE(W)                                                                                    \
  template NodeMatrix<Strength> strength_of(const WorkerPool&, const LevelMatrix<W>&, const LevelScales&, \
                                            const NearNullSpace<W>&);
STARTILE_FOR_EACH_WIDENED(INSTANTIATE)

}  // namespace startile::detail
