#pragma once

#include <map>

#include "startile/tasks/multigrid.hpp"
#include "tasks/multigrid/amg_level.hpp"
#include "tasks/submit/task.hpp"

namespace startile::detail {

/// The levels of algebraic multigrid, and their cycle in precision U. All calls are collective.
template <Scalar U>
class AmgHierarchy {
  using W = Widened<U>;

 public:
  AmgHierarchy(std::shared_ptr<Context> context, NodeBlocks finest, bool is_hermitian)
      : context_(std::move(context)), finest_(std::move(finest)), is_hermitian_(is_hermitian) {}

  /// Makes the levels. Each matrix is freed once it is packed, unless it `keeps_transfers` for rebuild().
  void build(LevelMatrix<W> matrix, LevelScales scales, NearNullSpace<W> near_null, bool keeps_transfers);
  /// Makes them again from other values, with the same prolongators.
  void rebuild(LevelMatrix<W> matrix, LevelScales scales);

  /// Submits correction() ≈ A⁻¹ r. residual() must hold r, times the finest level's weights.
  void submit_cycle();
  Tiles<U>& residual() { return cycle_.residual(0); }
  Tiles<U>& correction() { return cycle_.correction(0); }

  [[nodiscard]] const std::vector<MultigridLevel>& sizes() const { return sizes_; }
  /// About the least eigenvalue of D⁻¹A that the cycle inverts.
  [[nodiscard]] double lowest_mode() const { return context_->world().min(lowest_mode_); }
  /// Over all ranks.
  [[nodiscard]] double bytes_per_cycle() const;

 private:
  /// The transfer below a level, if it is not the last.
  using Transfers =
      std::function<std::optional<Transfer<W>>(const LevelMatrix<W>&, const LevelScales&, const NodeBlocks&)>;

  void descend(LevelMatrix<W> matrix, std::optional<LevelScales> scales, const Transfers& transfer_below);

  std::shared_ptr<Context> context_;
  NodeBlocks finest_;
  bool is_hermitian_;
  std::vector<Transfer<W>> kept_;
  /// For each choice of the kernel. Their tasks have ended once the levels are gone.
  std::map<const Choice*, TaskLoop> small_levels_;
  const std::atomic<bool> never_ = false;
  std::deque<AmgLevel<U>> levels_;
  VCycle<U> cycle_;
  std::vector<MultigridLevel> sizes_;
  double lowest_mode_ = 1;
};

}  // namespace startile::detail
