// What solvers of several right-hand sides share.
#pragma once

#include "startile/tasks/cg.hpp"

namespace startile::detail {

class CheckpointStore;
class Context;

/// Throws InputError unless x is another matrix than b, with these rows and b's columns, and the options make sense.
template <Scalar T>
void check_arguments(const Matrix<T>& b, const Matrix<T>& x, Index unknowns, const SolveOptions& options);

/// Collective. A refusal if b or x has an entry that is not finite.
template <Scalar T>
std::optional<SolveResult> refuse_not_finite(const Matrix<T>& b, const Matrix<T>& x);

/// Collective if the options have a callback that may stop the solve. Returns whether it does so on any rank.
bool tell_monitors(Context& context, const SolveOptions& options, Index column, Index iteration,
                   double relative_residual);

/// Makes each field the worse of the two. With several columns, a message names its own.
void take_worst(SolveResult& worst, const SolveResult& result, Index column, Index columns);

/// Collective. Has solve(column) fill each column of x that no checkpoint supplies, and returns the worst result.
template <Scalar T>
SolveResult for_each_column(Matrix<T>& x, CheckpointStore* checkpoint, const std::function<SolveResult(Index)>& solve);

}  // namespace startile::detail
