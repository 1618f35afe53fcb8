#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "startile/data/matrix.hpp"
#include "startile/data/sparse_matrix.hpp"
#include "startile/tasks/checkpoint.hpp"
#include "startile/tasks/operator.hpp"

namespace startile {

enum class Status {
  converged,
  fixed_iterations,
  max_iterations,
  stagnated,
  not_symmetric,
  not_positive_definite,
  not_finite,
  singular,
  stopped,
  breakdown
};

/// The enumerator's name.
std::string_view to_string(Status status);

/// `minres` is for a symmetric or Hermitian A, `gmres` and `bicgstab` for any square one, and `cgls` for least squares.
/// `cholesky`, `lu` and `qr` factor a dense A that is positive definite, square, or of any shape and rank. `direct` is
/// the sparse factorisation. `automatic` picks among them, and moves on if one fails. A named method is never replaced.
enum class Method { automatic, cg, minres, gmres, bicgstab, cgls, cholesky, direct, lu, qr };

/// The classic form waits for two sums over the ranks in each iteration, and the others for one; the pipelined one
/// multiplies meanwhile. Where rounding defeats one of those, the classic form takes over.
enum class CgVariant { classic, single_reduction, pipelined };

/// How a solver numbers the unknowns of a sparse matrix for its own work: as they are, or by reverse Cuthill-McKee.
/// `automatic` takes that for a large matrix whose numbering scatters neighbours. Vectors and messages keep the
/// caller's numbers.
enum class Ordering { automatic, none, rcm };

template <Scalar T>
inline constexpr double default_rtol = sizeof(std::abs(T{})) == sizeof(float) ? 1e-5 : 1e-8;

/// What a monitor hears of one iteration.
struct HistoryEntry {
  Index column;
  Index iteration;
  double relative_residual;
};

struct SolveOptions {
  /// Converged means ‖b − A x‖ ≤ max(rtol ‖b‖, atol). The default rtol is 1e-8, or 1e-5 in single precision.
  /// Where rtol decides and a matrix's diagonal is uneven, the residual must be small with its rows scaled, too.
  std::optional<double> rtol{};
  double atol = 0;
  /// The default is ten times the number of unknowns, and at least 10,000.
  std::optional<Index> max_iterations{};
  /// Runs exactly this many iterations whatever the residual, for timing.
  std::optional<Index> fixed_iterations{};
  /// Hears of each iteration of each column, with the recurrence's relative residual, on the calling thread.
  std::function<void(Index column, Index iteration, double relative_residual)> monitor{};
  CgVariant variant = CgVariant::classic;
  /// For a matrix in double precision: iterate on a copy in single precision, or factor that, and correct in double.
  /// The tolerance is the same. If the matrix is too ill-conditioned for that, the solve goes on in double.
  /// With cgls, direct, an Operator or a type of single precision, it is an InputError.
  bool mixed_precision = false;
  /// Is called after `monitor`. If it returns true on any rank, that column's solve ends there with Status::stopped,
  /// unless it has converged. What it throws is thrown on all ranks. The workers wait for its answer, and columns
  /// are solved one by one.
  std::function<bool(Index column, Index iteration, double relative_residual)> stop{};
  /// If set, each solve replaces its contents, with those from before a checkpoint too.
  std::vector<HistoryEntry>* history = nullptr;
  /// If set, it must outlive the solver. Columns are then solved one by one.
  Checkpoint* checkpoint = nullptr;
  /// Submits each step as tasks even for a small problem, for timing.
  bool stepwise = false;
  /// For a square sparse matrix with a built-in preconditioner. Anywhere else, `rcm` is an InputError.
  Ordering reorder = Ordering::automatic;
  /// For solve and Solver.
  Method method = Method::automatic;
  /// The vectors in the basis of GMRES.
  Index restart = 30;
  /// How many columns you expect to solve for in all. With many, `automatic` takes no dense factors that save time
  /// only to need more refinement.
  Index right_hand_sides = 1;
};

/// With several right-hand sides, each field has the worst value over the columns.
struct SolveResult {
  Status status = Status::converged;
  Index iterations = 0;
  /// ‖b − A x‖ / ‖b‖, recomputed from the x that was returned. NaN if the input was refused.
  double relative_residual = 0;
  /// After a failure: what happened, and what to try. After a success of solve or Solver: a warning, or empty.
  std::string message{};
  /// The condition number in the 2-norm, estimated from below: of the preconditioned matrix once CG has iterated, or of
  /// a dense one with its rows and columns scaled, once it is factored. NaN otherwise.
  double condition_estimate = std::numeric_limits<double>::quiet_NaN();
  /// How often the iteration started again from the true residual.
  Index restarts = 0;
};

/// Symmetric Gauss-Seidel and the incomplete factorisations work within each diagonal tile, or block of rows. Each of
/// `ic0` and `ilu0` stands for the other where only that suits the matrix and method. `amg` is algebraic multigrid, for
/// a sparse matrix. `automatic` picks one, and moves on if it does not help.
enum class Preconditioner { none, jacobi, sgs, ic0, amg, automatic, ilu0 };

/// As the command spells them.
std::string_view to_string(Method method);
std::string_view to_string(CgVariant variant);
std::string_view to_string(Preconditioner preconditioner);
std::string_view to_string(Ordering ordering);

/// Collective. Solves A x = b by conjugate gradients, for a symmetric or Hermitian positive definite A.
/// x holds the first guess, and then the best solution found. b and x may be cut and spread in any way.
/// Throws InputError if the shapes do not match.
template <Scalar T>
SolveResult cg(const Matrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options = {},
               Preconditioner preconditioner = Preconditioner::jacobi);

template <Scalar T>
SolveResult cg(const SparseMatrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options = {},
               Preconditioner preconditioner = Preconditioner::jacobi);

/// The same for an operator, whose symmetry is taken on trust. `preconditioner` applies an approximate inverse of A.
template <Scalar T>
SolveResult cg(Operator<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options = {},
               std::type_identity_t<Operator<T>>* preconditioner = nullptr);

}  // namespace startile
