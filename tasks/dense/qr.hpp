#pragma once

#include "codelets/vector/copy.hpp"
#include "startile/tasks/qr.hpp"
#include "tasks/dense/reduction_tree.hpp"
#include "tasks/dense/sweep_monitor.hpp"

namespace startile::detail {

/// As startile::qr. The checkpoint may be null.
template <Scalar T>
Reflectors<T> factor_qr(Matrix<T>& a, CheckpointStore* checkpoint);

/// Collective. Submits a copy of what two matrices with one tile edge share at their top left, or of its upper
/// triangle. The rest of `to` becomes zero.
template <Scalar T>
void copy_corner(const Matrix<T>& from, Matrix<T>& to, Part part = Part::all);

}  // namespace startile::detail
