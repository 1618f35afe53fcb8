#include "config/message.hpp"
#include "config/timeline/timeline.hpp"
#include "tasks/krylov/columns.hpp"
#include "tasks/krylov/records.hpp"
#include "tasks/least_squares/cgls.hpp"

namespace startile {

template <Scalar T>
struct LeastSquaresSolver<T>::State {
  template <class AnyMatrix>
  State(const AnyMatrix& a, SolveOptions given, double damping, bool consumes) : options(std::move(given)) {
    if (options.mixed_precision) detail::refuse("cgls has no mixed precision");
    if constexpr (std::is_same_v<AnyMatrix, Matrix<T>>) {
      detail::begin_problem(options.checkpoint, "cgls", a);
      equations = detail::normal_equations(a, damping, {detail::square_tile_entries(a.tiles()), consumes});
    } else {
      equations = detail::normal_equations(detail::begin_problem(options.checkpoint, "cgls", a).blocks(), damping);
    }
    if (options.checkpoint != nullptr) {
      options.checkpoint->store().expect("damp", detail::format_scalar(damping));
      options.checkpoint->store().expect("variant", std::string(to_string(options.variant)));
    }
    if (!options.stepwise) return;
    equations.panel.reset();
    equations.system.repeatable = false;
  }

  SolveOptions options;
  detail::NormalEquations<T> equations;
  detail::CglsResult last;
};

template <Scalar T>
LeastSquaresSolver<T>::LeastSquaresSolver(const Matrix<T>& a, const SolveOptions& options, double damping)
    : state_(std::make_unique<State>(a, options, damping, false)) {}

template <Scalar T>
LeastSquaresSolver<T>::LeastSquaresSolver(Matrix<T>&& a, const SolveOptions& options, double damping) {
  const Matrix<T> own = std::move(a);
  const bool is_wrapped = own.tiles().context().world().any(own.tiles().is_wrapped());
  state_ = std::make_unique<State>(own, options, damping, !is_wrapped);
}

template <Scalar T>
LeastSquaresSolver<T>::LeastSquaresSolver(const SparseMatrix<T>& a, const SolveOptions& options, double damping)
    : state_(std::make_unique<State>(a, options, damping, false)) {}

template <Scalar T>
LeastSquaresSolver<T>::~LeastSquaresSolver() = default;

template <Scalar T>
LeastSquaresResult LeastSquaresSolver<T>::solve(const Matrix<T>& b, Matrix<T>& x) {
  const detail::TracedPhase phase("solve");
  const detail::NormalEquations<T>& equations = state_->equations;
  if (b.rows() != equations.rows)
    detail::refuse("A has {} rows, but the right-hand side has {}", equations.rows, b.rows());
  detail::check_arguments(b, x, equations.cols, state_->options);
  detail::solve_with_records<T>(b, x, state_->options, [&](Matrix<T>& solution, const SolveOptions& recording) {
    state_->last = detail::solve(equations, b, solution, recording);
  });
  return static_cast<const LeastSquaresResult&>(state_->last);
}

template <Scalar T>
LeastSquaresSummary LeastSquaresSolver<T>::summary() const {
  return {state_->equations.system.matrix_bytes, state_->last.fused_columns, state_->last.fused_iterations};
}

template <Scalar T>
LeastSquaresResult cgls(const Matrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
                        double damping) {
  if (&x == &a) detail::refuse("the solution and A must be two matrices");
  return LeastSquaresSolver<T>(a, options, damping).solve(b, x);
}

template <Scalar T>
LeastSquaresResult cgls(const SparseMatrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
                        double damping) {
  return LeastSquaresSolver<T>(a, options, damping).solve(b, x);
}

#define INSTANTIATE(T)                                                                                           \
  template class LeastSquaresSolver<T>;                                                                          \
  template LeastSquaresResult cgls(const Matrix<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, double); \
  template LeastSquaresResult cgls(const SparseMatrix<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, double);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
