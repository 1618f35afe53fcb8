#include "tasks/hpcg/multigrid.hpp"

#include <algorithm>

#include "tasks/hpcg/level.hpp"
#include "tasks/multigrid/v_cycle.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

using Vector = Tiles<double>;
constexpr CouplingArguments adding{1};
constexpr CouplingArguments subtracting{-1};

/// The optional operands of rows_product.
struct ProductTerms {
  Tile<int> anchors{};
  Tile<double> diagonal{};
  Tile<double> t{};
  Tile<double> b{};
};

void product(const LevelRows& a, const ProductTerms& terms, const Tile<double>& x, const Tile<double>& y) {
  submit<double>(rows_product_codelet(), a.format, a.starts.tile(), a.offsets.tile(), a.values.tile(), terms.anchors,
                 terms.diagonal, terms.t, terms.b, x, y);
}

void relax(const LevelBlock& block, const LevelRows& a, Relaxation relaxation, bool backward, const Tile<double>& b,
           const Tile<double>& t, const Tile<double>& x) {
  submit<double>(relax_codelet(), {a.format, a.stages, relaxation, backward}, a.starts.tile(), a.offsets.tile(),
                 a.values.tile(), block.diagonal.tile(), b, t, x);
}

/// A level that smooths by one symmetric Gauss-Seidel sweep, and restricts by injection.
class Smoother : public CycleLevel<double> {
 public:
  Smoother(const std::shared_ptr<Context>& context, const GridLevel& rows, bool plain,
           std::shared_ptr<TransportQueue> queue)
      : level_(context, rows, plain, std::move(queue)), t_(context, rows.blocks) {}

  /// y = A x. `smoothed`: x has just had its last sweep.
  virtual void multiply(Vector& x, Vector& y, bool smoothed) = 0;

  void correct(Vector& coarse, Vector& x) final {
    for (const LevelBlock& block : blocks()) {
      const LevelRows& u = block.upper_from_coarse;
      submit<double>(prolong_codelet(), u.format, u.starts.tile(), u.offsets.tile(), u.values.tile(),
                     block.anchors.tile(), coarse(block.index), u.starts.bytes() > 0 ? t_(block.index) : Tile<double>(),
                     x(block.index));
    }
  }

 protected:
  [[nodiscard]] const std::vector<LevelBlock>& blocks() const { return level_.blocks(); }
  Halo<double>& halo() { return level_.halo(); }
  Vector& work() { return t_; }
  Tile<double> t(const LevelBlock& block) { return t_(block.index); }

 private:
  Level level_;
  Vector t_;
};

/// Reads the whole matrix in each direction of a sweep and for each product: six times for a cycle and a product.
class PlainSmoother final : public Smoother {
 public:
  using Smoother::Smoother;

  void smooth_from_zero(Vector& r, Vector& x, bool /*last*/) override {
    for (const LevelBlock& block : blocks()) combine<double>(0, {}, 0, x(block.index));
    smooth(r, x);
  }

  void restrict_residual(Vector& r, Vector& x, Vector& coarse) override {
    multiply(x, work(), false);
    for (const LevelBlock& block : blocks()) {
      const Index i = block.index;
      product({}, {.anchors = block.anchors.tile(), .t = t(block), .b = r(i)}, x(i), coarse(i));
    }
  }

  void smooth(Vector& r, Vector& x) override {
    const auto half = [&](const LevelBlock& block, bool backward) {
      const Tile<double> b = block.outside.empty() ? r(block.index) : t(block);
      if (!block.outside.empty() && !(backward && &block == &blocks().back())) {
        combine<double>(1, std::array{r(block.index)}, 0, b);
        block.outside.multiply(subtracting, x, halo(), b);
      }
      relax(block, block.lower, Relaxation::plain, backward, b, {}, x(block.index));
    };
    halo().exchange(x);
    for (const LevelBlock& block : blocks()) half(block, false);
    std::for_each(blocks().rbegin(), blocks().rend(), [&](const LevelBlock& block) { half(block, true); });
  }

  void multiply(Vector& x, Vector& y, bool /*smoothed*/) override {
    halo().exchange(x);
    for (const LevelBlock& block : blocks()) {
      product(block.lower, {.diagonal = block.diagonal.tile()}, x(block.index), y(block.index));
      block.outside.multiply(adding, x, halo(), y(block.index));
    }
  }
};

/// Reads one triangle in each direction, and hands the sums that the next step needs on in t. A cycle and a product
/// read L three times, U twice, and an eighth of each once more: 2⅝ passes.
class SplitSmoother final : public Smoother {
 public:
  using Smoother::Smoother;

  /// Leaves t = U x, or if it is the last, t = (D + U) x.
  void smooth_from_zero(Vector& r, Vector& x, bool last) override {
    for (const LevelBlock& block : blocks()) {
      const bool first = block.earlier.empty();
      if (!first) combine<double>(0, {}, 0, t(block));
      block.earlier.multiply(adding, x, halo(), t(block));
      relax(block, block.lower, first ? Relaxation::first : Relaxation::again, false, r(block.index),
            t(block).overwritten_if(first), x(block.index).overwritten_if(true));
    }
    sweep_back(&LevelBlock::on_rank, last ? Relaxation::back : Relaxation::back_and_keep, x);
  }

  void restrict_residual(Vector& r, Vector& x, Vector& coarse) override {
    halo().exchange(x);
    for (const LevelBlock& block : blocks()) {
      const Index i = block.index;
      product(block.lower_at_coarse, {block.anchors.tile(), block.diagonal.tile(), t(block), r(i)}, x(i), coarse(i));
      block.outside_at_coarse.multiply(subtracting, x, halo(), coarse(i));
    }
  }

  /// Needs t = U x, and leaves t = (D + U) x.
  void smooth(Vector& r, Vector& x) override {
    halo().exchange(x);
    for (const LevelBlock& block : blocks()) {
      block.outside.multiply(adding, x, halo(), t(block));
      relax(block, block.lower, Relaxation::again, false, r(block.index), t(block), x(block.index));
    }
    sweep_back(&LevelBlock::outside, Relaxation::back, x);
  }

  void multiply(Vector& x, Vector& y, bool smoothed) override {
    halo().exchange(x);
    for (const LevelBlock& block : blocks()) {
      const Index i = block.index;
      if (!smoothed) product(block.upper, {.diagonal = block.diagonal.tile()}, x(i), t(block));
      product(block.lower, {.t = t(block)}, x(i), y(i));
      block.outside.multiply(adding, x, halo(), y(i));
    }
  }

 private:
  /// Needs t = r − L x, as the sweep forward leaves it.
  void sweep_back(Exterior<double> LevelBlock::*outside, Relaxation relaxation, Vector& x) {
    std::for_each(blocks().rbegin(), blocks().rend(), [&](const LevelBlock& block) {
      (block.*outside).multiply(subtracting, x, halo(), t(block));
      relax(block, block.upper, relaxation, true, {}, t(block), x(block.index));
    });
  }
};

class Multigrid final : public SystemOperator<double> {
 public:
  Multigrid(const std::shared_ptr<Context>& context, std::span<const GridLevel> levels, bool plain,
            const std::shared_ptr<TransportQueue>& queue) {
    for (const GridLevel& level : levels) {
      if (plain) {
        smoothers_.push_back(std::make_unique<PlainSmoother>(context, level, plain, queue));
      } else {
        smoothers_.push_back(std::make_unique<SplitSmoother>(context, level, plain, queue));
      }
      cycle_.add(*smoothers_.back(), context, level.blocks);
    }
  }

  void multiply(const Matrix<double>& x, Matrix<double>& y, bool smoothed) {
    const ScopedValue account(y.tiles().context().submission().account, product_account);
    smoothers_.front()->multiply(x.tiles(), y.tiles(), smoothed);
  }

 private:
  void submit_product(const Matrix<double>& r, Matrix<double>& u) override {
    const ScopedValue account(u.tiles().context().submission().account, multigrid_account);
    cycle_.submit(r.tiles(), u.tiles());
  }

  void submit_product_with_result(SystemOperator<double>& /*fine*/, const Matrix<double>& u,
                                  Matrix<double>& w) override {
    multiply(u, w, true);
  }

  std::vector<std::unique_ptr<Smoother>> smoothers_;
  VCycle<double> cycle_;
};

class FineMatrix final : public SystemOperator<double> {
 public:
  explicit FineMatrix(std::shared_ptr<Multigrid> multigrid) : multigrid_(std::move(multigrid)) {}

 private:
  void submit_product(const Matrix<double>& x, Matrix<double>& y) override { multigrid_->multiply(x, y, false); }

  std::shared_ptr<Multigrid> multigrid_;
};

}  // namespace

System<double> multigrid_system(const std::shared_ptr<Context>& context, std::span<const GridLevel> levels, bool plain,
                                const std::shared_ptr<TransportQueue>& queue) {
  const auto multigrid = std::make_shared<Multigrid>(context, levels, plain, queue);
  return {.vectors = levels.front().blocks,
          .a = std::make_shared<FineMatrix>(multigrid),
          .preconditioner = multigrid,
          .queue = queue};
}

}  // namespace startile::detail
