#pragma once

#include "data/dense/tiles.hpp"
#include "data/sparse/packed_rows.hpp"

namespace startile::detail {

/// A PackedRows as tiles. One without rows is left out of its tasks.
template <class T>
struct ResidentRows {
  ResidentRows() = default;
  ResidentRows(const std::shared_ptr<Context>& context, PackedRows<T> rows) {
    if (rows.starts.size() == 1) return;
    format = rows.format;
    starts = {context, std::move(rows.starts)};
    offsets = {context, std::move(rows.offsets)};
    values = {context, std::move(rows.values)};
  }

  [[nodiscard]] double bytes() const { return starts.bytes() + offsets.bytes() + values.bytes(); }

  RowsFormat format;
  Resident<std::uint32_t> starts;
  Resident<std::uint16_t> offsets;
  Resident<T> values;
};

}  // namespace startile::detail
