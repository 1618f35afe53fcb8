#include "startile/tasks/cg.hpp"

#include "config/message.hpp"
#include "tasks/columns.hpp"
#include "tasks/dense_system.hpp"
#include "tasks/refinement.hpp"
#include "tasks/sparse_system.hpp"
#include "tasks/vectors.hpp"

namespace startile {
namespace detail {

template <Scalar T>
SolveResult solve(const System<T>& system, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
                  Checkpoint* checkpoint) {
  check_arguments(b, x, b.rows(), options);
  if (system.refusal) return *system.refusal;
  if (auto refusal = refuse_not_finite(b, x)) return *refusal;

  Matrix<T> b_column = make_matrix<T>(b.tiles().shared_context(), system.vectors);
  Matrix<T> x_column = vector_like(b_column);
  return for_each_column(x, checkpoint, [&](Index column) {
    copy_column(b, column, b_column, 0);
    copy_column(x, column, x_column, 0);
    SolveResult result = solve_column(system, b_column, x_column, options, column, checkpoint);
    copy_column(x_column, 0, x, column);
    return result;
  });
}

}  // namespace detail

template <Scalar T>
SolveResult cg(const Matrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
               Preconditioner preconditioner) {
  if (b.rows() != a.rows()) detail::refuse("A has {} rows, but the right-hand side has {}", a.rows(), b.rows());

  if (&x == &a) detail::refuse("the solution and A must be two matrices");
  return detail::solve(detail::dense_system(a, preconditioner), b, x, options);
}

template <Scalar T>
SolveResult cg(const SparseMatrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
               Preconditioner preconditioner) {
  if (b.rows() != a.rows()) detail::refuse("A has {} rows, but the right-hand side has {}", a.rows(), b.rows());
  return detail::solve(detail::sparse_system(a.blocks(), preconditioner, options.variant), b, x, options);
}

template <Scalar T>
SolveResult cg(Operator<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
               std::type_identity_t<Operator<T>>* preconditioner) {
  const auto borrowed = [](Operator<T>* map) { return std::shared_ptr<Operator<T>>(map, [](Operator<T>*) {}); };
  return detail::solve<T>(
      {.vectors = b.tiles().tiling().column(), .a = borrowed(&a), .preconditioner = borrowed(preconditioner)}, b, x,
      options);
}

#define INSTANTIATE(T)                                                                                                \
  template SolveResult detail::solve(const detail::System<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&,     \
                                     detail::Checkpoint*);                                                            \
  template SolveResult cg(const Matrix<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Preconditioner);       \
  template SolveResult cg(const SparseMatrix<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Preconditioner); \
  template SolveResult cg<T>(Operator<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Operator<T>*);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
