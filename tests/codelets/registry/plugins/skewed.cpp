// A plug-in whose kernels err a little, and always alike, so that a solver converges on them to a wrong answer.
#include "codelets/hpcg/multigrid.hpp"
#include "codelets/least_squares/normal_product.hpp"
#include "startile/codelets/implementations.hpp"

using namespace startile;
using namespace startile::detail;

namespace {

constexpr double skew = 1 + 1e-5;

void symv_skewed(const NoArguments& /*none*/, In<double> a, In<double> x, Out<double> y) {
  for (int i = 0; i < y.rows; ++i) {
    y[i] = 0;
    for (int j = 0; j < x.rows; ++j) y[i] += skew * a(std::max(i, j), std::min(i, j)) * x[j];
  }
}

void normal_product_skewed(const NormalArguments& arguments, In<double> panel, In<double> x, In<double> b,
                           Out<double> t, Out<Terms> terms) {
  std::fill_n(t.data, t.rows, 0);
  double squares = 0;
  for (int row = 0; row < panel.cols; ++row) {
    double product = 0;
    for (int k = 0; k < x.rows; ++k) product += skew * panel(k, row) * x[k];
    const double u = misfit_entry(b.data, arguments.b_factor, row, product);
    for (int k = 0; k < t.rows; ++k) t[k] += panel(k, row) * u;
    squares += u * u;
  }
  if (terms) *terms = {{squares}};
}

/// Its backward sweep goes forward too, so the smoother is not symmetric.
void relax_skewed(const RelaxArguments& arguments, In<std::uint32_t> starts, In<std::uint16_t> offsets,
                  In<double> values, In<double> diagonal, In<double> b, InOut<double> t, InOut<double> x) {
  const RelaxVectors vectors{diagonal.data, b.data, t.data, x.data};
  visit_rows(arguments.format, starts, offsets, values, [&](auto a) {
    for (int row = 0; row < x.rows; ++row) vectors.finish(arguments.relaxation, row, a.sum(row, row, x.data));
  });
}

/// Each row takes a little of the next one's unknown, so the matrix is not symmetric.
void rows_product_skewed(const RowsFormat& format, In<std::uint32_t> starts, In<std::uint16_t> offsets,
                         In<double> values, In<int> anchors, In<double> diagonal, In<double> t, In<double> b,
                         In<double> x, Out<double> y) {
  const ProductVectors vectors{anchors.data, diagonal.data, t.data, b.data, x.data, y.data};
  visit_rows(format, starts, offsets, values, [&](auto a) {
    for (int row = 0; row < y.rows; ++row) {
      const double sum = starts ? a.sum(row, vectors.anchor(row), x.data) : 0;
      vectors.finish(row, sum + 1e-3 * x[(row + 1) % x.rows]);
    }
  });
}

}  // namespace

STARTILE_PLUGIN {
  add_implementation("symv", "skewed", Device::cpu, symv_skewed);
  add_implementation("normal_product", "skewed", Device::cpu, normal_product_skewed);
  add_implementation("relax", "skewed", Device::cpu, relax_skewed);
  add_implementation("rows_product", "skewed", Device::cpu, rows_product_skewed);
}
