#include "codelets/krylov/cg_recurrences.hpp"
#include "config/message.hpp"
#include "startile/tasks/solver.hpp"
#include "tasks/solve/dense_system.hpp"
#include "tasks/solve/sparse_system.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile {
namespace detail {
namespace {

/// A system's preconditioner, without the rest of it.
template <Scalar T>
class BuiltInPreconditioner final : public Operator<T> {
 public:
  BuiltInPreconditioner(const std::shared_ptr<Context>& context, const System<T>& system)
      : order_(system.vectors.rows.size()),
        blocks_(system.preconditioner),
        weights_(system.weights),
        r_(context, system.vectors),
        z_(context, system.vectors) {}

  void apply(const Matrix<T>& r, Matrix<T>& z) override {
    if (r.rows() != order_ || z.rows() != order_ || r.cols() != z.cols() || &r == &z) {
      refuse("the preconditioner needs two matrices of {} and one shape", counted(order_, "row"));
    }
    for (Index j = 0; order_ > 0 && j < r.cols(); ++j) {
      z_.write(z, j, false, [&](Matrix<T>& vector) { apply_to_vector(r_.read(r, j), vector); });
    }
  }

 private:
  void apply_to_vector(const Matrix<T>& r, Matrix<T>& z) {
    if (blocks_) return blocks_->apply(r, z);
    if (!weights_) return combine<T>(1, r, 0, z);
    for (Index i = 0; i < z.tile_rows(); ++i) {
      submit<T>(cg_weigh_codelet(), {}, weights_->tiles()(i), r.tiles()(i), z.tiles()(i));
    }
  }

  Index order_;
  std::shared_ptr<Operator<T>> blocks_;
  std::shared_ptr<const Matrix<T>> weights_;
  ColumnBuffer<T> r_;
  ColumnBuffer<T> z_;
};

template <Scalar T>
std::unique_ptr<Operator<T>> preconditioner_of(const std::shared_ptr<Context>& context, const System<T>& system) {
  if (system.refusal) refuse("{}", system.refusal->message);
  return std::make_unique<BuiltInPreconditioner<T>>(context, system);
}

Method method_for(Preconditioner kind) { return kind == Preconditioner::ilu0 ? Method::gmres : Method::cg; }

void check_is_named(Preconditioner kind) {
  if (kind == Preconditioner::automatic)
    refuse("auto chooses while it solves, so it cannot be an operator; name a preconditioner");
}

}  // namespace
}  // namespace detail

template <Scalar T>
std::unique_ptr<Operator<T>> make_preconditioner(const Matrix<T>& a, Preconditioner kind) {
  detail::check_is_named(kind);
  return detail::preconditioner_of(
      a.tiles().shared_context(),
      detail::DenseSetUp<T>(a, {.method = detail::method_for(kind)}).system(detail::method_for(kind), kind));
}

template <Scalar T>
std::unique_ptr<Operator<T>> make_preconditioner(const SparseMatrix<T>& a, Preconditioner kind) {
  detail::check_is_named(kind);
  if (kind == Preconditioner::amg) return std::make_unique<Multigrid<T>>(a, MultigridOptions<T>{.will_update = false});
  detail::SparseSetUp<T> set_up({.reorder = Ordering::none, .method = detail::method_for(kind)});
  set_up.take(a);
  return detail::preconditioner_of(a.blocks().context, set_up.system(detail::method_for(kind), kind));
}

#define INSTANTIATE(T)                                                                         \
  template std::unique_ptr<Operator<T>> make_preconditioner(const Matrix<T>&, Preconditioner); \
  template std::unique_ptr<Operator<T>> make_preconditioner(const SparseMatrix<T>&, Preconditioner);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
