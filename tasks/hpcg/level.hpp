#pragma once

#include <optional>

#include "codelets/hpcg/multigrid.hpp"
#include "data/problems/grid_level.hpp"
#include "tasks/sparse/exterior.hpp"
#include "tasks/sparse/resident_rows.hpp"

namespace startile::detail {

struct LevelRows : ResidentRows<double> {
  Stages stages{};
};

/// A block of rows of A = L + D + U + C, where C is what lies in other blocks' columns. Its rows in the next level's
/// block are called coarse. A plain level has only `lower`, which then holds L + U, `diagonal`, `anchors` and
/// `outside`.
struct LevelBlock {
  Index index = 0;
  LevelRows lower{};
  LevelRows upper{};
  Resident<double> diagonal{};
  /// The coarse rows, L's entries in those, and U's in their columns.
  Resident<int> anchors{};
  LevelRows lower_at_coarse{};
  LevelRows upper_from_coarse{};
  /// All of C; its parts in this rank's earlier blocks, and in all of this rank's; and its coarse rows.
  Exterior<double> outside{};
  Exterior<double> earlier{};
  Exterior<double> on_rank{};
  Exterior<double> outside_at_coarse{};
};

/// A level's matrix, packed for tasks.
class Level {
 public:
  /// Collective. It takes the rows as they come, and assumes nothing of their pattern or values.
  Level(const std::shared_ptr<Context>& context, const GridLevel& rows, bool plain,
        std::shared_ptr<TransportQueue> queue);

  [[nodiscard]] const std::vector<LevelBlock>& blocks() const { return blocks_; }
  [[nodiscard]] Halo<double>& halo() { return *halo_; }

 private:
  std::vector<LevelBlock> blocks_;
  std::optional<Halo<double>> halo_;
};

}  // namespace startile::detail
