#include "startile/tasks/gemm.hpp"

#include "codelets/dense/gemm.hpp"
#include "config/message.hpp"
#include "tasks/dense/blocking.hpp"
#include "tasks/dense/gemm_plan.hpp"
#include "tasks/dense/pruning.hpp"
#include "tasks/dense/strassen.hpp"
#include "tasks/submit/submit.hpp"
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
void stationary_c(T alpha, const TileView<T>& a, const TileView<T>& b, T beta, Tiles<T>& c, TileRange rows,
                  TileRange cols) {
  const bool one_matrix = a(0, 0).store == b(0, 0).store;  // a right factor may then still be needed on the left
  TracedIteration step;
  for (Index k = 0; k < a.cols().count(); ++k, step.next()) {
    PrunedStep tasks(c, rows, cols.begin, [&](Index i) { return a(i, k).owner() == c.context().rank(); });
    for (Index j = cols.begin; j < cols.end; ++j) {
      for (const Index i : tasks.rows_in(j, b(k, j).owner() == c.context().rank(), rows.begin)) {
        multiply(alpha, a(i, k), b(k, j), k == 0 ? beta : T(1), c(i, j));
      }
      if (!one_matrix) b(k, j).drop_copies();
    }
    for (Index i = rows.begin; i < rows.end; ++i) a(i, k).drop_copies();
    for (Index j = cols.begin; one_matrix && j < cols.end; ++j) b(k, j).drop_copies();
  }
}

/// The owners of the large factor multiply, and the owners of C add the products in the order of k.
template <Scalar T>
void stationary_factor(bool keep_a, T alpha, const TileView<T>& a, const TileView<T>& b, T beta, Tiles<T>& c,
                       TileRange rows, TileRange cols) {
  TracedIteration step;
  for (Index k = 0; k < a.cols().count(); ++k, step.next()) {
    Tiles<T> products(c.shared_context(),
                      {c.rows(), c.cols(), [&](Index i, Index j) { return (keep_a ? a(i, k) : b(k, j)).owner(); }});
    for (Index j = cols.begin; j < cols.end; ++j) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        multiply(alpha, a(i, k), b(k, j), T(0), products(i, j));
        combine<T>(1, std::array{products(i, j)}, k == 0 ? beta : T(1), c(i, j));
        products(i, j).discard();
      }
      b(k, j).drop_copies();
    }
    for (Index i = rows.begin; i < rows.end; ++i) a(i, k).drop_copies();
  }
}

template <Scalar T>
void multiply_by_blocks(GemmAlgorithm algorithm, T alpha, const TileView<T>& a, const TileView<T>& b, T beta,
                        Tiles<T>& c) {
  c.drop_copies();
  const Blocks blocks = blocks_of(c, a.cols().longest());
  for (const TileRange& cols : blocks.cols) {
    for (const TileRange& rows : blocks.rows) {
      if (algorithm == GemmAlgorithm::stationary_c) {
        stationary_c(alpha, a, b, beta, c, rows, cols);
      } else {
        stationary_factor(algorithm == GemmAlgorithm::stationary_a, alpha, a, b, beta, c, rows, cols);
      }
      if (!blocks.is_whole() && c.context().has_lost_tiles()) c.context().wait();
    }
  }
}

template <Scalar T>
void check_operands(const View<T>& a, const View<T>& b, const Matrix<T>& c) {
  if (a.cols() != b.rows() || c.rows() != a.rows() || c.cols() != b.cols()) {
    refuse("cannot multiply {}x{} by {}x{} into {}x{}", a.rows(), a.cols(), b.rows(), b.cols(), c.rows(), c.cols());
  }
  if (&c == &a.matrix() || &c == &b.matrix()) refuse("the result of a product cannot be one of its factors");
}

}  // namespace
}  // namespace detail

template <Scalar T>
void gemm(std::type_identity_t<T> alpha, std::type_identity_t<View<T>> a, std::type_identity_t<View<T>> b,
          std::type_identity_t<T> beta, Matrix<T>& c, GemmAlgorithm algorithm) {
  detail::check_operands(a, b, c);
  const detail::TileView<T> left(a.matrix().tiles(), a.op());
  const detail::TileView<T> right(b.matrix().tiles(), b.op());
  if (left.cols() != right.rows() || left.rows() != c.tiles().rows() || right.cols() != c.tiles().cols()) {
    detail::refuse("the matrices of a product need the same tile edge");
  }
  const bool halves = detail::strassen_levels(left.rows(), right.cols(), left.cols()) > 0;
  if (algorithm == GemmAlgorithm::strassen && c.tiles().context().scratch() != nullptr) {
    detail::refuse("strassen needs its operands and their sums in memory, so it cannot run under a memory cap");
  }
  if (algorithm == GemmAlgorithm::automatic || (algorithm == GemmAlgorithm::strassen && !halves)) {
    algorithm = detail::choose_algorithm(left.rows(), right.cols(), left.cols());
  }
  if (c.rows() == 0 || c.cols() == 0) return;
  if (a.cols() == 0 || alpha == T(0)) return detail::scale(beta, c);
  if (algorithm == GemmAlgorithm::strassen) return detail::strassen<T>(alpha, left, right, beta, c.tiles());
  detail::multiply_by_blocks(algorithm, alpha, left, right, beta, c.tiles());
}

#define INSTANTIATE(T) template void gemm<T>(T, View<T>, View<T>, T, Matrix<T>&, GemmAlgorithm);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
