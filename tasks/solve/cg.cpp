#include "startile/tasks/cg.hpp"

#include "config/message.hpp"
#include "tasks/krylov/columns.hpp"
#include "tasks/krylov/lockstep.hpp"
#include "tasks/krylov/refinement.hpp"
#include "tasks/solve/dense_system.hpp"
#include "tasks/solve/sparse_system.hpp"
#include "tasks/solve/users_operator.hpp"
#include "tasks/vector/diagnosis.hpp"

namespace startile {
namespace detail {

template <Scalar T>
SolveResult solve(const System<T>& system, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
                  Checkpoint* checkpoint) {
  check_arguments(b, x, b.rows(), options);
  if (system.refusal) return *system.refusal;
  if (b.rows() == 0) return {};
  if (auto refusal = refuse_not_finite(b, x)) return *refusal;
  if (auto refusal = find_unsolvable_row(system.zero_rows, b)) return *refusal;

  const bool shares_passes = system.a_for_many && b.cols() >= lockstep_least && checkpoint == nullptr && !system.narrow;
  std::vector<SolveResult> group;
  return for_each_column(x, checkpoint, [&](Index column) {
    if (!shares_passes) return solve_column_of(system, b, x, options, column, checkpoint);
    if (column % lockstep_columns == 0) {
      group = solve_in_lockstep(system, b, x, options, column, std::min(column + lockstep_columns, b.cols()));
    }
    return group[column % lockstep_columns];
  });
}

}  // namespace detail

template <Scalar T>
SolveResult cg(const Matrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
               Preconditioner preconditioner) {
  if (b.rows() != a.rows()) detail::refuse("A has {} rows, but the right-hand side has {}", a.rows(), b.rows());

  if (&x == &a) detail::refuse("the solution and A must be two matrices");
  return detail::solve(detail::dense_system(a, preconditioner, options.mixed_precision), b, x, options);
}

template <Scalar T>
SolveResult cg(const SparseMatrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
               Preconditioner preconditioner) {
  if (b.rows() != a.rows()) detail::refuse("A has {} rows, but the right-hand side has {}", a.rows(), b.rows());
  return detail::solve(detail::sparse_system(a.blocks(), preconditioner, options.variant, options.mixed_precision), b,
                       x, options);
}

template <Scalar T>
SolveResult cg(Operator<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
               std::type_identity_t<Operator<T>>* preconditioner) {
  if (options.mixed_precision) detail::refuse("mixed precision needs a matrix to copy, not an operator");
  detail::System<T> system{b.tiles().tiling().column(), std::make_shared<detail::UsersOperator<T>>(a, b.tiles())};
  if (preconditioner != nullptr)
    system.preconditioner = std::make_shared<detail::UsersOperator<T>>(*preconditioner, b.tiles());
  return detail::solve(system, b, x, options);
}

#define INSTANTIATE(T)                                                                                                \
  template SolveResult detail::solve(const detail::System<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&,     \
                                     detail::Checkpoint*);                                                            \
  template SolveResult cg(const Matrix<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Preconditioner);       \
  template SolveResult cg(const SparseMatrix<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Preconditioner); \
  template SolveResult cg<T>(Operator<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Operator<T>*);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
