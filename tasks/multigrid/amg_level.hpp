// A level of algebraic multigrid, packed for the cycle in precision U.
//
// Each level's equations are multiplied by its smoother's weights W. So the cycle works on W A and W r, a smoothing
// step needs no vector of weights, and all vectors are about as large as the solution, whatever the units of A.
#pragma once

#include <numbers>

#include "data/multigrid/coarsening.hpp"
#include "data/multigrid/coarsest.hpp"
#include "tasks/multigrid/v_cycle.hpp"
#include "tasks/sparse/sliced_operator.hpp"

namespace startile::detail {

template <Scalar U>
class AmgLevel final : public CycleLevel<U> {
  using W = Widened<U>;

 public:
  AmgLevel(const std::shared_ptr<Context>& context, const Tiling& vectors, bool is_hermitian)
      : long_step_(is_hermitian ? 9 / (5 - 2 * std::numbers::sqrt2) : even_step),
        short_step_(is_hermitian ? 9 / (5 + 2 * std::numbers::sqrt2) : even_step),
        context_(context),
        t_(context, vectors) {}

  [[nodiscard]] const Tiling& vectors() const { return t_.tiling(); }

  // Each of these is collective, and replaces what an earlier call has packed.

  void pack_matrix(const LevelMatrix<W>& level, const Buffer<double>& weights) {
    a_.emplace(context_, ScaledMatrix<W>{level.a, false, weights.data()}, vectors(), vectors());
  }

  /// In place of the matrix, for a last level that is small enough.
  void pack_inverse(const InverseFactor<W>& inverse, const Buffer<double>& weights) {
    pack_unweighted(restriction_, {inverse.left}, weights, 1, vectors(), std::identity());
    prolongation_.emplace(context_, ScaledMatrix<W>{inverse.right}, vectors(), vectors());
  }

  void pack_restriction(const Transfer<W>& transfer, const Buffer<double>& weights,
                        const Buffer<double>& coarse_weights) {
    pack_unweighted(restriction_, {transfer.columns, true, coarse_weights.data()}, weights, transfer.p.height,
                    transfer.coarse.tiling(), [&](Index i) { return transfer.first_fine_blocks[i]; });
  }

  void pack_prolongation(const Transfer<W>& transfer) {
    const std::vector<Index>& firsts = transfer.first_fine_blocks;
    prolongation_.emplace(context_, ScaledMatrix<W>{transfer.p}, vectors(), transfer.coarse.tiling(), [&](Index i) {
      const auto found = std::ranges::lower_bound(firsts, i);
      return found != firsts.end() && *found == i ? found - firsts.begin() : -1;
    });
  }

  /// What a cycle reads of this rank's blocks, and moves of their vectors.
  [[nodiscard]] double bytes_per_cycle() const {
    double rows = 0;
    t_.for_each_local([&](Index i, Index /*j*/) { rows += static_cast<double>(t_.rows().extent(i)); });
    const double transfers = prolongation_ ? restriction_->bytes() + prolongation_->bytes() : 0;
    return !a_             ? transfers
           : prolongation_ ? 4 * a_->bytes() + transfers + 16 * rows * sizeof(U)
                           : a_->bytes() + 2 * rows * sizeof(U);
  }

  /// The smoother is two steps x = x + ω (r − A x), which from zero are one pass. The iterate is in t until the
  /// correction.
  void smooth_from_zero(Tiles<U>& r, Tiles<U>& x, bool last) override {
    // A last level that is not small has a dominant diagonal, and no eigenvalue for a long step to reach.
    const double first = last ? short_step_ : long_step_;
    if (a_) return a_->multiply({-first * short_step_, first + short_step_}, r, &r, nullptr, last ? x : t_);
    restriction_->multiply({}, r, nullptr, nullptr, t_);
    prolongation_->multiply({}, t_, nullptr, nullptr, x);
  }

  void restrict_residual(Tiles<U>& r, Tiles<U>& x, Tiles<U>& coarse) override {
    a_->multiply({-1, 1}, t_, &r, nullptr, x);
    restriction_->multiply({}, x, nullptr, nullptr, coarse);
  }

  void correct(Tiles<U>& coarse, Tiles<U>& x) override { prolongation_->multiply({1, 1}, coarse, &t_, nullptr, x); }

  void smooth(Tiles<U>& r, Tiles<U>& x) override {
    a_->multiply({-long_step_, long_step_, 1}, x, &r, &x, t_);
    a_->multiply({-short_step_, short_step_, 1}, t_, &r, &t_, x);
  }

 private:
  static constexpr double even_step = 1.4;

  /// Packs M W⁻¹, for a matrix that acts on this level's residuals. Its columns are nodes of so many unknowns.
  void pack_unweighted(std::optional<SlicedOperator<U>>& packed, ScaledMatrix<W> matrix, const Buffer<double>& weights,
                       int unknowns, const Tiling& outputs, const std::function<Index(Index)>& source) {
    const Ghosts places(context_->world(), matrix.nodes.cols, {matrix.nodes.columns});
    Buffer<double> inverses(places.size() * unknowns);
    for_each_run(context_->pool(), "pack", std::ssize(weights), std::ssize(weights), [&](Index first, Index end) {
      for (Index i = first; i < end; ++i) inverses[i] = weights[i] > 0 ? 1 / weights[i] : 0;
    });
    places.fill(inverses, unknowns);
    matrix.column_factors = inverses.data();
    matrix.column_places = &places;
    packed.emplace(context_, matrix, outputs, vectors(), source);
  }

  /// For a Hermitian A, the reciprocal roots of Chebyshev's polynomial of degree 2 on [1/9, 1]. It is below 1 on all of
  /// (0, 1], so the cycle is positive definite. But it amplifies complex eigenvalues, so another A takes two even
  /// steps.
  double long_step_;
  double short_step_;
  std::shared_ptr<Context> context_;
  Tiles<U> t_;
  std::optional<SlicedOperator<U>> a_;
  /// On a level that is solved directly, these are the two factors of the inverse.
  std::optional<SlicedOperator<U>> restriction_;
  std::optional<SlicedOperator<U>> prolongation_;
};

}  // namespace startile::detail
