#include "tasks/preconditioners/ldu_preconditioner.hpp"

#include "codelets/sparse/substitute.hpp"
#include "tasks/sparse/resident_rows.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {
namespace {

template <Scalar T>
class LduPreconditioner final : public SystemOperator<T> {
 public:
  /// Returns the bytes that an application reads.
  double add(const std::shared_ptr<Context>& context, Index block, LduFactor<T> factor) {
    const auto resident = [&](SolvableTriangle<T>& triangle) {
      return ResidentTriangle{{context, std::move(triangle.rows)},
                              {context, std::move(triangle.levels.order)},
                              {context, std::move(triangle.levels.ends)}};
    };
    const Factor& added = blocks_.emplace_back(
        Factor{block, resident(factor.lower), {context, std::move(factor.inverses)}, resident(factor.upper)});
    return added.l.rows.bytes() + added.inverses.bytes() + added.u.rows.bytes();
  }

 private:
  struct ResidentTriangle {
    ResidentRows<T> rows;
    Resident<int> order;
    Resident<int> level_ends;

    void substitute(bool is_upper, const Tile<T>& factors, const Tile<T>& r, const Tile<T>& z) const {
      submit<T>(substitute_codelet(), {rows.format, is_upper}, rows.starts.tile(), rows.offsets.tile(),
                rows.values.tile(), order.tile(), level_ends.tile(), factors, r, z);
    }
  };
  struct Factor {
    Index block;
    ResidentTriangle l;
    Resident<T> inverses;
    ResidentTriangle u;
  };

  void submit_product(const Matrix<T>& r, Matrix<T>& z) override {
    for (const auto& [i, l, inverses, u] : blocks_) {
      l.substitute(false, {}, r.tiles()(i), z.tiles()(i).overwritten_if(true));
      u.substitute(true, inverses.tile(), {}, z.tiles()(i));
    }
  }

  std::vector<Factor> blocks_;
};

}  // namespace

template <Scalar T>
void add_ldu_preconditioner(System<T>& system, const std::shared_ptr<Context>& context, Preconditioner kind,
                            const std::function<LduFactor<T>(Index, LduSettings)>& factor) {
  const std::vector<Index> own = system.vectors.rows_of(context->rank());
  const LduSettings settings{kind != Preconditioner::sgs, context->cuda_workers() > 0};
  std::vector<LduFactor<T>> factors(own.size());
  context->pool().together("factor", std::ssize(own), [&](Index k) { factors[k] = factor(own[k], settings); });
  const auto preconditioner = std::make_shared<LduPreconditioner<T>>();
  double bytes = 0;
  for (std::size_t k = 0; k < own.size(); ++k) bytes += preconditioner->add(context, own[k], std::move(factors[k]));
  system.matrix_bytes += context->world().sum(bytes);
  system.preconditioner = preconditioner;
}

#define INSTANTIATE(T)                                                                              \
  template void add_ldu_preconditioner(System<T>&, const std::shared_ptr<Context>&, Preconditioner, \
                                       const std::function<LduFactor<T>(Index, LduSettings)>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
