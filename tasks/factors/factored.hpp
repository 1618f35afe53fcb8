#pragma once

#include "tasks/factors/factors.hpp"
#include "tasks/factors/stages.hpp"

namespace startile::detail {

/// What rounding may leave in the factors of a matrix, beside its norm. A singular value below that counts as zero.
template <Scalar T>
double rounding_level(View<T> a) {
  return (8 + std::sqrt(std::max(a.rows(), a.cols()))) * epsilon<T>;
}

/// With a relative error beyond this, less than a third of x's digits can be trusted.
template <Scalar T>
inline const double doubtful_error = std::cbrt(epsilon<T>);

/// One stage's factors, and what they tell of A. All calls are collective.
template <Scalar T>
class Factored {
 public:
  /// Makes the factors, or reads them if there is a `saved` scope. Both pointers may be null, and A must outlive this.
  Factored(View<T> a, const LargestEntries& largest, const Stage& stage, CheckpointStore* checkpoint,
           CheckpointScope* saved);

  /// Submits the solution for each column of b, which has these lengths once its rows are scaled.
  Matrix<T> solve(const Matrix<T>& b, std::span<const double> lengths);
  /// Takes a pass over the factors.
  std::optional<double> excessive_growth();

  Equilibrated<T> scaled;
  bool in_single;
  std::unique_ptr<Factors<T>> factors;
  /// The column of a pivot that leaves the factors useless. Nothing below is set then.
  std::optional<Index> bad_pivot;
  /// The 2-norm condition number of Â, estimated from below; if its rank is deficient, over the singular values that
  /// count.
  double condition = NAN;
  /// Unless the factors leave it open.
  std::optional<Index> rank;
  /// A square A has no inverse that means anything in its precision.
  bool is_singular = false;
  /// If LU's entries grew so much that they, rather than A, are to blame for bad solves.
  std::optional<double> growth;
  /// The factors are of less than A's precision, and too coarse for its condition.
  bool is_too_coarse = false;
  /// The steps that make x as accurate as stable factors would, where a residual cannot show that.
  Index least_steps = 1;

 private:
  void estimate_condition();
  void judge_square();
  void judge_rank();
  double error_of_solves(Index probes);
};

}  // namespace startile::detail
