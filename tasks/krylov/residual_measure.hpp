#pragma once

#include <cmath>

#include "codelets/krylov/progress.hpp"
#include "tasks/checkpoint/checkpoint.hpp"
#include "tasks/krylov/error_growth.hpp"
#include "tasks/krylov/system.hpp"
#include "tasks/vector/entrywise.hpp"
#include "tasks/vector/scaled_norms.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {

/// The size by which a solve judges a residual: the largest of its scaled norms, each weighted so that it meets the
/// target of ‖r‖ when it has fallen far enough from b's. With an even diagonal, it is ‖r‖. A general system
/// has only the norm with its rows scaled to one size, beside ‖r‖. All calls are collective.
template <Scalar T>
class ResidualMeasure {
 public:
  /// Unless `is_relative`, the caller has asked for a size of ‖r‖ itself, and gets that.
  ResidualMeasure(const System<T>& system, const Matrix<T>& b, bool is_relative)
      : system_(system), b_(b), inverse_diagonal_(is_relative ? system.inverse_diagonal.get() : nullptr) {
    if (inverse_diagonal_ == nullptr) return;
    of_b_ = scaled_norms(*inverse_diagonal_, b).front();
    invariant_weight_ = system.is_general ? 0 : of_b_[0] / of_b_[1] / system.slack;
    first_weight_in_x_ = weight_in_x_ = of_b_[0] / of_b_[2] / system.slack;
  }

  void keep_in(CheckpointScope& scope) {
    if (inverse_diagonal_ != nullptr && scope.can_keep("weight_in_x")) scope.keep("weight_in_x", weight_in_x_);
  }

  [[nodiscard]] long double of(const Matrix<T>& r, long double plain) const {
    if (inverse_diagonal_ == nullptr) return plain;
    const ScaledNorms norms = scaled_norms(*inverse_diagonal_, r).front();
    const long double rounding_of_b = weight_in_x_ > first_weight_in_x_ ? epsilon<T> * of_b_[2] : 0;
    return std::max({plain, invariant_weight_ * norms[1], weight_in_x_ * (norms[2] + rounding_of_b)});
  }

  /// Has a cycle on `factor` times A stop by this measure. A weight beyond the cycle's range is left to the next cycle.
  void apply_to(CycleLimits& limits, double factor) const {
    const auto squared = [](long double weight) {
      return weight > 1e-140L && weight < 1e140L ? static_cast<double>(weight * weight) : 0;
    };
    limits.invariant_weight = squared(invariant_weight_ * std::sqrt(factor));
    limits.weight_in_x = squared(weight_in_x_ * factor);
  }

  /// For a general system: the W for which ‖W r‖ is this measure, or at most √2 times it. Null for ones.
  [[nodiscard]] std::shared_ptr<const Matrix<T>> row_weights() const {
    if (inverse_diagonal_ == nullptr || !system_.is_general) return nullptr;
    Matrix<T> weights = vector_like(b_);
    change_entries("weights", *inverse_diagonal_, weights, [factor = weight_in_x_](T inverse, T /*zero*/) {
      const auto weight =
          std::clamp<long double>(factor * real_part(inverse), 1, 1 / std::numeric_limits<Real<T>>::min());
      return from_parts<T>(weight, weight);
    });
    return spread_of(weights) > 1 ? std::make_shared<const Matrix<T>>(std::move(weights)) : nullptr;
  }

  /// D⁻¹b stands in for x, but where the terms of a row cancel it is far larger. So this demands that D⁻¹r, and
  /// what grows from it, be within the cube root of `rtol` of x itself, at a measure of `target`. Returns whether that
  /// is stricter than before.
  bool tighten_for(const Matrix<T>& x, const Matrix<T>& r, long double target, double rtol) {
    if (inverse_diagonal_ == nullptr || system_.is_general) return false;
    const long double allowed = std::cbrt(rtol) * wide_norm(x);
    const long double needed = target / allowed * (can_grow_beyond(allowed, r) ? error_growth(system_, r, b_) : 1);
    if (!(needed > weight_in_x_) || std::isinf(needed)) return false;
    weight_in_x_ = 2 * needed;
    return true;
  }

 private:
  /// At worst, all of the scaled residual ends in the unknown with the least diagonal.
  [[nodiscard]] bool can_grow_beyond(long double allowed, const Matrix<T>& r) const {
    const long double scaled = scaled_norms(*inverse_diagonal_, r).front()[1] + epsilon<T> * of_b_[1];
    return scaled * std::sqrt(wide_norm(*inverse_diagonal_)) > allowed;
  }

  const System<T>& system_;
  const Matrix<T>& b_;
  const Matrix<T>* inverse_diagonal_;
  ScaledNorms of_b_{};
  long double invariant_weight_ = 0;
  long double weight_in_x_ = 0;
  long double first_weight_in_x_ = 0;
};

}  // namespace startile::detail
