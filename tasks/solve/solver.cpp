#include "startile/tasks/solver.hpp"

#include "config/message.hpp"
#include "config/timeline/timeline.hpp"
#include "startile/tasks/least_squares.hpp"
#include "tasks/checkpoint/fingerprint.hpp"
#include "tasks/factors/dense_solver.hpp"
#include "tasks/krylov/cg.hpp"
#include "tasks/krylov/columns.hpp"
#include "tasks/krylov/driver.hpp"
#include "tasks/krylov/methods.hpp"
#include "tasks/krylov/records.hpp"
#include "tasks/krylov/single_precision.hpp"
#include "tasks/solve/automatic.hpp"
#include "tasks/solve/dense_system.hpp"
#include "tasks/solve/sparse_system.hpp"
#include "tasks/solve/users_operator.hpp"
#include "tasks/sparse/renumbering.hpp"

namespace startile {

template <Scalar T>
struct Solver<T>::State {
  /// Either operator may be null.
  State(SolveOptions given, Preconditioner preconditioner, Operator<T>* a = nullptr, Operator<T>* m = nullptr)
      : options(std::move(given)), kind(preconditioner), users_a(a), users_preconditioner(m) {
    if (options.restart < 1 || options.restart > 10'000)
      detail::refuse("the basis of GMRES takes from 1 to 10000 vectors, not {}", options.restart);
    const Method method = options.method;
    if (detail::is_factorisation(method) && (m != nullptr || names_preconditioner()))
      detail::refuse("the method {} takes no preconditioner", to_string(method));
    if (method == Method::direct && options.mixed_precision)
      detail::refuse("the method direct takes no mixed precision");
    if (a != nullptr && (detail::is_factorisation(method) || method == Method::cgls))
      detail::refuse("the method {} needs a matrix, not an operator", to_string(method));
    if (a == nullptr && m == nullptr) return;
    if (options.mixed_precision) detail::refuse("mixed precision needs a matrix to copy, not an operator");
    keep_numbers();
  }

  SolveOptions options;
  Preconditioner kind;
  Operator<T>* users_a;
  Operator<T>* users_preconditioner;
  /// Unknown for an operator.
  std::optional<std::pair<Index, Index>> shape{};
  const Matrix<T>* dense = nullptr;
  /// Of a view that the method cannot read in place.
  std::optional<Matrix<T>> copy_of_view{};
  /// After an update that threw, there is none of these three.
  std::optional<detail::DenseSolver<T>> factored{};
  std::optional<detail::System<T>> system{};
  std::optional<LeastSquaresSolver<T>> least_squares{};
  std::optional<double> residual_norm{};
  /// If `automatic` iterates because dense factors did not fit.
  std::vector<SolverAttempt> failed_factors{};
  /// It outlasts a dense matrix, since it has the caller's options for multigrid.
  std::optional<detail::SparseSetUp<T>> sparse{};
  std::unique_ptr<detail::SetUp<T>> not_sparse{};
  std::optional<detail::AutomaticChoice<T>> choice{};
  /// As in System.
  std::function<Matrix<T>()> so_far{};

  [[nodiscard]] bool names_preconditioner() const {
    return kind != Preconditioner::automatic && kind != Preconditioner::none;
  }

  void keep_numbers() const {
    if (options.reorder == Ordering::rcm)
      detail::refuse("only a square sparse matrix with a built-in preconditioner can be renumbered");
  }

  /// An operator of the caller's gets vectors in the caller's numbers.
  void begin_sparse(detail::NodalModes<T> modes, bool will_update) {
    SolveOptions own = options;
    if (users_preconditioner != nullptr) own.reorder = Ordering::none;
    sparse.emplace(std::move(own), std::move(modes), will_update);
  }

  /// Frees the old system first, so that there is never a need to hold two.
  void make_way_for(const auto& a) {
    if (shape && std::pair{a.rows(), a.cols()} != *shape)
      detail::refuse("the solver is for a matrix of {}x{}, not {}x{}", shape->first, shape->second, a.rows(), a.cols());
    factored.reset();
    failed_factors.clear();
    system.reset();
    least_squares.reset();
    if (not_sparse) choice.reset(), not_sparse.reset();
    users_a = nullptr;
    dense = nullptr;
    copy_of_view.reset();
  }

  /// Returns whether dense factors have taken A. `saved` may be null.
  bool try_factors(View<T> a, detail::CheckpointStore* saved) {
    const bool has_square_tiles = a.matrix().tiles().tiling().grid.rows > 0;
    const Method method = options.method;
    const bool is_square = a.rows() == a.cols();
    const bool must = saved != nullptr || detail::is_dense_factorisation(method);
    const bool may = method == Method::automatic && users_preconditioner == nullptr &&
                     (is_square ? kind == Preconditioner::automatic : !names_preconditioner());
    if (!must && (!may || !has_square_tiles)) return false;
    if (!is_square && method != Method::automatic && method != Method::qr)
      detail::refuse_rectangle(method, a.rows(), a.cols());
    if (!has_square_tiles) detail::refuse("a factorisation needs square tiles, which wrap_rows does not give");
    detail::begin_problem(options.checkpoint, "factors of solve", a.matrix());
    expect_method();
    if (options.checkpoint != nullptr)
      options.checkpoint->store().expect("right-hand-sides", std::to_string(options.right_hand_sides));
    try {
      factored.emplace(a, options, saved);
    } catch (const SystemError& error) {
      if (must || options.checkpoint != nullptr) throw;
      failed_factors.push_back({is_square ? Method::lu : Method::qr, Preconditioner::none, error.what()});
      return false;
    }
    shape = {a.rows(), a.cols()};
    dense = &a.matrix();
    return true;
  }

  /// Returns whether a Krylov method has taken a transpose in place.
  bool try_transpose(View<T> a) {
    if (options.method == Method::cgls || !detail::DenseSetUp<T>::suits_transpose(options, kind)) return false;
    auto set_up = std::make_unique<detail::DenseSetUp<T>>(a, options);
    if (set_up->traits().is_refused) return false;  // its message would have rows for columns
    iterate_on(a, std::move(set_up));
    return true;
  }

  void iterate_on(View<T> a, std::unique_ptr<detail::SetUp<T>> set_up) {
    not_sparse = std::move(set_up);
    choice.emplace(*not_sparse, system, options.method, kind);
    shape = {a.rows(), a.cols()};
    dense = &a.matrix();
  }

  const Matrix<T>& keep_copy(View<T> a) {
    if (a.matrix().tiles().tiling().grid.rows == 0)
      detail::refuse("a solver needs square tiles, which wrap_rows does not give");
    detail::require_copies(a.matrix().tiles(), 1, "a transposed copy of A");
    return copy_of_view.emplace(detail::plain_copy(a));
  }

  /// Returns whether cgls has taken A.
  template <class AnyMatrix>
  bool try_least_squares(const AnyMatrix& a) {
    if (options.method != Method::cgls && (options.method != Method::automatic || a.rows() == a.cols())) return false;
    keep_numbers();
    if (users_preconditioner != nullptr || names_preconditioner())
      detail::refuse("least squares takes no preconditioner");
    least_squares.emplace(a, options);
    shape = {a.rows(), a.cols()};
    return true;
  }

  /// What checkpoints call the problem.
  [[nodiscard]] std::string command() const { return options.method == Method::cg ? "cg" : "solve"; }

  /// For a checkpoint whose problem has begun.
  void expect_method() const {
    if (options.checkpoint == nullptr) return;
    detail::CheckpointStore& store = options.checkpoint->store();
    store.expect("preconditioner", std::string(users_preconditioner != nullptr ? "an operator" : to_string(kind)));
    store.expect("variant",
                 std::string(to_string(options.variant)) + (options.mixed_precision ? ", mixed precision" : ""));
    if (options.method == Method::cg) return;
    store.expect("method", std::string(to_string(options.method)));
    store.expect("restart", std::to_string(options.restart));
  }

  /// A user's operator takes vectors like b, may do more than submit tasks, and is called on this thread alone.
  [[nodiscard]] detail::System<T> with_users_code(detail::System<T> made, const Matrix<T>& b) {
    if (options.stop) made.so_far = &so_far;
    if (users_a == nullptr && users_preconditioner == nullptr) return made;
    made.repeatable = false;
    made.takes_many = false;
    if (users_a != nullptr) {
      made.vectors = b.tiles().tiling().column();
      made.a = std::make_shared<detail::UsersOperator<T>>(*users_a, b.tiles());
    }
    if (users_preconditioner != nullptr) {
      made.weights = nullptr;
      made.preconditioner = std::make_shared<detail::UsersOperator<T>>(*users_preconditioner, b.tiles());
    }
    return made;
  }

  /// Whether the tasks of a solve follow one another, and each takes less time than waking a worker does.
  [[nodiscard]] bool is_brief(const Matrix<T>& b) const {
    constexpr Index most_rows = 2048;
    const Index blocks = factored             ? dense->tile_rows() * dense->tile_cols()
                         : users_a != nullptr ? b.tile_rows()
                                              : system->vectors.rows.count();
    return blocks == 1 && b.tile_cols() == 1 && b.rows() <= most_rows && !options.stepwise;
  }

  SolveResult solve_square(const Matrix<T>& b, Matrix<T>& x) {
    typename detail::AutomaticChoice<T>::Completion complete;
    if (users_a != nullptr || users_preconditioner != nullptr || options.stop)
      complete = [&](const detail::System<T>& made) { return with_users_code(made, b); };
    if (users_a != nullptr && options.checkpoint != nullptr)
      options.checkpoint->store().expect("tile", std::to_string(b.tiles().rows().edge()));
    const std::optional<detail::System<T>> completed = complete ? std::optional(complete(*system)) : std::nullopt;
    SolveResult result;
    detail::solve_with_records<T>(b, x, options, [&](Matrix<T>& solution, const SolveOptions& recording) {
      const auto choosing = [&](const Matrix<T>& right_side, Matrix<T>& vector, Index column) {
        return choice->solve_column(right_side, vector, recording, column, complete);
      };
      result = detail::solve<T>(completed ? *completed : *system,
                                detail::recurrence_of(choice->current().method, options.variant), b, solution,
                                recording, choosing);
    });
    if (!not_sparse) sparse->note_iterations(result.iterations);
    return result;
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
    : state_(std::make_unique<State>(options, Preconditioner::none, nullptr, preconditioner)) {
  update(a);
}

template <Scalar T>
Solver<T>::Solver(const SparseMatrix<T>& a, const SolveOptions& options, Operator<T>* preconditioner)
    : state_(std::make_unique<State>(options, Preconditioner::none, nullptr, preconditioner)) {
  update(a);
}

template <Scalar T>
Solver<T>::Solver(View<T> a, const SolveOptions& options, Preconditioner preconditioner)
    : state_(std::make_unique<State>(options, preconditioner)) {
  update(a);
}

template <Scalar T>
Solver<T>::Solver(View<T> a, const SolveOptions& options, Operator<T>* preconditioner)
    : state_(std::make_unique<State>(options, Preconditioner::none, nullptr, preconditioner)) {
  update(a);
}

template <Scalar T>
Solver<T>::Solver(const Matrix<T>& a, const SavedFactors& factors, const SolveOptions& options)
    : state_(std::make_unique<State>(options, Preconditioner::automatic)) {
  state_->keep_numbers();
  state_->try_factors(a, &factors.store());
}

template <Scalar T>
Solver<T>::Solver(Operator<T>& a, const SolveOptions& options, Operator<T>* preconditioner)
    : state_(std::make_unique<State>(options, Preconditioner::none, &a, preconditioner)) {
  state_->not_sparse = std::make_unique<detail::OperatorSetUp<T>>();
  state_->choice.emplace(*state_->not_sparse, state_->system, options.method, Preconditioner::none);
  if (options.checkpoint == nullptr) return;
  options.checkpoint->store().begin(state_->command(), detail::scalar_type<T>);
  options.checkpoint->store().expect("A", "an operator");
  state_->expect_method();
}

template <Scalar T>
Solver<T>::~Solver() = default;

template <Scalar T>
void Solver<T>::update(const Matrix<T>& a) {
  update(View<T>(a));
}

template <Scalar T>
void Solver<T>::update(View<T> view) {
  const detail::TracedPhase phase("set-up", detail::Activity::set_up);
  State& state = *state_;
  state.keep_numbers();
  state.make_way_for(view);
  state.choice.reset();
  if (state.sparse) state.sparse->release();
  const bool conjugates = detail::is_complex<T> && view.op() == Op::adjoint;
  if (view.op() != Op::none)
    view = conjugates || state.options.checkpoint != nullptr ? state.keep_copy(view) : transpose(view.matrix());
  if (state.try_factors(view, nullptr) || (view.op() != Op::none && state.try_transpose(view))) return;
  const Matrix<T>& a = view.op() == Op::none ? view.matrix() : state.keep_copy(view);
  if (state.try_least_squares(a)) return state.copy_of_view.reset();
  detail::begin_problem(state.options.checkpoint, state.command(), a);
  state.expect_method();
  state.iterate_on(a, std::make_unique<detail::DenseSetUp<T>>(a, state.options));
}

template <Scalar T>
void Solver<T>::update(const SparseMatrix<T>& a) {
  const detail::TracedPhase phase("set-up", detail::Activity::set_up);
  State& state = *state_;
  state.make_way_for(a);
  if (detail::is_dense_factorisation(state.options.method)) {
    detail::refuse("{} is for a dense matrix; for a sparse one, take the method {}", to_string(state.options.method),
                   a.rows() == a.cols() ? "direct" : "cgls");
  }
  if (state.try_least_squares(a)) return;
  const SolveOptions& options = state.options;
  const SparseMatrix<T> as_cut = detail::begin_problem(options.checkpoint, state.command(), a);
  state.expect_method();
  if (!state.sparse) state.begin_sparse({}, true);
  detail::SparseSetUp<T>& set_up = *state.sparse;
  if (const detail::NodalModes<T>& modes = set_up.modes();
      options.checkpoint != nullptr && (state.kind == Preconditioner::amg || state.kind == Preconditioner::automatic)) {
    options.checkpoint->store().expect("block-size", std::to_string(modes.block_size));
    options.checkpoint->store().expect("near-null-space",
                                       modes.vectors ? detail::fingerprint(*modes.vectors) : "constants");
  }
  set_up.take(as_cut);
  if (state.choice && set_up.is_same_pattern()) {
    state.choice->update();
  } else {
    state.choice.emplace(set_up, state.system, options.method, state.kind);
  }
  if (!state.choice->has_alternatives()) set_up.release();
  state.shape = {a.rows(), a.cols()};
}

template <Scalar T>
SolveResult Solver<T>::solve(const Matrix<T>& b, Matrix<T>& x) {
  const detail::TracedPhase phase("solve");
  State& state = *state_;
  if (state.least_squares) {
    const LeastSquaresResult result = state.least_squares->solve(b, x);
    state.residual_norm = result.residual_norm;
    return static_cast<const SolveResult&>(result);
  }
  if (!state.system && !state.factored) detail::refuse("the solver has no matrix, since its last update failed");
  if (state.shape && b.rows() != state.shape->first)
    detail::refuse("A has {} rows, but the right-hand side has {}", state.shape->first, b.rows());
  if (&x == state.dense) detail::refuse("the solution and A must be two matrices");
  detail::check_arguments(b, x, state.shape ? state.shape->second : b.rows(), state.options);
  const detail::ScopedValue brief(b.tiles().context().submission().is_brief, state.is_brief(b));
  return state.factored ? state.factored->solve(b, x) : state.solve_square(b, x);
}

template <Scalar T>
void Solver<T>::solution_so_far(Matrix<T>& x) const {
  if (!state_->so_far) detail::refuse("there is a solution so far only while a Krylov method calls the options' stop");
  const Matrix<T> own = state_->so_far();
  if (x.rows() != own.rows() || x.cols() != 1)
    detail::refuse("the solution so far is {}x1, not {}x{}", own.rows(), x.rows(), x.cols());
  const std::shared_ptr<const detail::Renumbering>& numbers = state_->system->renumbering;
  numbers ? numbers->outward(own, 0, x, 0) : copy(own, x);
}

template <Scalar T>
void Solver<T>::save_factors(const std::string& path) {
  if (!state_->factored)
    detail::refuse("there are no factors to save: only the methods cholesky, lu and qr have those");
  state_->factored->save(path);
}

template <Scalar T>
SolverSummary Solver<T>::summary() const {
  const State& state = *state_;
  if (state.factored) return state.factored->summary();
  if (state.least_squares) {
    return {.storage = "scaled columns",
            .bytes_per_iteration = state.least_squares->summary().bytes_per_iteration,
            .method = Method::cgls,
            .reason = state.options.method == Method::automatic ? "A is not square" : "",
            .attempts = state.failed_factors,
            .residual_norm = state.residual_norm,
            .is_fit = true};
  }
  if (!state.system) return {};
  const detail::System<T>& system = *state.system;
  const auto& [method, kind, reason, trial, races] = state.choice->current();
  if (system.refusal) return {.method = method, .preconditioner = kind};
  std::vector<SolverAttempt> attempts = state.failed_factors;
  attempts.insert(attempts.end(), state.choice->attempts().begin(), state.choice->attempts().end());
  const bool in_single = system.single && !system.single->fell_short;
  const Index passes = method == Method::cg ? detail::vector_passes(kind, state.options.variant)
                                            : detail::vector_passes(method, kind, state.options.restart);
  const auto vectors = static_cast<double>(passes * (state.shape ? state.shape->first : 0) *
                                           (in_single ? sizeof(detail::Single<T>) : sizeof(T)));
  const double matrix =
      (method == Method::bicgstab ? 2 : 1) * (in_single ? system.single->system.matrix_bytes : system.matrix_bytes);
  const bool has_factors_of_a = system.inverse && system.sign == 1 && !system.boundary;
  const auto logarithm = has_factors_of_a ? system.inverse->log_determinant : std::nullopt;
  const std::complex<double> sign = std::polar(1.0, logarithm.value_or(0).imag());
  return {.storage = system.storage,
          .bytes_per_iteration = system.inverse ? 0 : matrix + vectors,
          .diagonal_shift = system.shift,
          .stayed_in_single = system.single ? std::optional(in_single) : std::nullopt,
          .method = method,
          .preconditioner = kind,
          .ordering = system.renumbering ? Ordering::rcm : Ordering::none,
          .reason = reason,
          .attempts = attempts,
          .levels = state.not_sparse ? std::vector<MultigridLevel>() : state.sparse->levels(),
          .log_determinant = logarithm ? std::optional(logarithm->real()) : std::nullopt,
          .determinant_sign = detail::is_complex<T> ? sign : sign.real()};
}

template <Scalar T>
void Solver<T>::apply(const Matrix<T>& x, Matrix<T>& y) {
  if (state_->system && state_->system->refusal) detail::refuse("{}", state_->system->refusal->message);
  if (state_->factored && state_->factored->refusal()) detail::refuse("{}", state_->factored->refusal()->message);
  scale<T>(0, y);
  solve(x, y);
}

#define INSTANTIATE(T) template class Solver<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
