#include "data/sparse/packed_rows.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>

namespace startile::detail {

RowPacker::RowPacker(Index rows, Index entries) {
  rows_.starts.reserve(rows + 1);
  rows_.values.reserve(entries);
  distances_.reserve(entries);
}

template <class Visit>
void RowPacker::for_each_entry(Visit visit) const {
  for (int row = 0; row < height(); ++row) {
    for (Index k = rows_.starts[row]; k < rows_.starts[row + 1]; ++k) visit(row, distances_[k], rows_.values[k]);
  }
}

Stages RowPacker::stages() const {
  Stages stages{1};
  int limit = height();  // the first later row in whose column the current stage has an entry
  for (int row = 0; row < height(); ++row) {
    const std::span distances(distances_.data() + rows_.starts[row], distances_.data() + rows_.starts[row + 1]);
    const auto in_stage = [&](int distance) {
      return distance < 0 && row + distance >= stages.starts[stages.count - 1];
    };
    if (row == limit || std::any_of(distances.begin(), distances.end(), in_stage)) {
      if (stages.count == Stages::most) return {};
      stages.starts[stages.count++] = row;
      limit = height();
    }
    for (const int distance : distances) limit = distance > 0 ? std::min(limit, row + distance) : limit;
  }
  stages.starts[stages.count] = height();
  return stages;
}

RowPacker RowPacker::rows(const Buffer<int>& which) const {
  RowPacker some(std::ssize(which), std::ssize(distances_));
  for (const int row : which) {
    for (Index k = rows_.starts[row]; k < rows_.starts[row + 1]; ++k) some.add(distances_[k], rows_.values[k]);
    some.end_row();
  }
  return some;
}

RowPacker RowPacker::columns(const Buffer<int>& which) const {
  std::vector<int> place_of(height(), -1);
  for (int k = 0; k < std::ssize(which); ++k) place_of[which[k]] = k;

  RowPacker turned(0, 0);
  Buffer<std::uint32_t>& starts = turned.rows_.starts;
  starts.assign(which.size() + 2, 0);
  for_each_entry([&](int row, int distance, double /*value*/) {
    if (const int place = place_of[row + distance]; place >= 0) ++starts[place + 2];
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  turned.distances_.resize(starts.back());
  turned.rows_.values.resize(starts.back());
  for_each_entry([&](int row, int distance, double value) {
    const int place = place_of[row + distance];
    if (place < 0) return;
    turned.distances_[starts[place + 1]] = -distance;
    turned.rows_.values[starts[place + 1]++] = value;
  });
  starts.pop_back();
  return turned;
}

PackedRows<double> RowPacker::finish(bool may_narrow) && {
  rows_.set_offsets(Buffer<int>(std::move(distances_)), may_narrow);
  return std::move(rows_);
}

RowsFormat pack_offsets(const Buffer<int>& distances, bool may_narrow, Buffer<std::uint16_t>& offsets) {
  int least = 0;
  int most = 0;
  for (const int distance : distances) {
    least = std::min(least, distance);
    most = std::max(most, distance);
  }
  const bool wide = !may_narrow || Index{most} - least > UINT16_MAX;
  offsets.resize(distances.size() * (wide ? 2 : 1));
  if (!wide) {
    std::transform(distances.begin(), distances.end(), offsets.begin(), [&](int distance) { return distance - least; });
  } else if (!distances.empty()) {
    std::memcpy(offsets.data(), distances.data(), distances.size() * sizeof(int));
  }
  return {wide, wide ? 0 : least};
}

}  // namespace startile::detail
