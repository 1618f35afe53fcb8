#include "startile/tasks/multigrid.hpp"

#include "config/message.hpp"
#include "tasks/solve/sparse_system.hpp"

namespace startile {

double operator_complexity(std::span<const MultigridLevel> levels) {
  double all = 0;
  for (const MultigridLevel& level : levels) all += static_cast<double>(level.nonzeros);
  return all > 0 ? all / static_cast<double>(levels.front().nonzeros) : 1;
}

template <Scalar T>
struct Multigrid<T>::State {
  Index order;
  detail::SparseSetUp<T> set_up;
  /// Missing for an empty matrix, and after an update that threw.
  std::shared_ptr<detail::Amg<T>> cycle{};
  std::optional<Matrix<T>> r{};
  std::optional<Matrix<T>> z{};
};

template <Scalar T>
Multigrid<T>::Multigrid(const SparseMatrix<T>& a, const MultigridOptions<T>& options)
    : state_(new State{a.rows(), detail::SparseSetUp<T>({.method = Method::gmres},
                                                        detail::nodal_modes(a.blocks().context, a.rows(), options),
                                                        options.will_update)}) {
  update(a);
}

template <Scalar T>
Multigrid<T>::~Multigrid() = default;

template <Scalar T>
void Multigrid<T>::update(const SparseMatrix<T>& a) {
  auto& [order, set_up, cycle, r, z] = *state_;
  if (a.rows() != order || (a.cols() != order && cycle))
    detail::refuse("the multigrid is for a matrix of {0}x{0}, not {1}x{2}", order, a.rows(), a.cols());
  cycle.reset();
  set_up.take(a);
  if (const auto refusal = set_up.refusal()) detail::refuse("{}", refusal->message);
  if (order > 0) cycle = set_up.multigrid();
  r = detail::make_matrix<T>(a.blocks().context, set_up.matrix().tiling);
  z = detail::vector_like(*r);
  set_up.release();
}

template <Scalar T>
std::vector<MultigridLevel> Multigrid<T>::levels() const {
  return state_->set_up.levels();
}

template <Scalar T>
void Multigrid<T>::apply(const Matrix<T>& r, Matrix<T>& z) {
  auto& [order, set_up, cycle, own_r, own_z] = *state_;
  if (r.rows() != order || z.rows() != order || r.cols() != z.cols() || &r == &z) {
    detail::refuse("the preconditioner needs two matrices of {} and one shape", detail::counted(order, "row"));
  }
  if (order > 0 && !cycle) detail::refuse("the multigrid has no matrix, since its last update failed");
  const detail::Renumbering* numbers = set_up.renumbering().get();
  for (Index j = 0; order > 0 && j < r.cols(); ++j) {
    numbers != nullptr ? numbers->inward(r, j, *own_r, 0) : detail::copy_column(r, j, *own_r, 0);
    const long double size = detail::wide_norm(*own_r);
    const detail::Real<T> factor = size > 0 && std::isfinite(size) ? detail::power_of_two_near<T>(size) : 1;
    scale<T>(1 / factor, *own_r);
    cycle->apply(*own_r, *own_z);
    scale<T>(factor, *own_z);
    numbers != nullptr ? numbers->outward(*own_z, 0, z, j) : detail::copy_column(*own_z, 0, z, j);
  }
}

#define INSTANTIATE(T) template class Multigrid<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
