#include "tasks/multigrid/amg.hpp"

#include <map>

#include "codelets/krylov/cg_recurrences.hpp"
#include "codelets/registry/registry.hpp"
#include "codelets/vector/precision.hpp"
#include "data/multigrid/galerkin.hpp"
#include "data/sparse/drift.hpp"
#include "tasks/multigrid/amg_level.hpp"
#include "tasks/sparse/sparse_symmetry.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {
namespace {

constexpr std::size_t most_levels = 30;

/// The solution's entries may differ as much as the diagonal's, and single precision must hold that with room to spare.
bool suits_single_precision(std::pair<double, double> diagonal) { return diagonal.second <= 1e20 * diagonal.first; }

template <Scalar T, class W = Widened<T>>
NearNullSpace<W> near_null_space(const std::shared_ptr<Context>& context, const NodalModes<T>& modes,
                                 const NodeBlocks& blocks) {
  const int b = modes.block_size;
  if (!modes.vectors && b == 1) return {};
  const Tops tops = blocks.tops(context->ranks());
  const Index top = tops[context->rank()] * b;
  const int k = modes.vectors ? static_cast<int>(modes.vectors->cols()) : b;
  NearNullSpace<W> space{k, Buffer<W>((tops[context->rank() + 1] * b - top) * k)};
  Matrix<W> vector = make_matrix<W>(context, blocks.tiling());
  for (int j = 0; j < k; ++j) {
    if (!modes.vectors) {
      for (Index i = 0; i * k < std::ssize(space.values); ++i) space.values[i * k + j] = i % b == j ? 1 : 0;
      continue;
    }
    copy_column(*modes.vectors, j, vector, 0);
    visit_tiles<In>("near_null_space", vector.tiles(), [&](In<W> part, Index first, Index /*left*/) {
      for (int i = 0; i < part.rows; ++i) space.values[(first - top + i) * k + j] = part[i];
    });
  }
  return space;
}

/// With a cycle in precision U.
template <Scalar T, Scalar U>
class AmgIn final : public Amg<T> {
  using W = Widened<T>;

 public:
  AmgIn(const SparseMatrix<T>& a, const Buffer<T>& diagonal, const NodalModes<T>& modes, bool will_update)
      : context_(a.blocks().context),
        finest_(NodeBlocks::of(a.blocks().tiling, modes.block_size)),
        r_(context_, finest_.tiling()),
        z_(context_, finest_.tiling()),
        weights_(context_, finest_.tiling()),
        basis_(will_update ? std::optional(a) : std::nullopt) {
    NearNullSpace<W> near_null = near_null_space(context_, modes, finest_);
    set_up(a.blocks(), diagonal,
           [&](const LevelMatrix<W>& matrix, const LevelScales& scales, const NodeBlocks& blocks) {
             const bool is_last = blocks.rows() <= most_direct_rows || levels_.size() == most_levels;
             return is_last ? std::nullopt : coarsen(context_->pool(), matrix, scales, blocks, near_null);
           });
  }

  bool update(const SparseMatrix<T>& a, const Buffer<T>& diagonal) override {
    if (!basis_) return false;
    // The iterations may then grow by the root of this, which costs less than the Galerkin products.
    constexpr double most_drift = 2;
    const Drift drift = drift_between<T>(basis_->blocks(), a.blocks(), most_drift);
    if (drift.most > 0 && drift.most <= most_drift * drift.least && std::isfinite(drift.most)) {
      growth_ = drift.most;
      return true;
    }
    if (!std::is_same_v<T, U> && !suits_single_precision(diagonal_range(context_->world(), diagonal))) return false;
    context_->wait();
    small_levels_.clear();
    basis_ = a;
    growth_ = 1;
    set_up(a.blocks(), diagonal, {});
    return true;
  }

  [[nodiscard]] const std::vector<MultigridLevel>& levels() const override { return sizes_; }
  [[nodiscard]] double bytes_per_cycle() const override { return bytes_; }

 private:
  using Coarsen =
      std::function<std::optional<Transfer<W>>(const LevelMatrix<W>&, const LevelScales&, const NodeBlocks&)>;

  /// Without `coarsen`, it uses the transfers that it has kept. Each matrix is freed as soon as it is packed.
  void set_up(const SparseBlocks<T>& a, const Buffer<T>& diagonal, const Coarsen& coarsen) {
    const WorkerPool& pool = context_->pool();
    NodeBlocks blocks = finest_;
    LevelMatrix<W> matrix = finest_level<T>(a, diagonal, blocks.tops(context_->ranks()), blocks.unknowns);
    std::optional<LevelScales> scales = scales_of(pool, matrix);
    set_weights(scales->weights, diagonal_range(context_->world(), diagonal));
    sizes_.clear();
    for (std::size_t k = 0;; ++k) {
      if (coarsen) cycle_.add(levels_.emplace_back(context_, blocks.tiling()), context_, blocks.tiling());
      AmgLevel<U>& level = levels_[k];
      sizes_.push_back({blocks.rows(),
                        k == 0 ? a.nonzeros : pool.ranks().sum(matrix.a.entries() * matrix.a.entry_size()),
                        blocks.count()});
      std::optional<Transfer<W>> transfer = coarsen            ? coarsen(matrix, *scales, blocks)
                                            : k < kept_.size() ? std::optional(kept_[k])
                                                               : std::nullopt;
      const Buffer<double> weights = std::move(scales->weights);
      scales.reset();
      if (!transfer) {
        blocks.rows() <= most_direct_rows ? level.pack_inverse(matrix, weights) : level.pack_matrix(matrix, weights);
        break;
      }
      if (coarsen && basis_) kept_.push_back(*transfer);
      LevelMatrix<W> coarse = galerkin_product(pool, matrix, transfer->p, transfer->columns);
      matrix.diagonal = matrix.mass = Buffer<double>();
      scales.emplace(scales_of(pool, coarse));
      level.pack_restriction(*transfer, weights, scales->weights);
      transfer->columns = {};
      if (coarsen) level.pack_prolongation(*transfer);
      blocks = std::move(transfer->coarse);
      transfer.reset();
      level.pack_matrix(matrix, weights);
      matrix = std::move(coarse);
    }
    bytes_ = 0;
    for (const AmgLevel<U>& level : levels_) bytes_ += level.bytes_per_cycle();
    bytes_ = pool.ranks().sum(bytes_) + static_cast<double>(a.rows * (2 * sizeof(T) + 3 * sizeof(U)));
  }

  /// In single precision they are scaled to lie around 1.
  void set_weights(const Buffer<double>& weights, std::pair<double, double> diagonal) {
    scale_ =
        std::is_same_v<T, U> ? 1 : power_of_two_near<double>(std::sqrt(diagonal.first) * std::sqrt(diagonal.second));
    const Index top = finest_.tops(context_->ranks())[context_->rank()] * finest_.unknowns;
    visit_tiles<Out>("weights", weights_, [&](Out<Weight> part, Index first, Index /*left*/) {
      for (int i = 0; i < part.rows; ++i) {
        const double weight = scale_ * weights[first - top + i];
        part[i] = from_parts<Weight>(weight, weight);
      }
    });
  }

  void submit_product(const Matrix<T>& r, Matrix<T>& z) override {
    Tiles<T>& given = r_.read(r, 0).tiles();
    Tiles<U>& weighted = cycle_.residual(0);
    Tiles<U>& result = cycle_.correction(0);
    weights_.for_each_local([&](Index i, Index /*j*/) {
      if constexpr (std::is_same_v<T, U>) {
        submit<T>(cg_weigh_codelet(), {}, weights_(i), given(i), weighted(i));
      } else {
        submit<T>(to_single_codelet(), {}, weights_(i), given(i), weighted(i));
      }
    });
    submit_cycle();
    z_.write(z, 0, false, [&](Matrix<T>& vector) {
      vector.tiles().write_each_local([&](Index i, Index /*j*/) {
        if constexpr (std::is_same_v<T, U>) {
          combine<T>(static_cast<Real<T>>(1 / growth_), std::array{result(i)}, 0, vector.tiles()(i));
        } else {
          submit<T>(from_single_codelet(), {1 / scale_ / growth_}, result(i), vector.tiles()(i));
        }
      });
    });
  }

  /// The levels that are a single block run inside one task on a core. A GPU queues their kernels quickly as it is.
  void submit_cycle() {
    const bool joins = context_->cuda_workers() == 0 && selections_allow(Device::cpu) && !Tracing::is_on() &&
                       context_->submission().loop == nullptr;
    const std::size_t first = joins ? std::ranges::find(sizes_, 1, &MultigridLevel::blocks) - sizes_.begin() : SIZE_MAX;
    cycle_.submit(cycle_.residual(0), cycle_.correction(0), 0, first, [&] {
      if (!cycle_.residual(first).is_local(0, 0)) return;
      const Choice* kernel = &spmv_sliced_codelet().choice(scalar_type<U>);
      const auto record = [&] { cycle_.submit(cycle_.residual(first), cycle_.correction(first), first); };
      small_levels_.try_emplace(kernel, *context_, "small_levels", Device::cpu, record).first->second.submit(1, never_);
    });
  }

  using Weight = std::conditional_t<std::is_same_v<T, U>, T, float>;

  std::shared_ptr<Context> context_;
  NodeBlocks finest_;
  ColumnBuffer<T> r_;
  ColumnBuffer<T> z_;
  Tiles<Weight> weights_;
  double scale_ = 1;
  /// For updates: the matrix that the levels were made from, and about the factor by which A has grown since.
  std::optional<SparseMatrix<T>> basis_;
  double growth_ = 1;
  std::vector<Transfer<W>> kept_;
  /// For each choice of the kernel. Their tasks have ended once the levels are gone.
  std::map<const Choice*, TaskLoop> small_levels_;
  const std::atomic<bool> never_ = false;
  std::deque<AmgLevel<U>> levels_;
  VCycle<U> cycle_;
  std::vector<MultigridLevel> sizes_;
  double bytes_ = 0;
};

}  // namespace

template <Scalar T>
std::shared_ptr<Amg<T>> Amg<T>::make(const SparseMatrix<T>& a, const Buffer<T>& diagonal, const NodalModes<T>& modes,
                                     AmgSettings settings) {
  if (settings.may_use_single && suits_single_precision(diagonal_range(a.blocks().context->world(), diagonal)))
    return std::make_shared<AmgIn<T, Narrow<T>>>(a, diagonal, modes, settings.will_update);
  return std::make_shared<AmgIn<T, T>>(a, diagonal, modes, settings.will_update);
}

#define INSTANTIATE(T) template class Amg<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
