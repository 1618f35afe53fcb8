#include "startile/tasks/solver.hpp"

#include "config/message.hpp"
#include "tasks/checkpoint/fingerprint.hpp"
#include "tasks/krylov/cg.hpp"
#include "tasks/krylov/columns.hpp"
#include "tasks/krylov/driver.hpp"
#include "tasks/krylov/narrow.hpp"
#include "tasks/krylov/records.hpp"
#include "tasks/solve/automatic.hpp"
#include "tasks/solve/dense_system.hpp"
#include "tasks/solve/sparse_system.hpp"
#include "tasks/solve/users_operator.hpp"

namespace startile {

template <Scalar T>
struct Solver<T>::State {
  State(SolveOptions given, Preconditioner preconditioner) : options(std::move(given)), kind(preconditioner) {}

  SolveOptions options;
  Preconditioner kind;
  Operator<T>* users_a = nullptr;
  Operator<T>* users_preconditioner = nullptr;
  /// Unknown for an operator.
  std::optional<Index> order{};
  const Matrix<T>* dense = nullptr;
  /// Missing after an update that threw.
  std::optional<detail::System<T>> system{};
  std::optional<detail::SparseSetUp<T>> sparse{};
  /// Only while there is a sparse system.
  std::optional<detail::AutomaticChoice<T>> choice{};

  static std::unique_ptr<State> for_operators(const SolveOptions& options, Operator<T>* a,
                                              Operator<T>* preconditioner) {
    if (options.mixed_precision && (a != nullptr || preconditioner != nullptr)) {
      detail::refuse("mixed precision needs a matrix to copy, not an operator");
    }
    auto state = std::make_unique<State>(options, Preconditioner::none);
    state->users_a = a;
    state->users_preconditioner = preconditioner;
    if (a != nullptr || preconditioner != nullptr) state->keep_numbers();
    return state;
  }

  void keep_numbers() const {
    if (options.reorder == Ordering::rcm)
      detail::refuse("only a sparse matrix with a built-in preconditioner can be renumbered");
  }

  [[nodiscard]] Preconditioner in_use() const {
    return kind != Preconditioner::automatic ? kind : choice ? choice->current().kind : Preconditioner::jacobi;
  }

  /// An operator of the caller's gets vectors in the caller's numbers.
  void begin_sparse(detail::NodalModes<T> modes, bool will_update) {
    SolveOptions own = options;
    if (users_preconditioner != nullptr) own.reorder = Ordering::none;
    sparse.emplace(std::move(own), std::move(modes), will_update);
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
};

template <Scalar T>
Solver<T>::Solver(const Matrix<T>& a, const SolveOptions& options, Preconditioner preconditioner)
    : state_(std::make_unique<State>(options, preconditioner)) {
  update(a);
}

template <Scalar T>
Solver<T>::Solver(const SparseMatrix<T>& a, const SolveOptions& options, Preconditioner preconditioner,
                  const MultigridOptions<T>& multigrid)
    : state_(std::make_unique<State>(options, preconditioner)) {
  state_->begin_sparse(detail::nodal_modes(a.blocks().context, a.rows(), multigrid), multigrid.will_update);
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
  state_->keep_numbers();
  state_->replace(a.rows(), a.cols());
  state_->choice.reset();
  if (state_->sparse) state_->sparse->release();
  const SolveOptions& options = state_->options;
  detail::begin_problem(options.checkpoint, "cg", a);
  state_->expect_method();
  detail::System<T>& system =
      state_->system.emplace(detail::dense_system(a, state_->in_use(), options.mixed_precision));
  system.repeatable = !options.stepwise;
  if (system.narrow) system.narrow->system.repeatable = system.repeatable;
  state_->order = a.rows();
  state_->dense = &a;
}

template <Scalar T>
void Solver<T>::update(const SparseMatrix<T>& a) {
  state_->replace(a.rows(), a.cols());
  const SolveOptions& options = state_->options;
  const SparseMatrix<T> as_cut = detail::begin_problem(options.checkpoint, "cg", a);
  state_->expect_method();
  if (!state_->sparse) state_->begin_sparse({}, true);
  detail::SparseSetUp<T>& set_up = *state_->sparse;
  if (const detail::NodalModes<T>& modes = set_up.modes();
      options.checkpoint != nullptr &&
      (state_->kind == Preconditioner::amg || state_->kind == Preconditioner::automatic)) {
    options.checkpoint->store().expect("block-size", std::to_string(modes.block_size));
    options.checkpoint->store().expect("near-null-space",
                                       modes.vectors ? detail::fingerprint(*modes.vectors) : "constants");
  }
  set_up.take(as_cut);
  if (!set_up.is_same_pattern()) state_->choice.reset();
  if (state_->kind != Preconditioner::automatic || set_up.verdict().refusal) {
    state_->system = set_up.system(state_->in_use());
    set_up.release();
  } else if (state_->choice) {
    state_->choice->update();
  } else {
    state_->choice.emplace(set_up, state_->system);
  }
  state_->order = a.rows();
}

template <Scalar T>
SolveResult Solver<T>::solve(const Matrix<T>& b, Matrix<T>& x) {
  const auto& [options, kind, users_a, users_preconditioner, order, dense, prepared, sparse, choice] = *state_;
  if (!prepared) detail::refuse("the solver has no matrix, since its last update failed");
  if (order && b.rows() != *order) detail::refuse("A has {} rows, but the right-hand side has {}", *order, b.rows());
  if (&x == dense) detail::refuse("the solution and A must be two matrices");
  detail::check_arguments(b, x, b.rows(), options);
  const auto solve_on = [&](const detail::System<T>& system) {
    SolveResult result;
    detail::solve_with_records<T>(b, x, state_->options, [&](Matrix<T>& solution, const SolveOptions& recording) {
      const detail::KrylovMethod& method = detail::cg_method(recording.variant);
      const auto choosing = [&](const Matrix<T>& right_side, Matrix<T>& vector, Index column) {
        return state_->choice->solve_column(method, right_side, vector, recording, column);
      };
      result = detail::solve<T>(system, method, b, solution, recording,
                                state_->choice ? choosing : detail::ColumnSolve<T>());
    });
    if (state_->sparse && state_->dense == nullptr) state_->sparse->note_iterations(result.iterations);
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
  const Preconditioner kind = state_->in_use();
  if (!state_->system || state_->system->refusal) return {.preconditioner = kind};
  const detail::System<T>& system = *state_->system;
  const bool in_single = system.narrow && !system.narrow->fell_short;
  const auto vector =
      static_cast<double>(state_->order.value_or(0) * (in_single ? sizeof(detail::Narrow<T>) : sizeof(T)));
  const double matrix = in_single ? system.narrow->system.matrix_bytes : system.matrix_bytes;
  const bool is_dense = state_->dense != nullptr;
  const std::optional<detail::AutomaticChoice<T>>& choice = state_->choice;
  return {.storage = system.storage,
          .bytes_per_iteration = matrix + detail::vector_passes(kind, state_->options.variant) * vector,
          .diagonal_shift = system.shift,
          .stayed_in_single = system.narrow ? std::optional(in_single) : std::nullopt,
          .preconditioner = kind,
          .ordering = system.renumbering ? Ordering::rcm : Ordering::none,
          .reason = choice                                      ? choice->current().reason
                    : state_->kind == Preconditioner::automatic ? "A is dense"
                                                                : "",
          .attempts = choice ? choice->attempts() : std::vector<SolverAttempt>(),
          .levels = state_->sparse && !is_dense ? state_->sparse->levels() : std::vector<MultigridLevel>()};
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
