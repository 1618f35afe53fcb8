#include "tasks/factors/rank_revealing.hpp"

#include "startile/tasks/gemm.hpp"
#include "startile/tasks/generate.hpp"
#include "tasks/dense/triangular.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

/// R V, for the V of Rᴴ G = V T and a random G.
template <Scalar T>
Matrix<T> sample_range(const Matrix<T>& r) {
  const Index n = r.rows();
  Matrix<T> random = laid_out_like<T>(r, n, n);
  Matrix<T> rows = laid_out_like<T>(r, n, n);
  generate_random(random, 1);
  generate_random(rows, 2);
  combine<T>(-1, rows, 1, random);
  gemm<T>(1, adjoint(r), random, 0, rows);
  random = turned(resized(r, n, n));
  QrFactors<T>(std::move(rows)).apply(Op::adjoint, random);
  return turned(std::move(random));
}

template <Scalar T>
Index leading_pivots_above(double threshold, const Matrix<T>& triangle) {
  const std::vector<T> diagonal = diagonal_entries(triangle);
  return std::ranges::find_if(diagonal, [&](T entry) { return !(std::abs(entry) > threshold); }) - diagonal.begin();
}

}  // namespace

template <Scalar T>
RankRevealing<T>::RankRevealing(const Matrix<T>& r, double threshold, Matrix<T> units)
    : units_(std::move(units)), u_(sample_range(r)), rank_(leading_pivots_above(threshold, u_.factors)) {
  if (rank_ == r.rows()) return;
  Matrix<T> z = rescaled_matrix<T, T>(nullptr, r, &units_);
  u_.apply(Op::adjoint, z);
  z_.emplace(turned(resized(z, rank_, r.cols())));
}

template <Scalar T>
Matrix<T> RankRevealing<T>::solve(Op op, Matrix<T> b) const {
  const Index n = b.rows();
  Matrix<T> x = laid_out_like<T>(b, op == Op::none ? n : rank_, b.cols());
  if (op == Op::none) {
    u_.apply(Op::adjoint, b);
    b = resized(b, rank_, b.cols());
    qr_solve(z_->factors, z_->reflectors, Op::adjoint, b, x);
    return rescaled_matrix<T, T>(&units_, x, nullptr);
  }
  b = rescaled_matrix<T, T>(&units_, b, nullptr);
  qr_solve(z_->factors, z_->reflectors, Op::none, b, x);
  x = resized(x, n, b.cols());
  u_.apply(Op::none, x);
  return x;
}

#define INSTANTIATE(T) template class RankRevealing<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
