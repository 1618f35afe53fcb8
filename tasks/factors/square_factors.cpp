#include "tasks/dense/cholesky.hpp"
#include "tasks/dense/lu.hpp"
#include "tasks/factors/factors.hpp"

namespace startile::detail {
namespace {

/// The factors have entries of type U.
template <Scalar T, Scalar U>
class SquareFactors final : public Factors<T> {
 public:
  SquareFactors(const Equilibrated<T>& a, bool by_cholesky)
      : a_(a), factors_(laid_out_like<U>(a.a.matrix(), a.a.rows(), a.a.cols())) {
    if (!by_cholesky) swaps_.emplace(factors_.tiles());
    const double columns = 1 / static_cast<double>(factors_.tile_cols());
    require_copies(factors_.tiles(), by_cholesky ? (1 + columns) / 2 : 1 + columns, "A beside its factors");
  }

  std::optional<Index> make(CheckpointStore* checkpoint) override {
    factors_ = a_.template copy<U>(!swaps_);
    SweepProgress unheard;
    if (!swaps_) return factor_cholesky(factors_, checkpoint, unheard);
    factor_lu(factors_, *swaps_, checkpoint);
    return first_zero_on_diagonal(factors_);
  }

  void keep(CheckpointScope& scope) override {
    scope.keep("a", factors_, [this](Index i, Index j) { return swaps_ || i >= j; });
    if (swaps_) scope.keep_tiles("pivots", swaps_->pivots(), {});
  }

  Matrix<T> solve(Op op, const Matrix<T>& b) override {
    Matrix<U> x = rescaled_matrix<U, T>(nullptr, b, nullptr);
    swaps_ ? solve_with_lu<U>({factors_, op}, *swaps_, x) : cholesky_solve(factors_, x);
    return widened<T>(std::move(x));
  }

  std::optional<Determinant<T>> determinant() override {
    if constexpr (std::is_same_v<T, U>) {
      return swaps_ ? lu_determinant(factors_, {swaps_->gather()}) : Determinant<T>{cholesky_log_determinant(factors_)};
    }
    return std::nullopt;
  }

  Index weakest_column() override { return least_on_diagonal(factors_); }

  double growth() override { return swaps_ ? std::ranges::max(largest_entries<U>(factors_).cols) : 1; }

 private:
  const Equilibrated<T>& a_;
  Matrix<U> factors_;
  std::optional<RowSwaps> swaps_;
};

}  // namespace

template <Scalar T>
std::unique_ptr<Factors<T>> square_factors(const Equilibrated<T>& a, bool by_cholesky, bool in_single) {
  if (in_single) return std::make_unique<SquareFactors<T, Single<T>>>(a, by_cholesky);
  return std::make_unique<SquareFactors<T, T>>(a, by_cholesky);
}

#define INSTANTIATE(T) template std::unique_ptr<Factors<T>> square_factors(const Equilibrated<T>&, bool, bool);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
