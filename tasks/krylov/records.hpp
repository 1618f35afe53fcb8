// What a solve leaves behind besides x: its history, and checkpoints. All calls are collective.
#pragma once

#include "tasks/checkpoint/checkpoint.hpp"
#include "tasks/krylov/system.hpp"

namespace startile::detail {

/// Begins the problem of a checkpoint, which may be null, with this matrix.
template <Scalar T>
void begin_problem(Checkpoint* checkpoint, const std::string& command, const Matrix<T>& a);

/// The same. Returns the matrix in the blocks of the run that is resumed, whatever the workers are now.
template <Scalar T>
SparseMatrix<T> begin_problem(Checkpoint* checkpoint, const std::string& command, const SparseMatrix<T>& a);

/// Adds b, x and the tolerances to the checkpoint's problem, and calls solve(x, options) with a monitor that
/// keeps the history.
template <Scalar T>
void solve_with_records(const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
                        const std::function<void(Matrix<T>&, const SolveOptions&)>& solve);

}  // namespace startile::detail
