#include "tasks/preconditioners/block_preconditioner.hpp"

#include "codelets/sparse/ldl_solve.hpp"
#include "tasks/sparse/resident_rows.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {
namespace {

template <Scalar T>
class BlockPreconditioner final : public SystemOperator<T> {
 public:
  /// Returns the bytes that an application reads.
  double add(const std::shared_ptr<Context>& context, Index block, LdlFactor<T> factor) {
    blocks_.push_back({block,
                       {context, std::move(factor.lower)},
                       {context, std::move(factor.inverses)},
                       {context, std::move(factor.levels.order)},
                       {context, std::move(factor.levels.ends)}});
    return 2 * (blocks_.back().l.bytes() + blocks_.back().inverses.bytes());
  }

 private:
  void submit_product(const Matrix<T>& r, Matrix<T>& z) override {
    for (const auto& [i, l, inverses, order, level_ends] : blocks_) {
      submit_by_column<T>(ldl_solve_codelet(), std::vector(r.cols(), l.format), l.starts.tile(), l.offsets.tile(),
                          l.values.tile(), inverses.tile(), order.tile(), level_ends.tile(), r.tiles()(i),
                          z.tiles()(i));
    }
  }

  struct Factor {
    Index block;
    ResidentRows<T> l;
    Resident<Real<T>> inverses;
    Resident<int> order;
    Resident<int> level_ends;
  };
  std::vector<Factor> blocks_;
};

}  // namespace

template <Scalar T>
void add_block_preconditioner(System<T>& system, const std::shared_ptr<Context>& context, Preconditioner kind,
                              const std::function<LowerTriangle<T>(Index)>& lower_of) {
  const std::vector<Index> own = system.vectors.rows_of(context->rank());
  std::vector<LdlFactor<T>> factors(own.size());
  context->pool().together("factor", std::ssize(own), [&](Index k) {
    factors[k] = (kind == Preconditioner::ic0 ? incomplete_cholesky<T> : gauss_seidel_factor<T>)(lower_of(own[k]));
  });
  const auto preconditioner = std::make_shared<BlockPreconditioner<T>>();
  double bytes = 0;
  for (std::size_t k = 0; k < own.size(); ++k) {
    system.shift = std::max(system.shift, factors[k].shift);
    bytes += preconditioner->add(context, own[k], std::move(factors[k]));
  }
  system.shift = context->world().max(system.shift);
  system.matrix_bytes += context->world().sum(bytes);
  system.preconditioner = preconditioner;
}

#define INSTANTIATE(T)                                                                                \
  template void add_block_preconditioner(System<T>&, const std::shared_ptr<Context>&, Preconditioner, \
                                         const std::function<LowerTriangle<T>(Index)>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
