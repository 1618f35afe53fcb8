#include "startile/tasks/solver.hpp"

#include "config/message.hpp"
#include "tasks/krylov/cg.hpp"
#include "tasks/krylov/driver.hpp"
#include "tasks/solve/dense_system.hpp"
#include "tasks/solve/sparse_system.hpp"
#include "tasks/solve/users_operator.hpp"

namespace startile {

template <Scalar T>
struct Solver<T>::State {
  SolveOptions options;
  Preconditioner kind = Preconditioner::none;
  Operator<T>* users_a = nullptr;
  Operator<T>* users_preconditioner = nullptr;
  /// Unknown for an operator.
  std::optional<Index> order{};
  const Matrix<T>* dense = nullptr;
  /// Missing after an update that threw.
  std::optional<detail::System<T>> system{};

  static std::unique_ptr<State> for_operators(const SolveOptions& options, Operator<T>* a,
                                              Operator<T>* preconditioner) {
    if (options.mixed_precision && (a != nullptr || preconditioner != nullptr)) {
      detail::refuse("mixed precision needs a matrix to copy, not an operator");
    }
    return std::make_unique<State>(State{options, Preconditioner::none, a, preconditioner});
  }

  /// Frees the old system first, so that there is never a need to hold two.
  void replace(Index rows, Index cols) {
    if (order && (rows != *order || cols != *order)) {
      detail::refuse("the solver is for a matrix of {0}x{0}, not {1}x{2}", *order, rows, cols);
    }
    system.reset();
    users_a = nullptr;
    dense = nullptr;
  }
};

template <Scalar T>
Solver<T>::Solver(const Matrix<T>& a, const SolveOptions& options, Preconditioner preconditioner)
    : state_(std::make_unique<State>(State{options, preconditioner})) {
  update(a);
}

template <Scalar T>
Solver<T>::Solver(const SparseMatrix<T>& a, const SolveOptions& options, Preconditioner preconditioner)
    : state_(std::make_unique<State>(State{options, preconditioner})) {
  update(a);
}

template <Scalar T>
Solver<T>::Solver(const Matrix<T>& a, const SolveOptions& options, Operator<T>* preconditioner)
    : state_(State::for_operators(options, nullptr, preconditioner)) {
  update(a);
}

template <Scalar T>
Solver<T>::Solver(const SparseMatrix<T>& a, const SolveOptions& options, Operator<T>* preconditioner)
    : state_(State::for_operators(options, nullptr, preconditioner)) {
  update(a);
}

template <Scalar T>
Solver<T>::Solver(Operator<T>& a, const SolveOptions& options, Operator<T>* preconditioner)
    : state_(State::for_operators(options, &a, preconditioner)) {
  state_->system.emplace();
}

template <Scalar T>
Solver<T>::~Solver() = default;

template <Scalar T>
void Solver<T>::update(const Matrix<T>& a) {
  state_->replace(a.rows(), a.cols());
  state_->system = detail::dense_system(a, state_->kind, state_->options.mixed_precision);
  state_->order = a.rows();
  state_->dense = &a;
}

template <Scalar T>
void Solver<T>::update(const SparseMatrix<T>& a) {
  state_->replace(a.rows(), a.cols());
  const SolveOptions& options = state_->options;
  state_->system = detail::sparse_system(a.blocks(), state_->kind, options.variant, options.mixed_precision);
  state_->order = a.rows();
}

template <Scalar T>
SolveResult Solver<T>::solve(const Matrix<T>& b, Matrix<T>& x) {
  const auto& [options, kind, users_a, users_preconditioner, order, dense, prepared] = *state_;
  if (!prepared) detail::refuse("the solver has no matrix, since its last update failed");
  if (order && b.rows() != *order) detail::refuse("A has {} rows, but the right-hand side has {}", *order, b.rows());
  if (&x == dense) detail::refuse("the solution and A must be two matrices");
  const detail::Method& method = detail::cg_method(options.variant);
  if (users_a == nullptr && users_preconditioner == nullptr) return detail::solve(*prepared, method, b, x, options);

  // A user's operator takes vectors like b, may do more than submit tasks, and is called on this thread alone.
  detail::System<T> system = *prepared;
  system.repeatable = false;
  system.takes_many = false;
  if (users_a != nullptr) {
    system.vectors = b.tiles().tiling().column();
    system.a = std::make_shared<detail::UsersOperator<T>>(*users_a, b.tiles());
  }
  if (users_preconditioner != nullptr) {
    system.preconditioner = std::make_shared<detail::UsersOperator<T>>(*users_preconditioner, b.tiles());
  }
  return detail::solve(system, method, b, x, options);
}

template <Scalar T>
void Solver<T>::apply(const Matrix<T>& x, Matrix<T>& y) {
  if (state_->system && state_->system->refusal) detail::refuse("{}", state_->system->refusal->message);
  scale<T>(0, y);
  solve(x, y);
}

#define INSTANTIATE(T) template class Solver<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
