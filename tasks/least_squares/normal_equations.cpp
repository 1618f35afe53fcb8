#include "tasks/least_squares/normal_equations.hpp"

#include <climits>
#include <numeric>

#include "codelets/krylov/cg_vectors.hpp"
#include "codelets/least_squares/normal_product.hpp"
#include "codelets/registry/registry.hpp"
#include "codelets/vector/dot.hpp"
#include "config/message.hpp"
#include "data/sparse/sparse_assembly.hpp"
#include "tasks/dense/scatter.hpp"
#include "tasks/krylov/cg.hpp"
#include "tasks/least_squares/scales.hpp"
#include "tasks/sparse/sparse_operator.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/diagnosis.hpp"
#include "tasks/vector/retile.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

/// Reads each panel once for both products. x goes to the panels, and their products are added in order.
template <Scalar T>
class PanelProducts final : public NormalProducts<T> {
 public:
  PanelProducts(const std::shared_ptr<Context>& context, const Tiling& tiling)
      : panels(context, tiling), products_(context, {tiling.rows, Axis(tiling.cols.count()), tiling.owner}) {}

  void apply(const Matrix<T>& x, Matrix<T>& t) override { multiply(x, nullptr, 1, t, nullptr); }
  void residual(const Matrix<T>& x, const Matrix<T>& b, Real<T> factor, Matrix<T>& t, Reduction& squares) override {
    multiply(x, &b, factor, t, &squares);
  }

  Tiles<T> panels;

 private:
  void multiply(const Matrix<T>& x, const Matrix<T>* b, Real<T> factor, Matrix<T>& t, Reduction* squares) {
    const Index count = panels.cols().count();
    std::vector<Tile<T>> all;
    for (Index k = 0; k < count; ++k) {
      all.push_back(count > 1 ? products_(0, k) : t.tiles()(0));
      submit<T>(normal_product_codelet(), {factor}, panels(0, k), x.tiles()(0),
                b != nullptr ? b->tiles()(k) : Tile<T>(), all.back(),
                squares != nullptr ? squares->terms(k) : Tile<Terms>());
    }
    if (count != 1) combine<T>(1, all, 0, t.tiles()(0));
  }

  Tiles<T> products_;
};

template <Scalar T>
class SparseProducts final : public NormalProducts<T> {
 public:
  SparseProducts(const SparseBlocks<T>& a, const SparseBlocks<T>& adjoint, Real<T> scale)
      : a_(a, adjoint.tiling, scale), adjoint_(adjoint, a.tiling, scale), u_(make_matrix<T>(a.context, a.tiling)) {}

  void apply(const Matrix<T>& x, Matrix<T>& t) override {
    a_.apply(x, u_);
    adjoint_.apply(u_, t);
  }

  void residual(const Matrix<T>& x, const Matrix<T>& b, Real<T> factor, Matrix<T>& t, Reduction& squares) override {
    a_.apply(x, u_);
    combine<T>(factor, b, -1, u_);
    dot(u_, u_, squares);
    adjoint_.apply(u_, t);
  }

  [[nodiscard]] double bytes() const { return a_.bytes() + adjoint_.bytes(); }

 private:
  SparseOperator<T> a_;
  SparseOperator<T> adjoint_;
  Matrix<T> u_;
};

template <Scalar T>
class DampedNormal final : public SystemOperator<T> {
 public:
  explicit DampedNormal(const NormalEquations<T>& equations)
      : products_(equations.products), damping_(equations.squared_damping) {}

 private:
  void submit_product(const Matrix<T>& x, Matrix<T>& y) override {
    products_->apply(x, y);
    if (damping_ != 0) combine<T>(damping_, x, 1, y);
  }

  std::shared_ptr<NormalProducts<T>> products_;
  Real<T> damping_;
};

template <Scalar T>
long double sum_of_squares(const T* values, Index count) {
  Terms terms;
  kernel_named<T>(norm_codelet(), "simd")({}, {{values, static_cast<int>(count), 1, 1}}, {{&terms, 1, 1, 1}});
  const long double scale_squared = static_cast<long double>(norm_scale) * norm_scale;
  return terms.value[0] / scale_squared + terms.value[1] + terms.value[2] * scale_squared;
}

/// Collective. From the squares of the pieces, each of which one rank has, in an order that the ranks do not change.
long double norm_of_pieces(const Context& context, std::vector<long double> squares) {
  context.world().sum_each(std::span(squares));
  return std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0L));
}

template <Scalar T>
NormalEquations<T> scaled_for(Index rows, Index cols, long double norm, double damping) {
  if (!(damping >= 0) || std::isinf(damping)) refuse("the damping must be finite and at least 0, not {}", damping);
  const long double size = std::max<long double>(norm, damping);
  const Real<T> scale = size > 0 && std::isfinite(size) ? 1 / power_of_two_near<T>(size) : 1;
  const auto squared_damping = static_cast<Real<T>>(std::pow(static_cast<long double>(damping) * scale, 2));
  if (std::isinf(squared_damping))
    refuse("a damping of {} is beyond the range of {}", damping, name_of(scalar_type<T>));
  const double typical = static_cast<double>(norm * scale) / std::sqrt(std::max<Index>(rows, 1));
  return {.rows = rows,
          .cols = cols,
          .scale = scale,
          .squared_damping = squared_damping,
          .noise = 4 * epsilon<T> * typical};
}

/// Completes the system, which has its vectors.
template <Scalar T>
void note_scales(NormalEquations<T>& equations, const Scales& scales, const std::shared_ptr<Context>& context) {
  const auto square_of = [&](double column) {
    return std::pow(static_cast<long double>(column) * equations.scale, 2) + equations.squared_damping;
  };
  double least = HUGE_VAL;
  double most = 0;
  for (const double column : scales.columns) {
    if (column == 0) continue;
    ++equations.used_columns;
    least = std::min(least, column);
    most = std::max(most, column);
  }
  // Rows that differ by more than this may vanish from the normal equations, whatever the columns' scales.
  const bool may_hide_rows = scales.given_row_spread * std::sqrt(epsilon<T>) > 1;
  equations.row_spread = std::max(scales.row_spread, may_hide_rows ? scales.given_row_spread : 1);
  equations.least_column = std::sqrt(square_of(least));
  const long double spread = std::sqrt(square_of(most)) / equations.least_column;
  if (!(std::max(spread, scales.row_spread) > even_spread<T>)) return;
  if (square_of(least) < std::numeric_limits<Real<T>>::min() / epsilon<T>) {
    equations.system.refusal = {
        Status::not_finite, 0, NAN,
        fmt::format(
            "the columns of A differ in size by {:.2g}, and the square of that leaves the range of {}; rescale them",
            static_cast<double>(spread), name_of(scalar_type<T>))};
    return;
  }
  Matrix<T> inverse_squares = make_matrix<T>(context, equations.system.vectors);
  inverse_squares.fill([&](Index j, Index /*col*/) { return jacobi_weight(T(square_of(scales.columns[j]))); });
  equations.system.inverse_diagonal = std::make_shared<const Matrix<T>>(std::move(inverse_squares));
  equations.system.slack = 1;
}

}  // namespace

template <Scalar T>
NormalEquations<T> normal_equations(const Matrix<T>& a, double damping, const PanelLayout& layout) {
  Tiles<T>& tiles = a.tiles();
  Context& context = tiles.context();
  std::vector<long double> squares(a.tile_rows() * a.tile_cols());
  visit_written_tiles("norm_of_tile", tiles, [&](In<T> tile, Index top, Index left) {
    long double& sum = squares[tiles.rows().find(top) + a.tile_rows() * tiles.cols().find(left)];
    for (int j = 0; j < tile.cols; ++j) sum += sum_of_squares(&tile(0, j), tile.rows);
  });
  const long double norm = norm_of_pieces(context, std::move(squares));
  NormalEquations<T> equations = scaled_for<T>(a.rows(), a.cols(), norm, damping);
  if (!std::isfinite(norm)) equations.system.refusal = find_not_finite(a, "A");
  if (equations.system.refusal) return equations;

  // Each panel has a product as long as one of its rows, so it should have several.
  const Index width = std::max<Index>(a.cols(), 1);
  const Index most_rows = INT_MAX / (width * Index{sizeof(T)});
  if (most_rows == 0) refuse("a dense matrix of {} columns is too wide: each row must be under 2 GiB", a.cols());
  const Axis rows(a.rows(), std::min(std::max<Index>(8, layout.entries / width), most_rows));
  const auto row_bytes = static_cast<double>(width * Index{sizeof(T)});
  const auto own_panels = static_cast<double>(ceil_div<Index>(rows.count(), context.ranks()));
  const double copy = (layout.consumes ? std::min(own_panels, 2.0) : own_panels) * static_cast<double>(rows.longest());
  context.memory().require_tiles((copy + own_panels + solver_vectors(CgVariant::classic)) * row_bytes,
                                 static_cast<double>(rows.longest() * width), sizeof(T),
                                 "least squares with this matrix");

  const Scales scales = scales_of(a);
  const auto in_turn = ranks_in_turn(context.ranks());
  const auto products =
      std::make_shared<PanelProducts<T>>(tiles.shared_context(), Tiling{Axis(a.cols(), width), rows, in_turn});
  retile(tiles, products->panels, {Op::adjoint, equations.scale, layout.consumes});
  equations.products = products;
  equations.measurements = {rows, Axis(), in_turn};
  if (rows.count() == 1 && a.cols() > 0) equations.panel = products->panels(0, 0);
  equations.system = {.vectors = products->panels.tiling().column(),
                      .a = std::make_shared<DampedNormal<T>>(equations),
                      .repeatable = equations.panel.has_value(),
                      .storage = "dense",
                      .matrix_bytes = row_bytes * static_cast<double>(a.rows()),
                      .remedy = least_squares_remedy};
  note_scales(equations, scales, tiles.shared_context());
  return equations;
}

template <Scalar T>
NormalEquations<T> normal_equations(const SparseBlocks<T>& a, double damping) {
  const Axis& cuts = a.tiling.rows;
  std::vector<long double> squares(cuts.count());
  a.context->pool().together("norm_of_block", a.own_blocks, [&](Index k) {
    const auto start = [&](Index block) { return a.own.starts[cuts.start(block) - a.own.first_row]; };
    const Index block = a.first_block + k;
    squares[block] = sum_of_squares(a.own.values.data() + start(block), start(block + 1) - start(block));
  });
  const long double norm = norm_of_pieces(*a.context, std::move(squares));
  NormalEquations<T> equations = scaled_for<T>(a.rows, a.cols, norm, damping);
  if (!std::isfinite(norm)) equations.system.refusal = first_not_finite<T>(a);
  if (equations.system.refusal) return equations;

  const auto entries = static_cast<double>(a.own.entries());
  const double cols = static_cast<double>(a.cols) / a.context->ranks();
  a.context->memory().require(
      SparseAssembly<T>::peak_bytes(cols, entries) + 2 * entries * (sizeof(int) + sizeof(T)) +
          (solver_vectors(CgVariant::classic) * cols + 3 * static_cast<double>(a.own.rows())) * sizeof(T),
      "least squares with this sparse matrix");
  const SparseBlocks<T> adjoint = cut_into_blocks(adjoint_of<T>(a), a.tile, a.shares);
  const auto products = std::make_shared<SparseProducts<T>>(a, adjoint, equations.scale);
  equations.products = products;
  equations.measurements = a.tiling;
  equations.system = {.vectors = adjoint.tiling,
                      .a = std::make_shared<DampedNormal<T>>(equations),
                      .repeatable = cuts.count() == 1,
                      .storage = "rows of A and of its adjoint",
                      .matrix_bytes = products->bytes(),
                      .remedy = least_squares_remedy};
  note_scales(equations, scales_of(a), a.context);
  return equations;
}

#define INSTANTIATE(T)                                                                        \
  template NormalEquations<T> normal_equations(const Matrix<T>&, double, const PanelLayout&); \
  template NormalEquations<T> normal_equations(const SparseBlocks<T>&, double);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
