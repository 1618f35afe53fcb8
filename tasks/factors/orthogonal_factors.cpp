// Both kinds of factors are of the tall one of Â and Âᴴ, here called B.
#include "startile/tasks/cholesky.hpp"
#include "tasks/factors/factors.hpp"
#include "tasks/factors/rank_revealing.hpp"

namespace startile::detail {
namespace {

template <Scalar U, Scalar T>
Matrix<U> tall_copy(const Equilibrated<T>& a) {
  Matrix<U> copy = a.template copy<U>();
  return a.is_wide() ? turned(std::move(copy)) : std::move(copy);
}

template <Scalar T>
class OrthogonalFactors final : public Factors<T> {
 public:
  explicit OrthogonalFactors(const Equilibrated<T>& a)
      : a_(a),
        factors_(laid_out_like<T>(a.a.matrix(), std::max(a.a.rows(), a.a.cols()), std::min(a.a.rows(), a.a.cols()))),
        tree_(factors_.tiles()),
        reflectors_{make_matrix<T>(factors_.tiles().shared_context(), tree_.blocks())} {
    require_copies(factors_.tiles(), 1.1, "A beside its factors");
  }

  std::optional<Index> make(CheckpointStore* checkpoint) override {
    factors_ = tall_copy<T>(a_);
    reflectors_ = factor_qr(factors_, checkpoint);
    return std::nullopt;
  }

  void keep(CheckpointScope& scope) override {
    scope.keep("a", factors_);
    scope.keep("t", reflectors_.blocks, [this](Index i, Index j) { return tree_.panel_of(i, j) >= 0; });
  }

  Matrix<T> solve(Op op, const Matrix<T>& b) override {
    const bool with_b = (op == Op::none) != a_.is_wide();
    const Index rows = with_b ? factors_.cols() : factors_.rows();
    Matrix<T> x = resized(b, b.rows(), b.cols());
    if (!deficient_) {
      Matrix<T> solution = laid_out_like<T>(b, rows, b.cols());
      qr_solve(factors_, reflectors_, with_b ? Op::none : Op::adjoint, x, solution);
      return solution;
    }
    if (with_b) apply_q(factors_, reflectors_, Op::adjoint, x);
    x = with_b ? deficient_->solve(Op::none, resized(x, rows, b.cols()))
               : resized(deficient_->solve(Op::adjoint, std::move(x)), rows, b.cols());
    if (!with_b) apply_q(factors_, reflectors_, Op::none, x);
    return x;
  }

  Index weakest_column() override { return least_on_diagonal(factors_); }

  std::optional<Index> reveal_rank(double threshold) override {
    const Index n = factors_.cols();
    require_copies(laid_out_like<T>(factors_, n, n).tiles(), 5, "finding the rank of A");
    std::vector<double> units = a_.is_wide() ? a_.row_weights : a_.col_weights;
    const double least = std::ranges::min(units);
    for (double& unit : units) unit = least / unit;
    const Index rank =
        deficient_.emplace(resized(factors_, n, n, Part::upper), threshold, vector_beside(factors_, units)).rank();
    if (rank == n) deficient_.reset();
    return rank;
  }

 private:
  const Equilibrated<T>& a_;
  Matrix<T> factors_;
  ReductionTree tree_;
  Reflectors<T> reflectors_;
  std::optional<RankRevealing<T>> deficient_;
};

/// B⁺ = (Rᴴ R)⁻¹ Bᴴ.
template <Scalar T>
class SeminormalFactors final : public Factors<T> {
 public:
  SeminormalFactors(const Equilibrated<T>& a, bool in_single)
      : a_(a), in_single_(in_single), r_(laid_out_like<T>(a.a.matrix(), order(), order())) {
    const double part = static_cast<double>(order()) / static_cast<double>(std::max(a.a.rows(), a.a.cols()));
    require_copies(a.a.matrix().tiles(), 2 * part + (in_single ? 0.55 : 0), "A beside its factors");
  }

  std::optional<Index> make(CheckpointStore* checkpoint) override {
    if (in_single_) {
      Matrix<Single<T>> factors = tall_copy<Single<T>>(a_);
      factor_qr(factors, checkpoint);
      r_ = widened<T>(resized(factors, order(), order(), Part::upper));
      return first_zero_on_diagonal(r_);
    }
    const Matrix<T>& weights = a_.is_wide() ? a_.left : a_.right;
    r_ = rescaled_matrix<T>(&weights, a_.unscaled_gram(), &weights);
    return cholesky(r_, Triangle::upper);
  }

  void keep(CheckpointScope& scope) override {
    scope.keep("a", r_, [](Index i, Index j) { return i <= j; });
  }

  Matrix<T> solve(Op op, const Matrix<T>& b) override {
    const bool with_b = (op == Op::none) != a_.is_wide();
    const Op back = op == Op::none ? Op::adjoint : Op::none;
    Matrix<T> x = with_b ? a_.times(back, b) : resized(b, b.rows(), b.cols());
    cholesky_solve(r_, x, Triangle::upper);
    return with_b ? std::move(x) : a_.times(back, x);
  }

  Index weakest_column() override { return least_on_diagonal(r_); }

 private:
  [[nodiscard]] Index order() const { return std::min(a_.a.rows(), a_.a.cols()); }

  const Equilibrated<T>& a_;
  bool in_single_;
  Matrix<T> r_;
};

}  // namespace

template <Scalar T>
std::unique_ptr<Factors<T>> orthogonal_factors(const Equilibrated<T>& a) {
  return std::make_unique<OrthogonalFactors<T>>(a);
}

template <Scalar T>
std::unique_ptr<Factors<T>> seminormal_factors(const Equilibrated<T>& a, bool in_single) {
  return std::make_unique<SeminormalFactors<T>>(a, in_single);
}

#define INSTANTIATE(T)                                                             \
  template std::unique_ptr<Factors<T>> orthogonal_factors(const Equilibrated<T>&); \
  template std::unique_ptr<Factors<T>> seminormal_factors(const Equilibrated<T>&, bool);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
