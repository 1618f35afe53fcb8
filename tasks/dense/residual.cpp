#include "tasks/dense/residual.hpp"

#include <cmath>

#include "codelets/dense/gemm.hpp"
#include "tasks/dense/blocking.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/scaled_norms.hpp"

namespace startile::detail {
namespace {

template <Scalar T>
void subtract_product(const GivenMatrix<T>& a, const Matrix<T>& x, Matrix<T>& b) {
  Tiles<T>& tiles = a.matrix.tiles();
  const Blocks blocks = blocks_of(b.tiles(), tiles.cols().longest());
  for (const TileRange& cols : blocks.cols) {
    for (const TileRange& rows : blocks.rows) {
      for (Index k = 0; k < tiles.cols().count(); ++k) {
        for (Index i = rows.begin; i < rows.end; ++i) {
          const Tile<T> factor = TileView<T>(tiles, i < k && a.is_mirrored ? Op::adjoint : Op::none)(i, k);
          if (a.load) a.load(factor);
          for (Index j = cols.begin; j < cols.end; ++j) {
            submit<T>(gemm_codelet(), {-1, 1, factor.op, Op::none}, factor, x.tiles()(k, j), b.tiles()(i, j));
          }
          a.load ? factor.discard() : factor.drop_copies();
        }
        for (Index j = cols.begin; j < cols.end; ++j) x.tiles()(k, j).drop_copies();
      }
    }
  }
}

}  // namespace

template <Scalar T>
DirectResidual take_residual(const GivenMatrix<T>& a, const Matrix<T>& inverse_diagonal, const Matrix<T>& x,
                             Matrix<T>& b) {
  if (b.rows() == 0) return {};
  const std::vector<ScaledNorms> of_x = scaled_norms(inverse_diagonal, x, true);
  const std::vector<ScaledNorms> of_b = scaled_norms(inverse_diagonal, b);
  subtract_product(a, x, b);
  const std::vector<ScaledNorms> of_r = scaled_norms(inverse_diagonal, b);
  DirectResidual worst;
  for (Index j = 0; j < b.cols(); ++j) {
    if (!std::isfinite(of_r[j][0])) return {NAN, NAN, NAN};
    if (of_r[j][0] == 0) continue;
    double least = HUGE_VAL;
    for (std::size_t kind = 0; kind < of_r[j].size(); ++kind) {
      least = std::min<double>(least, of_r[j][kind] / of_b[j][kind]);
      worst.backward_error = std::max<double>(worst.backward_error, of_r[j][kind] / (of_b[j][kind] + of_x[j][kind]));
    }
    worst.relative = std::max<double>(worst.relative, of_r[j][0] / of_b[j][0]);
    worst.least_relative = std::max(worst.least_relative, least);
  }
  return worst;
}

#define INSTANTIATE(T) \
  template DirectResidual take_residual(const GivenMatrix<T>&, const Matrix<T>&, const Matrix<T>&, Matrix<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
