#include "startile/tasks/gemm.hpp"

#include "codelets/dense/gemm.hpp"
#include "config/message.hpp"
#include "config/timeline/timeline.hpp"
#include "tasks/dense/gemm_plan.hpp"
#include "tasks/dense/strassen.hpp"
#include "tasks/dense/sweep.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/retile.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile {
namespace detail {
namespace {

template <Scalar T>
void multiply(T alpha, const Tile<T>& a, const Tile<T>& b, T beta, const Tile<T>& c) {
  submit<T>(gemm_codelet(), {alpha, beta, a.op, b.op}, a, b, c.overwritten_if(beta == T(0)));
}

/// SUMMA: for each k, a column of A's tiles and a row of B's go to the owners of C.
template <Scalar T>
void stationary_c(T alpha, const TileView<T>& a, const TileView<T>& b, T beta, Tiles<T>& c) {
  Sweep sweep(Sweep::product, {c}, a.cols(), a, b);
  sweep.run([&](Index k) {
    sweep.update([&](Index i, Index j) { multiply(alpha, a(i, k), b(k, j), k == 0 ? beta : T(1), c(i, j)); });
  });
}

/// The owners of the large factor multiply, and the owners of C add the products in the order of k.
template <Scalar T>
void stationary_factor(bool keep_a, T alpha, const TileView<T>& a, const TileView<T>& b, T beta, Tiles<T>& c) {
  Sweep sweep(Sweep::product, {c}, a.cols(), a, b);
  sweep.run([&](Index k) {
    Tiles<T> products(c.shared_context(),
                      {c.rows(), c.cols(), [&](Index i, Index j) { return (keep_a ? a(i, k) : b(k, j)).owner(); }});
    sweep.update_everywhere([&](Index i, Index j) {
      multiply(alpha, a(i, k), b(k, j), T(0), products(i, j));
      combine<T>(1, std::array{products(i, j)}, k == 0 ? beta : T(1), c(i, j));
      products(i, j).discard();
    });
  });
}

template <Scalar T>
void check_operands(const View<T>& a, const View<T>& b, const Matrix<T>& c) {
  if (a.cols() != b.rows() || c.rows() != a.rows() || c.cols() != b.cols()) {
    refuse("cannot multiply {}x{} by {}x{} into {}x{}", a.rows(), a.cols(), b.rows(), b.cols(), c.rows(), c.cols());
  }
  if (&c == &a.matrix() || &c == &b.matrix()) refuse("the result of a product cannot be one of its factors");
}

/// Each dimension is cut as in the larger of the two matrices that have it.
template <Scalar T>
void multiply_recut(T alpha, const View<T>& a, const View<T>& b, T beta, Matrix<T>& c, GemmAlgorithm algorithm) {
  const TileView<T> left(a.matrix().tiles(), a.op());
  const TileView<T> right(b.matrix().tiles(), b.op());
  const Axis& m = a.cols() >= c.cols() ? left.rows() : c.tiles().rows();
  const Axis& n = b.rows() >= c.rows() ? right.cols() : c.tiles().cols();
  const Axis& k = a.rows() >= b.cols() ? left.cols() : right.rows();
  const std::optional<Matrix<T>> new_a = recut(a, m, k);
  const std::optional<Matrix<T>> new_b = recut(b, k, n);
  std::optional<Matrix<T>> new_c = recut<T>(c, m, n);
  gemm<T>(alpha, {new_a ? *new_a : a.matrix(), a.op()}, {new_b ? *new_b : b.matrix(), b.op()}, beta, new_c ? *new_c : c,
          algorithm);
  if (new_c) retile(new_c->tiles(), c.tiles());
}

}  // namespace
}  // namespace detail

template <Scalar T>
void gemm(std::type_identity_t<T> alpha, std::type_identity_t<View<T>> a, std::type_identity_t<View<T>> b,
          std::type_identity_t<T> beta, Matrix<T>& c, GemmAlgorithm algorithm) {
  detail::check_operands(a, b, c);
  const detail::TracedPhase phase("gemm");
  const detail::TileView<T> left(a.matrix().tiles(), a.op());
  const detail::TileView<T> right(b.matrix().tiles(), b.op());
  const bool halves = detail::strassen_levels(left.rows(), right.cols(), left.cols()) > 0;
  if (algorithm == GemmAlgorithm::strassen && c.tiles().context().scratch() != nullptr) {
    detail::refuse("strassen needs its operands and their sums in memory, so it cannot run under a memory cap");
  }
  if (c.rows() == 0 || c.cols() == 0) return;
  if (a.cols() == 0 || alpha == T(0)) return scale(beta, c);
  if (left.cols() != right.rows() || left.rows() != c.tiles().rows() || right.cols() != c.tiles().cols()) {
    return detail::multiply_recut<T>(alpha, a, b, beta, c, algorithm);
  }
  if (algorithm == GemmAlgorithm::automatic || (algorithm == GemmAlgorithm::strassen && !halves)) {
    algorithm = detail::choose_algorithm(left.rows(), right.cols(), left.cols());
  }
  if (algorithm == GemmAlgorithm::strassen) return detail::strassen<T>(alpha, left, right, beta, c.tiles());
  if (algorithm == GemmAlgorithm::stationary_c) return detail::stationary_c<T>(alpha, left, right, beta, c.tiles());
  detail::stationary_factor<T>(algorithm == GemmAlgorithm::stationary_a, alpha, left, right, beta, c.tiles());
}

#define INSTANTIATE(T) template void gemm<T>(T, View<T>, View<T>, T, Matrix<T>&, GemmAlgorithm);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
