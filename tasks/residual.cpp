#include "tasks/residual.hpp"

#include <cmath>
#include <mutex>

#include "codelets/gemm.hpp"
#include "tasks/blocking.hpp"
#include "tasks/submit.hpp"

namespace startile::detail {
namespace {

template <Scalar T>
std::vector<long double> squared_column_norms(const Matrix<T>& a) {
  std::vector<long double> sums(a.cols());
  std::mutex mutex;
  visit_written_tiles("norms", a.tiles(), [&](In<T> tile, Index /*top*/, Index left) {
    for (int j = 0; j < tile.cols; ++j) {
      long double sum = 0;
      for (int i = 0; i < tile.rows; ++i) sum += std::norm(scalar_cast<std::complex<long double>>(tile(i, j)));
      const std::lock_guard lock(mutex);
      sums[left + j] += sum;
    }
  });
  a.tiles().context().world().sum_each(std::span(sums));
  return sums;
}

}  // namespace

template <Scalar T>
double subtract_hermitian_product(const Matrix<T>& a, const Matrix<T>& x, Matrix<T>& b) {
  const std::vector<long double> before = squared_column_norms(b);
  const Blocks blocks = blocks_of(b.tiles(), a.tiles().cols().longest());
  for (const TileRange& cols : blocks.cols) {
    for (const TileRange& rows : blocks.rows) {
      for (Index k = 0; k < a.tile_cols(); ++k) {
        for (Index i = rows.begin; i < rows.end; ++i) {
          const Tile<T> factor = TileView<T>(a.tiles(), i >= k ? Op::none : Op::adjoint)(i, k);
          for (Index j = cols.begin; j < cols.end; ++j) {
            submit<T>(gemm_codelet(), {-1, 1, factor.op, Op::none}, factor, x.tiles()(k, j), b.tiles()(i, j));
          }
          factor.drop_copies();
        }
        for (Index j = cols.begin; j < cols.end; ++j) x.tiles()(k, j).drop_copies();
      }
    }
  }
  const std::vector<long double> after = squared_column_norms(b);
  double worst = 0;
  for (Index j = 0; j < b.cols(); ++j) {
    if (!std::isfinite(after[j])) return NAN;
    if (after[j] != 0) worst = std::max(worst, static_cast<double>(std::sqrt(after[j] / before[j])));
  }
  return worst;
}

#define INSTANTIATE(T) template double subtract_hermitian_product(const Matrix<T>&, const Matrix<T>&, Matrix<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
