#include "startile/tasks/solver.hpp"

#include "config/message.hpp"
#include "tasks/krylov/cg.hpp"
#include "tasks/krylov/columns.hpp"
#include "tasks/krylov/driver.hpp"
#include "tasks/krylov/narrow.hpp"
#include "tasks/krylov/records.hpp"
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

  /// For a checkpoint whose problem has begun.
  void expect_method() const {
    if (options.checkpoint == nullptr) return;
    detail::CheckpointStore& store = options.checkpoint->store();
    store.expect("preconditioner", std::string(users_preconditioner != nullptr ? "an operator" : to_string(kind)));
    store.expect("variant",
                 std::string(to_string(options.variant)) + (options.mixed_precision ? ", mixed precision" : ""));
  }

  void adopt(detail::System<T> made) {
    made.repeatable = made.repeatable && !options.stepwise;
    if (made.narrow) made.narrow->system.repeatable = made.repeatable;
    system = std::move(made);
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
  if (options.checkpoint == nullptr) return;
  options.checkpoint->store().begin("cg", detail::scalar_type<T>);
  options.checkpoint->store().expect("A", "an operator");
  state_->expect_method();
}

template <Scalar T>
Solver<T>::~Solver() = default;

template <Scalar T>
void Solver<T>::update(const Matrix<T>& a) {
  state_->replace(a.rows(), a.cols());
  detail::begin_problem(state_->options.checkpoint, "cg", a);
  state_->expect_method();
  state_->adopt(detail::dense_system(a, state_->kind, state_->options.mixed_precision));
  state_->order = a.rows();
  state_->dense = &a;
}

template <Scalar T>
void Solver<T>::update(const SparseMatrix<T>& a) {
  state_->replace(a.rows(), a.cols());
  const SolveOptions& options = state_->options;
  const SparseMatrix<T> as_cut = detail::begin_problem(options.checkpoint, "cg", a);
  state_->expect_method();
  state_->adopt(detail::sparse_system(as_cut.blocks(), state_->kind, options.variant, options.mixed_precision));
  state_->order = a.rows();
}

template <Scalar T>
SolveResult Solver<T>::solve(const Matrix<T>& b, Matrix<T>& x) {
  const auto& [options, kind, users_a, users_preconditioner, order, dense, prepared] = *state_;
  if (!prepared) detail::refuse("the solver has no matrix, since its last update failed");
  if (order && b.rows() != *order) detail::refuse("A has {} rows, but the right-hand side has {}", *order, b.rows());
  if (&x == dense) detail::refuse("the solution and A must be two matrices");
  detail::check_arguments(b, x, b.rows(), options);
  const auto solve_on = [&](const detail::System<T>& system) {
    SolveResult result;
    detail::solve_with_records<T>(b, x, state_->options, [&](Matrix<T>& solution, const SolveOptions& recording) {
      result = detail::solve(system, detail::cg_method(recording.variant), b, solution, recording);
    });
    return result;
  };
  if (users_a == nullptr && users_preconditioner == nullptr) return solve_on(*prepared);

  // A user's operator takes vectors like b, may do more than submit tasks, and is called on this thread alone.
  detail::System<T> system = *prepared;
  system.repeatable = false;
  system.takes_many = false;
  if (users_a != nullptr) {
    system.vectors = b.tiles().tiling().column();
    if (options.checkpoint != nullptr)
      options.checkpoint->store().expect("tile", std::to_string(system.vectors.rows.edge()));
    system.a = std::make_shared<detail::UsersOperator<T>>(*users_a, b.tiles());
  }
  if (users_preconditioner != nullptr) {
    system.preconditioner = std::make_shared<detail::UsersOperator<T>>(*users_preconditioner, b.tiles());
  }
  return solve_on(system);
}

template <Scalar T>
SolverSummary Solver<T>::summary() const {
  if (!state_->system || state_->system->refusal) return {};
  const detail::System<T>& system = *state_->system;
  const bool in_single = system.narrow && !system.narrow->fell_short;
  const auto vector =
      static_cast<double>(state_->order.value_or(0) * (in_single ? sizeof(detail::Narrow<T>) : sizeof(T)));
  const double matrix = in_single ? system.narrow->system.matrix_bytes : system.matrix_bytes;
  return {system.storage, matrix + detail::vector_passes(state_->kind, state_->options.variant) * vector, system.shift,
          system.narrow ? std::optional(in_single) : std::nullopt};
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
