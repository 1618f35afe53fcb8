#include "tasks/dense/triangular.hpp"

#include <cmath>

#include "config/message.hpp"
#include "config/timeline/timeline.hpp"
#include "tasks/dense/gemm_plan.hpp"
#include "tasks/dense/spare_tile.hpp"
#include "tasks/dense/sweep.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile {
namespace detail {
namespace {

/// On the right, the sweep goes over the transpose of B.
template <Scalar T>
void substitute(const TrsmArguments& form, Tiles<T>& triangle, Tiles<T>& b) {
  const TracedPhase phase("triangular solve");
  const bool left = form.side == Side::left;
  const TileView<T> a(triangle, form.op);
  const auto factor = [&](Index i, Index k) { return left ? a(i, k) : a(k, i); };
  const auto x = [&](Index i, Index j) { return left ? b(i, j) : b(j, i); };
  const bool narrow = left && is_narrow(b.cols().size(), b.rows().longest());
  Sweep sweep(form.is_forward() ? Sweep::forward : Sweep::backward, {b, !left}, diagonal_axis(triangle), factor, x);
  sweep.run([&](Index k) {
    sweep.panel([&](Index /*k*/, Index j) {
      change_on((narrow ? a(k, k) : x(k, j)).owner(), x(k, j),
                [&](const Tile<T>& tile) { submit<T>(trsm_codelet(), form, a(k, k), tile); });
    });
    const auto update = [&](Index i, Index j) {
      multiply_tiles<T>(-1, left ? a(i, k) : x(k, j), left ? x(k, j) : a(k, i), 1, x(i, j), narrow);
    };
    narrow ? sweep.update_everywhere(update) : sweep.update(update);
  });
}

/// Where C has too few tiles for the workers, the owners of A multiply, and those of C add in the order of k.
template <Scalar T>
void update_triangle(const HerkArguments& form, const TileView<T>& a, Tiles<T>& tiles) {
  const TracedPhase phase("rank update");
  const bool upper = form.triangle == Triangle::upper;
  const bool is_deep = choose_algorithm(a.rows(), a.rows(), a.cols()) != GemmAlgorithm::stationary_c;
  const auto c = [&](Index i, Index j) { return upper ? tiles(j, i) : tiles(i, j); };
  Sweep sweep(Sweep::lower_product, {tiles, upper}, a.cols(), a, [&](Index k, Index j) { return a(j, k); });
  sweep.run([&](Index k) {
    const HerkArguments step{form.triangle, form.op, form.alpha, k == 0 ? form.beta : 1, form.mirror};
    if (!is_deep || k == 0)
      return sweep.update([&](Index i, Index j) { update_in_triangle(step, a(i, k), a(j, k), c(i, j), i == j); });
    sweep.update_everywhere([&](Index i, Index j) {
      SpareTile<T> product(tiles, c(i, j).rows(), c(i, j).cols(), a(i, k).owner());
      combine<T>(0, {}, 0, *product);
      update_in_triangle(step, a(i, k), a(j, k), *product, i == j);
      combine<T>(1, std::array{*product}, 1, c(i, j));
      (*product).discard();
    });
  });
}

template <Scalar T>
void update_checked(const HerkArguments& form, const View<T>& a, Matrix<T>& c) {
  if (c.rows() != a.rows() || c.cols() != a.rows())
    refuse("cannot update {}x{} with {}x{} times its adjoint", c.rows(), c.cols(), a.rows(), a.cols());
  if (&c == &a.matrix()) refuse("the result of a product cannot be one of its factors");
  if (c.rows() == 0) return;
  const TileView<T> factor(a.matrix().tiles(), form.op);
  if (factor.rows() != c.tiles().rows() || factor.rows() != c.tiles().cols())
    refuse("the matrices of a rank update need the same tile edge");
  if (a.cols() > 0) return update_triangle(form, factor, c.tiles());
  const Matrix<T> zeros = vector_like(c);
  update_triangle({form.triangle, Op::none, 0, form.beta, form.mirror}, TileView<T>(zeros.tiles()), c.tiles());
}

}  // namespace

template <Scalar T>
void update_in_triangle(const HerkArguments& form, const Tile<T>& a_i, const Tile<T>& a_j, const Tile<T>& c,
                        bool on_diagonal) {
  if (on_diagonal) return submit<T>(herk_codelet(), form, a_i, c);
  const bool lower = form.triangle == Triangle::lower;
  const GemmArguments<T> product{scalar_cast<T>(form.alpha), scalar_cast<T>(form.beta), form.op,
                                 form.op == Op::none ? form.mirror : Op::none};
  submit<T>(gemm_codelet(), product, lower ? a_i : a_j, lower ? a_j : a_i, c.overwritten_if(form.beta == 0.0));
}

void check_square_tiles(const TileStore& a, std::string_view operation) {
  for (Index k = 0; k < diagonal_axis(a).count(); ++k) {
    if (k >= std::min(a.rows().count(), a.cols().count()) || a.rows().start(k) != a.cols().start(k) ||
        std::min(a.rows().extent(k), a.cols().extent(k)) != diagonal_axis(a).extent(k))
      refuse("{} needs square tiles, which wrap_rows does not give", operation);
  }
}

template <Scalar T>
std::vector<T> diagonal_entries(const Matrix<T>& a) {
  Tiles<T>& tiles = a.tiles();
  const Axis& axis = diagonal_axis(tiles);
  std::vector<Widened<T>> wide(axis.size());
  for (Index k = 0; k < axis.count(); ++k) {
    const auto read = [entries = &wide[axis.start(k)]](In<T> tile) {
      for (int i = 0; i < std::min(tile.rows, tile.cols); ++i) entries[i] = tile(i, i);
    };
    submit_on_host<In<T>>("diagonal", read, tiles(k, k));
  }
  tiles.context().wait();
  tiles.context().world().sum_each(std::span(reinterpret_cast<double*>(wide.data()), wide.size() * parts<T>));
  std::vector<T> entries(wide.size());
  std::ranges::transform(wide, entries.begin(), scalar_cast<T, Widened<T>>);
  return entries;
}

}  // namespace detail

template <Scalar T>
void triangular_solve(std::type_identity_t<View<T>> a, Triangle triangle, Matrix<T>& b, Side side, Diagonal diagonal) {
  detail::Tiles<T>& tiles = a.matrix().tiles();
  const detail::Axis& order = detail::diagonal_axis(tiles);
  const detail::Axis& unknowns = side == Side::left ? b.tiles().rows() : b.tiles().cols();
  if (unknowns.size() != order.size()) {
    detail::refuse("the triangle has order {}, but the right-hand side has {} {}", order.size(), unknowns.size(),
                   side == Side::left ? "rows" : "columns");
  }
  if (&b == &a.matrix()) detail::refuse("the triangle and the right-hand side must be two matrices");
  if (b.rows() == 0 || b.cols() == 0) return;
  detail::check_square_tiles(tiles, "a triangular solve");
  if (unknowns != order) detail::refuse("the triangle and the right-hand side need the same tile edge");
  detail::substitute({side, triangle, a.op(), diagonal}, tiles, b.tiles());
}

template <Scalar T>
void rank_update(double alpha, std::type_identity_t<View<T>> a, double beta, Matrix<T>& c, Triangle triangle) {
  if (detail::is_complex<T> && a.op() == Op::transpose)
    detail::refuse("a complex rank update takes A or its adjoint, not its transpose");
  detail::update_checked({triangle, a.op() == Op::none ? Op::none : Op::adjoint, alpha, beta}, a, c);
}

template <Scalar T>
void symmetric_rank_update(std::type_identity_t<T> alpha, std::type_identity_t<View<T>> a, std::type_identity_t<T> beta,
                           Matrix<T>& c, Triangle triangle) {
  if (detail::is_complex<T> && a.op() == Op::adjoint)
    detail::refuse("a complex symmetric rank update takes A or its transpose, not its adjoint");
  detail::update_checked({triangle, a.op() == Op::none ? Op::none : Op::transpose, alpha, beta, Op::transpose}, a, c);
}

template <Scalar T>
Determinant<T> triangular_determinant(const Matrix<T>& a) {
  detail::check_square_tiles(a.tiles(), "a determinant");
  long double logarithm = 0;
  detail::Widened<T> sign = 1;
  for (const detail::Widened<T> entry : detail::diagonal_entries(a)) {
    logarithm += std::log(std::abs(entry));
    sign *= std::abs(entry) != 0 ? entry / std::abs(entry) : 0;
  }
  return {static_cast<double>(logarithm), detail::scalar_cast<T>(sign)};
}

#define INSTANTIATE(T)                                                                            \
  template void detail::update_in_triangle(const detail::HerkArguments&, const detail::Tile<T>&,  \
                                           const detail::Tile<T>&, const detail::Tile<T>&, bool); \
  template std::vector<T> detail::diagonal_entries(const Matrix<T>&);                             \
  template void triangular_solve<T>(View<T>, Triangle, Matrix<T>&, Side, Diagonal);               \
  template void rank_update<T>(double, View<T>, double, Matrix<T>&, Triangle);                    \
  template void symmetric_rank_update<T>(T, View<T>, T, Matrix<T>&, Triangle);                    \
  template Determinant<T> triangular_determinant(const Matrix<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
