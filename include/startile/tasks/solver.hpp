#pragma once

#include <concepts>
#include <memory>

#include "startile/tasks/cg.hpp"
#include "startile/tasks/multigrid.hpp"

namespace startile {

/// What `automatic` tried, and gave up.
struct SolverAttempt {
  Method method;
  Preconditioner preconditioner;
  /// Why, in a few words.
  std::string ending;
  Index iterations = 0;
  /// With its set-up.
  double seconds = 0;
};

/// What a Solver has made of its matrix.
struct SolverSummary {
  /// How A is stored; empty for an operator, or a matrix that is unfit.
  std::string storage{};
  /// What an iteration reads and writes of A, a built-in preconditioner and the vectors, over all ranks.
  double bytes_per_iteration = 0;
  /// The largest that IC(0) needed, as a part of the diagonal.
  double diagonal_shift = 0;
  /// With mixed precision, whether every column so far has done without iterations or factors in double.
  std::optional<bool> stayed_in_single{};
  /// What is in use; the preconditioner only if it is built in. None is `automatic`.
  Method method = Method::cg;
  Preconditioner preconditioner = Preconditioner::none;
  Ordering ordering = Ordering::none;
  /// With `automatic`: why it chose that, and what it tried before.
  std::string reason{};
  std::vector<SolverAttempt> attempts{};
  /// Of multigrid.
  std::vector<MultigridLevel> levels{};
  /// After a solve by least squares: ‖b − A x‖, the largest among the columns.
  std::optional<double> residual_norm{};
  /// The relative residual is that of the normal equations.
  bool is_fit = false;
  /// From dense factors, unless those leave it open.
  std::optional<Index> rank{};
  /// From dense Cholesky or LU in A's own precision, and from `direct` unless `automatic` first simplified A: the
  /// determinant is sign · exp(log_determinant).
  std::optional<double> log_determinant{};
  std::complex<double> determinant_sign = 1;
};

/// Solves A x = b by the options' method, for one right-hand side after another. It examines and packs A, and builds
/// the preconditioner or the factors, once. A rectangular A gets least squares. All calls are collective.
///
/// A dense matrix and the operators are not copied: they must outlive the solver. After changing A, call update().
template <Scalar T>
class Solver final : public Operator<T> {
 public:
  /// Throws InputError if the method needs a square A, and SystemError if it cannot fit. If A is unfit for it in
  /// another way, each solve's status says why.
  explicit Solver(const Matrix<T>& a, const SolveOptions& options = {},
                  Preconditioner preconditioner = Preconditioner::automatic);
  explicit Solver(const SparseMatrix<T>& a, const SolveOptions& options = {},
                  Preconditioner preconditioner = Preconditioner::automatic, const MultigridOptions<T>& multigrid = {});
  /// `preconditioner` applies an approximate inverse of A; null for none. Mixed precision is an InputError here.
  Solver(const Matrix<T>& a, const SolveOptions& options, Operator<T>* preconditioner);
  Solver(const SparseMatrix<T>& a, const SolveOptions& options, Operator<T>* preconditioner);
  /// For transpose(a), adjoint(a) or a RowMajor, whose matrix must outlive the solver. Factorisations read it in place,
  /// as do named Krylov methods with `jacobi`, `none` or an operator. Otherwise the solver keeps a copy, as it does of
  /// a complex adjoint, for a checkpoint, and for a Krylov method in mixed precision.
  explicit Solver(View<T> a, const SolveOptions& options = {},
                  Preconditioner preconditioner = Preconditioner::automatic);
  Solver(View<T> a, const SolveOptions& options, Operator<T>* preconditioner);
  /// With dense factors from a file. Throws InputError unless they are of this A, with its tile edge.
  Solver(const Matrix<T>& a, const SavedFactors& factors, const SolveOptions& options = {});
  Solver(const Matrix<T>&& temporary, const SavedFactors& factors, const SolveOptions& options = {}) = delete;
  explicit Solver(Operator<T>& a, const SolveOptions& options = {}, Operator<T>* preconditioner = nullptr);
  template <class... Others>
  explicit Solver(const Matrix<T>&& temporary, const SolveOptions& options = {}, Others... preconditioner) = delete;
  ~Solver() override;

  /// x holds the first guess, and then the best solution found. Throws InputError if the shapes do not match.
  SolveResult solve(const Matrix<T>& b, Matrix<T>& x);

  /// Within the options' `stop`: sets the vector x to that iteration's solution, or for GMRES to that of its last
  /// restart. Throws InputError at any other time, and with cgls or dense factors.
  void solution_so_far(Matrix<T>& x) const;

  /// Takes new values for A, and builds a built-in preconditioner or the factors anew. Throws InputError for another
  /// shape. For the same sparse pattern it keeps the ordering, and multigrid keeps its aggregates and prolongators
  /// until solves take half as many iterations again as at first.
  void update(const Matrix<T>& a);
  void update(View<T> a);
  void update(const SparseMatrix<T>& a);
  void update(const Matrix<T>&& temporary) = delete;

  [[nodiscard]] SolverSummary summary() const;

  /// Writes the dense factors to a file that all ranks see, whole or not at all. Throws InputError if there are none.
  void save_factors(const std::string& path);

  /// Solves A y = x from a guess of zero, so that it can precondition another solve. Unless that one is by GMRES, it
  /// converges well only if this one's tolerance is tight. Throws InputError if A is unfit.
  void apply(const Matrix<T>& x, Matrix<T>& y) override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Collective. Solves A x = b for any A, as a Solver does. x holds the first guess, and then the best solution found.
template <Scalar T>
SolveResult solve(const Matrix<T>& a, const Matrix<T>& b, Matrix<T>& x, SolveOptions options = {},
                  Preconditioner preconditioner = Preconditioner::automatic) {
  options.right_hand_sides = b.cols();
  return Solver<T>(a, options, preconditioner).solve(b, x);
}

template <Scalar T>
SolveResult solve(const SparseMatrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options = {},
                  Preconditioner preconditioner = Preconditioner::automatic) {
  return Solver<T>(a, options, preconditioner, {.will_update = false}).solve(b, x);
}

/// For a square operator. `automatic` knows nothing of it, so name `cg` or `minres` if it is Hermitian.
template <Scalar T>
SolveResult solve(Operator<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options = {},
                  std::type_identity_t<Operator<T>>* preconditioner = nullptr) {
  return Solver<T>(a, options, preconditioner).solve(b, x);
}

/// cg on a matrix, with an operator as its preconditioner.
template <Scalar T, std::derived_from<Operator<T>> M>
SolveResult cg(const Matrix<T>& a, const Matrix<T>& b, Matrix<T>& x, SolveOptions options, M* preconditioner) {
  options.method = Method::cg;
  return Solver<T>(a, options, preconditioner).solve(b, x);
}

template <Scalar T, std::derived_from<Operator<T>> M>
SolveResult cg(const SparseMatrix<T>& a, const Matrix<T>& b, Matrix<T>& x, SolveOptions options, M* preconditioner) {
  options.method = Method::cg;
  return Solver<T>(a, options, preconditioner).solve(b, x);
}

/// Collective. A built-in preconditioner of A as an operator, for vectors that are cut and spread in any way. It does
/// not refer to A. Throws InputError for `automatic`, and unless A is fit for CG; `ilu0` and `amg` also take an
/// unsymmetric one.
template <Scalar T>
std::unique_ptr<Operator<T>> make_preconditioner(const Matrix<T>& a, Preconditioner kind);

template <Scalar T>
std::unique_ptr<Operator<T>> make_preconditioner(const SparseMatrix<T>& a, Preconditioner kind);

}  // namespace startile
