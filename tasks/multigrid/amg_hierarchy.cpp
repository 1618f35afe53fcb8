#include "tasks/multigrid/amg_hierarchy.hpp"

#include "codelets/registry/registry.hpp"
#include "config/timeline/timeline.hpp"
#include "data/multigrid/galerkin.hpp"

namespace startile::detail {

template <Scalar U>
void AmgHierarchy<U>::build(LevelMatrix<W> matrix, LevelScales scales, NearNullSpace<W> near_null,
                            bool keeps_transfers) {
  constexpr int deepest = 30;
  descend(std::move(matrix), std::move(scales),
          [&](const LevelMatrix<W>& level, const LevelScales& own, const NodeBlocks& blocks) {
            const bool is_last = blocks.rows() <= most_direct_rows || level.depth == deepest;
            std::optional<Transfer<W>> transfer =
                is_last ? std::nullopt : coarsen(context_->pool(), level, own, blocks, near_null);
            if (transfer && keeps_transfers) kept_.push_back(*transfer);
            return transfer;
          });
}

template <Scalar U>
void AmgHierarchy<U>::rebuild(LevelMatrix<W> matrix, LevelScales scales) {
  context_->wait();
  small_levels_.clear();
  descend(std::move(matrix), std::move(scales),
          [&](const LevelMatrix<W>& level, const LevelScales& /*own*/, const NodeBlocks& /*blocks*/) {
            return level.depth < std::ssize(kept_) ? std::optional(kept_[level.depth]) : std::nullopt;
          });
}

template <Scalar U>
void AmgHierarchy<U>::descend(LevelMatrix<W> matrix, std::optional<LevelScales> scales,
                              const Transfers& transfer_below) {
  const WorkerPool& pool = context_->pool();
  sizes_.clear();
  lowest_mode_ = 1;
  for (NodeBlocks blocks = finest_;;) {
    const TracedPhase phase("multigrid level", matrix.depth, Activity::set_up);
    const bool is_new = matrix.depth == std::ssize(levels_);
    if (is_new) cycle_.add(levels_.emplace_back(context_, blocks.tiling(), is_hermitian_), context_, blocks.tiling());
    AmgLevel<U>& level = levels_[matrix.depth];
    sizes_.push_back({blocks.rows(), pool.ranks().sum(matrix.a.entries() * matrix.a.entry_size()), blocks.count()});

    std::optional<Transfer<W>> transfer = transfer_below(matrix, *scales, blocks);
    const Buffer<double> weights = std::move(scales->weights);
    scales.reset();
    for (Index i = 0; i < std::ssize(matrix.mass); ++i) {
      if (matrix.diagonal[i] > 0) lowest_mode_ = std::min(lowest_mode_, matrix.diagonal[i] / matrix.mass[i]);
    }
    if (!transfer && blocks.rows() > most_direct_rows) return level.pack_matrix(matrix, weights);
    if (!transfer) {
      const InverseFactor<W> inverse = inverse_factor(pool, matrix, is_hermitian_);
      lowest_mode_ = std::min(lowest_mode_, inverse.lowest_mode);
      return level.pack_inverse(inverse, weights);
    }
    LevelMatrix<W> coarse = galerkin_product(pool, matrix, transfer->p, transfer->columns);
    matrix = {matrix.a};
    scales.emplace(scales_of(pool, coarse));
    level.pack_restriction(*transfer, weights, scales->weights);
    transfer->columns = {};
    if (is_new) level.pack_prolongation(*transfer);
    blocks = std::move(transfer->coarse);
    transfer.reset();
    level.pack_matrix(matrix, weights);
    matrix = std::move(coarse);
  }
}

// The levels that are a single block run inside one task on a core. A GPU queues their kernels quickly as it is.
template <Scalar U>
void AmgHierarchy<U>::submit_cycle() {
  const bool joins = context_->cuda_workers() == 0 && selections_allow(Device::cpu) && !Tracing::is_on() &&
                     context_->submission().loop == nullptr;
  const std::size_t first = joins ? std::ranges::find(sizes_, 1, &MultigridLevel::blocks) - sizes_.begin() : SIZE_MAX;
  cycle_.submit(residual(), correction(), 0, first, [&] {
    if (!cycle_.residual(first).is_local(0, 0)) return;
    const Choice* kernel = &spmv_sliced_codelet().choice(scalar_type<U>);
    const auto record = [&] { cycle_.submit(cycle_.residual(first), cycle_.correction(first), first); };
    small_levels_.try_emplace(kernel, *context_, "small_levels", Device::cpu, record).first->second.submit(1, never_);
  });
}

template <Scalar U>
double AmgHierarchy<U>::bytes_per_cycle() const {
  double bytes = 0;
  for (const AmgLevel<U>& level : levels_) bytes += level.bytes_per_cycle();
  return context_->world().sum(bytes);
}

#define INSTANTIATE(U) template class AmgHierarchy<U>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
