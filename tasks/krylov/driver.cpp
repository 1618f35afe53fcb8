#include "tasks/krylov/driver.hpp"

#include "tasks/krylov/column_group.hpp"
#include "tasks/sparse/renumbering.hpp"
#include "tasks/vector/diagnosis.hpp"

namespace startile::detail {

template <Scalar T>
SolveResult solve_column(const System<T>& system, const KrylovMethod& method, const Matrix<T>& b, Matrix<T>& x,
                         const SolveOptions& options, Index column, const NormalResidual<T>& normal_residual) {
  return Refinement<T>(system, method, b, x, options, column, normal_residual).run();
}

template <Scalar T>
SolveResult solve(const System<T>& system, const KrylovMethod& method, const Matrix<T>& b, Matrix<T>& x,
                  const SolveOptions& options, const ColumnSolve<T>& instead) {
  CheckpointStore* checkpoint = store_of(options.checkpoint);
  if (system.refusal) return *system.refusal;
  if (b.rows() == 0) return {};
  // A refusal leaves all of x as it was. A single column's first norms show whether there is anything to look for.
  const bool looks_first = b.cols() != 1 || !system.zero_rows.empty();
  if (auto refusal = looks_first ? refuse_not_finite(b, x) : std::nullopt) return *refusal;
  if (auto refusal = find_unsolvable_row(system.zero_rows, b)) return *refusal;

  const std::shared_ptr<Context>& context = b.tiles().shared_context();
  const auto solve_one = [&](const Matrix<T>& right_side, Matrix<T>& solution, Index column) {
    return instead ? instead(right_side, solution, column)
                   : solve_column(system, method, right_side, solution, options, column);
  };
  const auto alone = [&](Index column) {
    SolveResult result;
    if (const std::shared_ptr<const Renumbering> numbers = system.renumbering) {
      Matrix<T> right_side = make_matrix<T>(context, system.vectors);
      Matrix<T> solution = vector_like(right_side);
      numbers->inward(b, column, right_side, 0);
      numbers->inward(x, column, solution, 0);
      result = solve_one(right_side, solution, column);
      numbers->outward(solution, 0, x, column);
      return result;
    }
    ColumnBuffer<T> right_side(context, system.vectors);
    ColumnBuffer<T> solution(context, system.vectors);
    solution.write(x, column, true,
                   [&](Matrix<T>& vector) { result = solve_one(right_side.read(b, column), vector, column); });
    return result;
  };
  std::vector<SolveResult> group;
  const auto in_group = [&](Index column) {
    if (column % largest_group == 0) {
      group = ColumnGroup<T>(system, method, options, b, x, column, std::min(largest_group, b.cols() - column)).solve();
    }
    return group[column % largest_group];
  };
  const bool shares_passes =
      system.takes_many && b.cols() >= least_group && checkpoint == nullptr && !system.single && !options.stop;
  const SolveResult result =
      for_each_column(x, checkpoint, [&](Index column) { return shares_passes ? in_group(column) : alone(column); });
  return (result.status == Status::not_finite && !looks_first ? refuse_not_finite(b, x) : std::nullopt)
      .value_or(result);
}

#define INSTANTIATE(T)                                                                                                 \
  template SolveResult solve(const System<T>&, const KrylovMethod&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, \
                             const ColumnSolve<T>&);                                                                   \
  template SolveResult solve_column(const System<T>&, const KrylovMethod&, const Matrix<T>&, Matrix<T>&,               \
                                    const SolveOptions&, Index, const NormalResidual<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
