#include <cmath>

#include "data/multigrid/accumulator.hpp"
#include "data/multigrid/prolongator.hpp"

namespace startile::detail {
namespace {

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

}  // namespace

template <class W>
NodeMatrix<W> scalar_prolongator(const WorkerPool& pool, const LevelMatrix<W>& level, const LevelScales& scales,
                                 const NodeMatrix<Strength>& strengths, const PlacedAggregates& aggregates,
                                 Index longest_smoothed) {
  const NodeMatrix<W>& a = level.a;
  const int most = level.is_finest() ? 4 : 6;
  const double damping = level.is_finest() ? 1.45 : 1.6;
  const auto write = [&](Index first, Index end, RowWriter<W>& writer) {
    RowSum<W, Extent<1>> sum(aggregates.nowhere() + 1, {});
    const auto find = scales.places.finder();
    const auto item = aggregates.places.item_finder();
    const int* of_node = aggregates.of_node.data();
    const Index nowhere = aggregates.nowhere();
    std::vector<int> strong;
    for (Index i = first; i < end; ++i) {
      const NodeRow<W> row = a.row(i, 1);
      const Index own = of_node[i];
      if (std::ssize(strong) <= row.count) strong.resize(row.count + 1);
      const RowSurvey<W> survey = list_strong(row, strengths.values + a.starts[i], strong.data());
      const W row_sum = survey.sum;
      int count = own == nowhere || row.count > longest_smoothed ? 0 : survey.strong;
      double pull = 0;
      W strong_sum = 0;
      sum.add(
          count, [&](int s) { return of_node[find(row.columns[strong[s]])]; },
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
  return build_rows<W>(pool, "prolongator", {a.rows, aggregates.tops}, std::min(a.entries(), most * a.own_rows()),
                       write);
}

#define INSTANTIATE(W)                                                                                    \
  template NodeMatrix<W> scalar_prolongator(const WorkerPool&, const LevelMatrix<W>&, const LevelScales&, \
                                            const NodeMatrix<Strength>&, const PlacedAggregates&, Index);
STARTILE_FOR_EACH_WIDENED(INSTANTIATE)

}  // namespace startile::detail
