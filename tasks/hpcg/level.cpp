#include "tasks/hpcg/level.hpp"

#include "data/sparse/sparse_blocks.hpp"

namespace startile::detail {
namespace {

enum Outside { everything, earlier_blocks, own_rank, coarse_rows, kinds_of_outside };
using Couplings = std::vector<Coupling<double>>;

struct StagedRows {
  Stages stages{};
  PackedRows<double> rows{};
};

/// A LevelBlock in plain memory.
struct SplitBlock {
  StagedRows lower;
  StagedRows upper;
  StagedRows lower_at_coarse;
  StagedRows upper_from_coarse;
  Buffer<double> diagonal;
  Buffer<int> anchors;
};

void append(Csr<double>& rows, Index column, double value) {
  rows.columns.push_back(column);
  rows.values.push_back(value);
}

void end_row(Csr<double>& rows) { rows.starts.push_back(std::ssize(rows.columns)); }

/// The rows that `which` lists, or all, with their entries from column `left` to before `right`.
Couplings couplings_of(const Csr<double>& rows, const Buffer<int>* which, Index left, Index right, const Axis& cuts) {
  if (rows.columns.empty()) return {};
  Csr<double> part;
  for (Index k = 0; k < (which != nullptr ? std::ssize(*which) : rows.rows()); ++k) {
    const Index row = which != nullptr ? (*which)[k] : k;
    for (Index e = rows.starts[row]; e < rows.starts[row + 1]; ++e) {
      if (rows.columns[e] >= left && rows.columns[e] < right) append(part, rows.columns[e], rows.values[e]);
    }
    end_row(part);
  }
  return find_couplings(RowBlock<double>(part, 0, part.rows()), cuts, true);
}

SplitBlock split(const GridLevel& level, Index block, bool plain, std::span<Couplings> outside) {
  const Axis& cuts = level.blocks.rows;
  const Index top = cuts.start(block);
  const Index height = cuts.extent(block);
  SplitBlock made;
  made.diagonal.assign(height, 0);
  if (level.coarse_points) made.anchors = level.coarse_points(block);

  RowPacker lower(height, height * level.longest_row);
  RowPacker upper(height, plain ? 0 : height * level.longest_row);
  Csr<double> others;
  others.starts.reserve(height + 1);
  Index row = top;
  level.rows(block, [&](std::span<const Index> columns, std::span<const double> values) {
    const auto is_own = [&](Index column) { return column >= top && column < top + height; };
    for (std::size_t k = 0; k < columns.size(); ++k) {
      if (!is_own(columns[k])) {
        append(others, columns[k], values[k]);
      } else if (columns[k] == row) {
        made.diagonal[row - top] = values[k];
      } else if (columns[k] < row || plain) {
        lower.add(static_cast<int>(columns[k] - row), values[k]);
      }
    }
    // In reverse, so that a sweep in either direction meets the newest x last.
    for (std::size_t k = plain ? 0 : columns.size(); k-- > 0;) {
      if (columns[k] > row && is_own(columns[k])) upper.add(static_cast<int>(columns[k] - row), values[k]);
    }
    lower.end_row();
    if (!plain) upper.end_row();
    end_row(others);
    ++row;
  });

  outside[everything] = couplings_of(others, nullptr, 0, cuts.size(), cuts);
  if (!plain) {
    const Index first = cuts.start(level.first_block);
    outside[earlier_blocks] = couplings_of(others, nullptr, first, top, cuts);
    outside[own_rank] = couplings_of(others, nullptr, first, cuts.start(level.first_block + level.own_blocks), cuts);
    outside[coarse_rows] = couplings_of(others, &made.anchors, 0, cuts.size(), cuts);
    made.lower_at_coarse.rows = lower.rows(made.anchors).finish(true);
    made.upper_from_coarse.rows = upper.columns(made.anchors).finish(true);
    made.upper.stages = upper.stages();
    made.upper.rows = std::move(upper).finish(true);
  }
  made.lower.stages = lower.stages();
  made.lower.rows = std::move(lower).finish(!plain);
  return made;
}

LevelRows as_tiles(const std::shared_ptr<Context>& context, StagedRows& staged) {
  return {{context, std::move(staged.rows)}, staged.stages};
}

}  // namespace

Level::Level(const std::shared_ptr<Context>& context, const GridLevel& rows, bool plain,
             std::shared_ptr<TransportQueue> queue) {
  std::vector<SplitBlock> parts(rows.own_blocks);
  std::vector<Couplings> couplings(rows.own_blocks * kinds_of_outside);
  const auto couplings_for = [&](Index k) {
    return std::span(couplings).subspan(k * kinds_of_outside, kinds_of_outside);
  };
  context->pool().together("pack", rows.own_blocks,
                           [&](Index k) { parts[k] = split(rows, rows.first_block + k, plain, couplings_for(k)); });
  halo_.emplace(context, rows.blocks, point_into_halo<double>(rows.blocks, context->rank(), couplings),
                std::move(queue));

  for (Index k = 0; k < rows.own_blocks; ++k) {
    SplitBlock& part = parts[k];
    const auto exterior = [&](Outside kind) { return Exterior<double>(context, std::move(couplings_for(k)[kind])); };
    blocks_.push_back({rows.first_block + k,
                       as_tiles(context, part.lower),
                       as_tiles(context, part.upper),
                       {context, std::move(part.diagonal)},
                       {context, std::move(part.anchors)},
                       as_tiles(context, part.lower_at_coarse),
                       as_tiles(context, part.upper_from_coarse),
                       exterior(everything),
                       exterior(earlier_blocks),
                       exterior(own_rank),
                       exterior(coarse_rows)});
  }
}

}  // namespace startile::detail
