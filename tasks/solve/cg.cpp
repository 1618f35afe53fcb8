#include "startile/tasks/cg.hpp"

#include <array>

#include "config/scalar.hpp"
#include "startile/tasks/solver.hpp"

namespace startile {
namespace {

SolveOptions by_cg(SolveOptions options) {
  options.method = Method::cg;
  return options;
}

}  // namespace

std::string_view to_string(Method method) {
  return std::array{"auto", "cg", "minres", "gmres", "bicgstab", "cgls", "cholesky", "direct", "lu", "qr"}.at(
      static_cast<std::size_t>(method));
}

std::string_view to_string(CgVariant variant) {
  return std::array{"classic", "single-reduction", "pipelined"}.at(static_cast<std::size_t>(variant));
}

std::string_view to_string(Preconditioner preconditioner) {
  return std::array{"none", "jacobi", "sgs", "ic0", "amg", "auto", "ilu0"}.at(static_cast<std::size_t>(preconditioner));
}

std::string_view to_string(Ordering ordering) {
  return std::array{"auto", "none", "rcm"}.at(static_cast<std::size_t>(ordering));
}

template <Scalar T>
SolveResult cg(const Matrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
               Preconditioner preconditioner) {
  return Solver<T>(a, by_cg(options), preconditioner).solve(b, x);
}

template <Scalar T>
SolveResult cg(const SparseMatrix<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
               Preconditioner preconditioner) {
  return Solver<T>(a, by_cg(options), preconditioner, {.will_update = false}).solve(b, x);
}

template <Scalar T>
SolveResult cg(Operator<T>& a, const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
               std::type_identity_t<Operator<T>>* preconditioner) {
  return Solver<T>(a, by_cg(options), preconditioner).solve(b, x);
}

#define INSTANTIATE(T)                                                                                                \
  template SolveResult cg(const Matrix<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Preconditioner);       \
  template SolveResult cg(const SparseMatrix<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Preconditioner); \
  template SolveResult cg<T>(Operator<T>&, const Matrix<T>&, Matrix<T>&, const SolveOptions&, Operator<T>*);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
