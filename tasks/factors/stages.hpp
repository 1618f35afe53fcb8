// Which dense factorisations to try, in which order, and why.
#pragma once

#include "startile/tasks/cg.hpp"
#include "tasks/factors/equilibration.hpp"

namespace startile::detail {

/// With more right-hand sides than one for so many rows, refinement costs a good part of a factorisation.
inline constexpr Index rows_per_right_side = 64;

struct Stage {
  /// For a rectangle, `cholesky` is that of the normal equations.
  Method method;
  Scaling scaling;
  bool in_single = false;
  std::string reason{};

  [[nodiscard]] bool is_like(const Stage& other) const {
    return method == other.method && scaling == other.scaling && in_single == other.in_single;
  }
};

struct DenseTraits {
  Index rows;
  Index cols;
  ScalarType type;
  /// It is Hermitian but for rounding, with a positive diagonal.
  bool may_be_definite;
  /// No square of its largest entries overflows or vanishes.
  bool has_moderate_entries;
};

/// For the method `automatic`, `cholesky`, `lu` or `qr`. Checkpoints store a place in this list.
std::vector<Stage> stages_for(const DenseTraits& a, const SolveOptions& options);

}  // namespace startile::detail
