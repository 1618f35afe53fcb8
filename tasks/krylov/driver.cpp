#include "tasks/krylov/driver.hpp"

#include "tasks/krylov/column_group.hpp"
#include "tasks/vector/diagnosis.hpp"

namespace startile::detail {

template <Scalar T>
SolveResult solve_column(const System<T>& system, const Method& method, const Matrix<T>& b, Matrix<T>& x,
                         const SolveOptions& options, Index column, const NormalResidual<T>& normal_residual) {
  return Refinement<T>(system, method, b, x, options, column, normal_residual).run();
}

template <Scalar T>
SolveResult solve(const System<T>& system, const Method& method, const Matrix<T>& b, Matrix<T>& x,
                  const SolveOptions& options) {
  CheckpointStore* checkpoint = store_of(options.checkpoint);
  if (system.refusal) return *system.refusal;
  if (b.rows() == 0) return {};
  // A refusal leaves all of x as it was. A single column's first norms show whether there is anything to look for.
  const bool looks_first = b.cols() != 1 || !system.zero_rows.empty();
  if (auto refusal = looks_first ? refuse_not_finite(b, x) : std::nullopt) return *refusal;
  if (auto refusal = find_unsolvable_row(system.zero_rows, b)) return *refusal;

  const auto alone = [&](Index column) {
    ColumnBuffer<T> right_side(b.tiles().shared_context(), system.vectors);
    ColumnBuffer<T> solution(b.tiles().shared_context(), system.vectors);
    SolveResult result;
    solution.write(x, column, true, [&](Matrix<T>& vector) {
      result = solve_column(system, method, right_side.read(b, column), vector, options, column);
    });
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
      system.takes_many && b.cols() >= least_group && checkpoint == nullptr && !system.narrow && !options.stop;
  const SolveResult result =
      for_each_column(x, checkpoint, [&](Index column) { return shares_passes ? in_group(column) : alone(column); });
  return (result.status == Status::not_finite && !looks_first ? refuse_not_finite(b, x) : std::nullopt)
      .value_or(result);
}

#define INSTANTIATE(T)                                                                                            \
  template SolveResult solve(const System<T>&, const Method&, const Matrix<T>&, Matrix<T>&, const SolveOptions&); \
  template SolveResult solve_column(const System<T>&, const Method&, const Matrix<T>&, Matrix<T>&,                \
                                    const SolveOptions&, Index, const NormalResidual<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
