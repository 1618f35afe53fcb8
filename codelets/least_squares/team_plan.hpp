// How a team of thread blocks shares a small matrix that stays in their shared memory.
#pragma once

#include <algorithm>
#include <optional>

#include "config/scalar.hpp"

namespace startile::detail {

/// Each member holds some consecutive rows, and every vector whole. Its shared memory has, in this order: two boxes for
/// what it tells the others, the rows, one element for each of those, and the vectors.
struct TeamPlan {
  int rows = 0;
  int cols = 0;
  int vectors = 0;
  int element_size = 0;
  int members = 1;

  [[nodiscard]] STARTILE_HOST_DEVICE int first_row(int member) const {
    return static_cast<int>(Index{rows} * member / members);
  }
  [[nodiscard]] STARTILE_HOST_DEVICE int rows_of(int member) const { return first_row(member + 1) - first_row(member); }
  [[nodiscard]] STARTILE_HOST_DEVICE int holder(int row) const {
    return static_cast<int>(((Index{row} + 1) * members - 1) / rows);
  }
  [[nodiscard]] STARTILE_HOST_DEVICE int most_rows() const { return ceil_div(rows, members); }

  /// A box is a double and, from byte 16 on, a vector. These are offsets in bytes.
  static constexpr int box_vector = 16;
  [[nodiscard]] STARTILE_HOST_DEVICE Index box(int k) const {
    return k * (box_vector + ceil_div<Index>(Index{cols} * element_size, box_vector) * box_vector);
  }
  [[nodiscard]] STARTILE_HOST_DEVICE Index row(int k) const { return box(2) + Index{k} * cols * element_size; }
  [[nodiscard]] STARTILE_HOST_DEVICE Index row_elements() const { return row(most_rows()); }
  [[nodiscard]] STARTILE_HOST_DEVICE Index vector(int k) const {
    return row_elements() + (most_rows() + Index{k} * cols) * element_size;
  }
  [[nodiscard]] STARTILE_HOST_DEVICE Index bytes() const { return vector(vectors); }

  /// With as few members from eight on as fit, since each reads the boxes of all. Nothing if too many would be needed.
  [[nodiscard]] std::optional<TeamPlan> fitted(int most_members, Index bytes_each) const {
    TeamPlan plan = *this;
    for (plan.members = std::min({8, rows, most_members}); plan.members >= 1 && plan.members <= most_members;
         ++plan.members) {
      if (plan.bytes() <= bytes_each) return plan;
    }
    return std::nullopt;
  }
};

}  // namespace startile::detail
