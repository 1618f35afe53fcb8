#include "tasks/multigrid/amg.hpp"

#include "codelets/krylov/cg_recurrences.hpp"
#include "codelets/vector/precision.hpp"
#include "data/sparse/drift.hpp"
#include "tasks/multigrid/amg_hierarchy.hpp"
#include "tasks/sparse/sparse_symmetry.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {
namespace {

/// The solution's entries may differ as much as the diagonal's, and single precision must hold that with room to spare.
bool suits_single_precision(std::pair<double, double> diagonal) { return diagonal.second <= 1e20 * diagonal.first; }

template <Scalar T, class W = Widened<T>>
NearNullSpace<W> near_null_space(const std::shared_ptr<Context>& context, const NodalModes<T>& modes,
                                 const NodeBlocks& blocks) {
  const int b = modes.block_size;
  if (!modes.vectors && b == 1) return {};
  const Tops tops = blocks.tops(context->ranks());
  const Index top = tops[context->rank()] * b;
  const int k = modes.vectors ? static_cast<int>(modes.vectors->cols()) : b;
  NearNullSpace<W> space{k, Buffer<W>((tops[context->rank() + 1] * b - top) * k)};
  Matrix<W> vector = make_matrix<W>(context, blocks.tiling());
  for (int j = 0; j < k; ++j) {
    if (!modes.vectors) {
      for (Index i = 0; i * k < std::ssize(space.values); ++i) space.values[i * k + j] = i % b == j ? 1 : 0;
      continue;
    }
    copy_column(*modes.vectors, j, vector, 0);
    visit_tiles<In>("near_null_space", vector.tiles(), [&](In<W> part, Index first, Index /*left*/) {
      for (int i = 0; i < part.rows; ++i) space.values[(first - top + i) * k + j] = part[i];
    });
  }
  return space;
}

/// Takes vectors of type T through a cycle in precision U.
template <Scalar T, Scalar U>
class AmgIn final : public Amg<T> {
  using W = Widened<T>;
  using Weight = std::conditional_t<std::is_same_v<T, U>, T, float>;

 public:
  AmgIn(const SparseMatrix<T>& a, const Buffer<T>& diagonal, const NodalModes<T>& modes, AmgSettings settings)
      : context_(a.blocks().context),
        finest_(NodeBlocks::of(a.blocks().tiling, modes.block_size)),
        r_(context_, finest_.tiling()),
        z_(context_, finest_.tiling()),
        weights_(context_, finest_.tiling()),
        basis_(settings.will_update ? std::optional(a) : std::nullopt),
        hierarchy_(context_, finest_, settings.is_hermitian) {
    auto [matrix, scales] = take(a, diagonal);
    hierarchy_.build(std::move(matrix), std::move(scales), near_null_space(context_, modes, finest_),
                     settings.will_update);
  }

  bool update(const SparseMatrix<T>& a, const Buffer<T>& diagonal) override {
    if (!basis_) return false;
    // The iterations may then grow by the root of this, which costs less than the Galerkin products.
    constexpr double most_drift = 2;
    const Drift drift = drift_between<T>(basis_->blocks(), a.blocks(), most_drift);
    if (drift.most > 0 && drift.most <= most_drift * drift.least && std::isfinite(drift.most)) {
      growth_ = drift.most;
      return true;
    }
    // The diagonal of a large last level dominated, and may no longer do so.
    if (levels().back().rows > most_direct_rows) return false;
    if (!std::is_same_v<T, U> && !suits_single_precision(diagonal_range(context_->world(), diagonal))) return false;
    basis_ = a;
    growth_ = 1;
    auto [matrix, scales] = take(a, diagonal);
    hierarchy_.rebuild(std::move(matrix), std::move(scales));
    return is_precise_enough();
  }

  /// The cycle amplifies its rounding of r by 1 / λ, and then rounds that again.
  [[nodiscard]] bool is_precise_enough() const {
    return std::is_same_v<T, U> || hierarchy_.lowest_mode() > 1000 * epsilon<U> * epsilon<U>;
  }

  [[nodiscard]] const std::vector<MultigridLevel>& levels() const override { return hierarchy_.sizes(); }
  /// The cycle holds a null vector to its precision, and so its curvature to the square. It also amplifies A's
  /// rounding.
  [[nodiscard]] double rounding() const override {
    return std::max({epsilon<T>, 256 * epsilon<U> * epsilon<U>, std::min(epsilon<T> / hierarchy_.lowest_mode(), 1e-3)});
  }
  [[nodiscard]] double bytes_per_cycle() const override {
    return hierarchy_.bytes_per_cycle() + static_cast<double>(finest_.rows() * (2 * sizeof(T) + 3 * sizeof(U)));
  }

 private:
  /// Makes the finest level, and keeps its weights. For single precision those are scaled to lie around 1.
  std::pair<LevelMatrix<W>, LevelScales> take(const SparseMatrix<T>& a, const Buffer<T>& diagonal) {
    const Tops tops = finest_.tops(context_->ranks());
    LevelMatrix<W> matrix = finest_level<T>(a.blocks(), diagonal, tops, finest_.unknowns);
    LevelScales scales = scales_of(context_->pool(), matrix);
    const auto [least, most] = diagonal_range(context_->world(), diagonal);
    scale_ = std::is_same_v<T, U> ? 1 : power_of_two_near<double>(std::sqrt(least) * std::sqrt(most));
    visit_tiles<Out>("weights", weights_, [&](Out<Weight> part, Index first, Index /*left*/) {
      const double* own = &scales.weights[first - tops[context_->rank()] * finest_.unknowns];
      for (int i = 0; i < part.rows; ++i) part[i] = from_parts<Weight>(scale_ * own[i], scale_ * own[i]);
    });
    return {std::move(matrix), std::move(scales)};
  }

  void submit_product(const Matrix<T>& r, Matrix<T>& z) override {
    Tiles<T>& given = r_.read(r, 0).tiles();
    Tiles<U>& weighted = hierarchy_.residual();
    Tiles<U>& result = hierarchy_.correction();
    weights_.for_each_local([&](Index i, Index /*j*/) {
      if constexpr (std::is_same_v<T, U>) {
        submit<T>(cg_weigh_codelet(), {}, weights_(i), given(i), weighted(i));
      } else {
        submit<T>(to_single_codelet(), {}, weights_(i), given(i), weighted(i));
      }
    });
    hierarchy_.submit_cycle();
    z_.write(z, 0, false, [&](Matrix<T>& vector) {
      vector.tiles().write_each_local([&](Index i, Index /*j*/) {
        if constexpr (std::is_same_v<T, U>) {
          combine<T>(static_cast<Real<T>>(1 / growth_), std::array{result(i)}, 0, vector.tiles()(i));
        } else {
          submit<T>(from_single_codelet(), {1 / scale_ / growth_}, result(i), vector.tiles()(i));
        }
      });
    });
  }

  std::shared_ptr<Context> context_;
  NodeBlocks finest_;
  ColumnBuffer<T> r_;
  ColumnBuffer<T> z_;
  Tiles<Weight> weights_;
  double scale_ = 1;
  /// For updates: the matrix that the levels were made from, and about the factor by which A has grown since.
  std::optional<SparseMatrix<T>> basis_;
  double growth_ = 1;
  AmgHierarchy<U> hierarchy_;
};

}  // namespace

template <Scalar T>
std::shared_ptr<Amg<T>> Amg<T>::make(const SparseMatrix<T>& a, const Buffer<T>& diagonal, const NodalModes<T>& modes,
                                     AmgSettings settings) {
  if (settings.may_use_single && suits_single_precision(diagonal_range(a.blocks().context->world(), diagonal))) {
    auto in_single = std::make_shared<AmgIn<T, Single<T>>>(a, diagonal, modes, settings);
    if (in_single->is_precise_enough()) return in_single;
  }
  return std::make_shared<AmgIn<T, T>>(a, diagonal, modes, settings);
}

#define INSTANTIATE(T) template class Amg<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
