// The V-cycle, for algebraic multigrid and for HPCG's.
#pragma once

#include <deque>
#include <optional>

#include "config/timeline/timeline.hpp"
#include "data/dense/tiles.hpp"

namespace startile::detail {

/// The steps of the cycle on one level, for A x = r. Each rank submits its own blocks alone. Until the last step, a
/// level may keep its iterate elsewhere than in x.
template <Scalar T>
class CycleLevel {
 public:
  CycleLevel() = default;
  CycleLevel(const CycleLevel&) = delete;
  CycleLevel& operator=(const CycleLevel&) = delete;
  virtual ~CycleLevel() = default;

  /// From x = 0. `last`: no other step follows.
  virtual void smooth_from_zero(Tiles<T>& r, Tiles<T>& x, bool last) = 0;
  /// coarse = R (r − A x).
  virtual void restrict_residual(Tiles<T>& r, Tiles<T>& x, Tiles<T>& coarse) = 0;
  /// x = x + P coarse.
  virtual void correct(Tiles<T>& coarse, Tiles<T>& x) = 0;
  virtual void smooth(Tiles<T>& r, Tiles<T>& x) = 0;
};

template <Scalar T>
class VCycle {
 public:
  /// The finest comes first. A level must outlive this object.
  void add(CycleLevel<T>& level, const std::shared_ptr<Context>& context, const Tiling& vectors) {
    levels_.push_back(&level);
    residuals_.emplace_back(context, vectors);
    corrections_.emplace_back(context, vectors);
  }

  /// A level's own vectors. They take no memory unless they are used.
  Tiles<T>& residual(std::size_t level) { return residuals_[level]; }
  Tiles<T>& correction(std::size_t level) { return corrections_[level]; }

  /// Collective. Submits x ≈ A⁻¹ r, from `level` downwards. On reaching level `end` it calls instead() for the rest.
  void submit(Tiles<T>& r, Tiles<T>& x, std::size_t level = 0, std::size_t end = SIZE_MAX,
              const std::function<void()>& instead = {}) {
    if (level == end) return instead();
    CycleLevel<T>& steps = *levels_[level];
    const bool last = level + 1 == levels_.size();
    std::optional<TracedPhase> phase(std::in_place, "multigrid level", level);
    steps.smooth_from_zero(r, x, last);
    if (last) return;
    steps.restrict_residual(r, x, residual(level + 1));
    phase.reset();
    submit(residual(level + 1), correction(level + 1), level + 1, end, instead);
    phase.emplace("multigrid level", level);
    steps.correct(correction(level + 1), x);
    steps.smooth(r, x);
  }

 private:
  std::vector<CycleLevel<T>*> levels_;
  std::deque<Tiles<T>> residuals_;
  std::deque<Tiles<T>> corrections_;
};

}  // namespace startile::detail
