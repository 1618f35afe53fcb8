// The tile edge and grid that suit a job on this runtime's workers and memory, as the command chooses them.
// A plan keeps what `wish` names, and chooses for a tile of 0 or a grid of 0 × 0. Throws InputError for a bad wish.
#pragma once

#include "startile/tasks/cg.hpp"
#include "startile/tasks/gemm.hpp"

namespace startile {

struct Plan {
  /// For all matrices of the job.
  Layout layout;
  /// What this rank needs for them, and for working on them.
  double bytes = 0;
};

/// op(A) is m × k, and op(B) is k × n.
struct GemmShape {
  Index m = 0;
  Index n = 0;
  Index k = 0;
  Op op_a = Op::none;
  Op op_b = Op::none;
};

struct GemmPlan : Plan {
  GemmAlgorithm algorithm = GemmAlgorithm::automatic;
  int strassen_levels = 0;
};

template <Scalar T>
GemmPlan plan_gemm(const Runtime& runtime, const GemmShape& shape, const Layout& wish = {0},
                   GemmAlgorithm algorithm = GemmAlgorithm::automatic);

/// For a dense A of order n, and that many right-hand sides.
template <Scalar T>
Plan plan_cg(const Runtime& runtime, Index n, Index columns = 1, const Layout& wish = {0},
             Preconditioner preconditioner = Preconditioner::jacobi);

/// The same. Only the lower triangle of A is held, unless it is loaded `whole`.
template <Scalar T>
Plan plan_cholesky(const Runtime& runtime, Index n, Index columns = 0, const Layout& wish = {0}, bool whole = true);

/// For solving with the factors of a dense A, by `automatic`, `cholesky`, `lu` or `qr`. The bytes are those of A, b and
/// x; a Solver asks for the rest when it knows which factors it makes.
template <Scalar T>
Plan plan_factors(const Runtime& runtime, Index rows, Index cols, Index columns = 1, const Layout& wish = {0},
                  Method method = Method::automatic);

template <Scalar T>
Plan plan_cgls(const Runtime& runtime, Index rows, Index cols, Index columns = 1, const Layout& wish = {0});

/// For the dense matrices that go with a sparse A of rows × cols: one with its rows, and one with a row for each of its
/// columns.
template <Scalar T>
Plan plan_beside_sparse(const Runtime& runtime, Index rows, Index cols, Index columns = 1);

}  // namespace startile
