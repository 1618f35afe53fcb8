#include "startile/tasks/cg.hpp"

#include "startile/tasks/solver.hpp"
#include "tasks/krylov/columns.hpp"
#include "tasks/krylov/driver.hpp"
#include "tasks/krylov/lockstep.hpp"
#include "tasks/vector/diagnosis.hpp"

namespace startile {
namespace detail {

template <Scalar T>
SolveResult solve(const System<T>& system, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
                  CheckpointStore* checkpoint) {
  check_arguments(b, x, b.rows(), options);
  if (system.refusal) return *system.refusal;
  if (b.rows() == 0) return {};
  // A refusal leaves all of x as it was. A single column's first norms show whether there is anything to look for.
  const bool looks_first = b.cols() != 1 || !system.zero_rows.empty();
  if (auto refusal = looks_first ? refuse_not_finite(b, x) : std::nullopt) return *refusal;
  if (auto refusal = find_unsolvable_row(system.zero_rows, b)) return *refusal;

  const bool shares_passes = system.a_for_many && b.cols() >= lockstep_least && checkpoint == nullptr && !system.narrow;
  std::vector<SolveResult> group;
  const SolveResult result = for_each_column(x, checkpoint, [&](Index column) {
    if (!shares_passes) return solve_column_of(system, b, x, options, column, checkpoint);
    if (column % lockstep_columns == 0) {
      group = solve_in_lockstep(system, b, x, options, column, std::min(column + lockstep_columns, b.cols()));
    }
    return group[column % lockstep_columns];
  });
  return (result.status == Status::not_finite && !looks_first ? refuse_not_finite(b, x) : std::nullopt)
      .value_or(result);
}

}  // namespace detail

template <Scalar T>
SolveResult cg(const Matrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
               Preconditioner preconditioner) {
  return Solver<T>(a, options, preconditioner).solve(b, x);
}

template <Scalar T>
SolveResult cg(const SparseMatrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
               Preconditioner preconditioner) {
  return Solver<T>(a, options, preconditioner).solve(b, x);
}

template <Scalar T>
SolveResult cg(Operator<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
               std::type_identity_t<Operator<T>>* preconditioner) {
  return Solver<T>(a, options, preconditioner).solve(b, x);
}

#define INSTANTIATE(T)                                                                                                \
  template SolveResult detail::solve(const detail::System<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&,     \
                                     detail::CheckpointStore*);                                                       \
  template SolveResult cg(const Matrix<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Preconditioner);       \
  template SolveResult cg(const SparseMatrix<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Preconditioner); \
  template SolveResult cg<T>(Operator<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Operator<T>*);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
