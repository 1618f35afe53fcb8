#include "startile/tasks/multiply.hpp"

#include "config/message.hpp"
#include "data/sparse/sparse_assembly.hpp"
#include "tasks/dense/scatter.hpp"
#include "tasks/sparse/sliced_operator.hpp"
#include "tasks/sparse/sparse_operator.hpp"
#include "tasks/sparse/sparse_symmetry.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile {
namespace detail {
namespace {

/// How x is cut: like y if A is square, and otherwise into about as many pieces.
template <Scalar T>
Tiling inputs_of(const SparseBlocks<T>& a) {
  if (a.rows == a.cols) return a.tiling;
  constexpr Index longest = Index{1} << 26U;  // so that a piece fits one message
  const Axis cuts(a.cols, std::min(longest, ceil_div(a.cols, a.tiling.rows.count())));
  const auto owner = [ranks = a.context->ranks(), count = cuts.count()](Index i, Index /*j*/) {
    return static_cast<int>(i * ranks / count);
  };
  return {cuts, Axis(), owner};
}

}  // namespace

template <class T>
class PackedProduct {
 public:
  explicit PackedProduct(const SparseBlocks<T>& a) : x_(a.context, inputs_of(a)), y_(a.context, a.tiling) {
    a.context->memory().require(2 * static_cast<double>(a.own.entries()) * (sizeof(int) + sizeof(T)),
                                "a product with this sparse matrix");
    if (a.rows != a.cols) {
      a_ = std::make_unique<SparseOperator<T>>(a, inputs_of(a), 1);
    } else if (is_exactly_hermitian(a)) {
      a_ = std::make_unique<SparseOperator<T>>(a, true);
    } else {
      a_ = std::make_unique<SquareOperator<T>>(a);
    }
  }

  void apply(const Matrix<T>& x, Matrix<T>& y) {
    for (Index j = 0; j < x.cols(); ++j) {
      y_.write(y, j, false, [&](Matrix<T>& product) { a_->apply(x_.read(x, j), product); });
    }
  }

 private:
  ColumnBuffer<T> x_;
  ColumnBuffer<T> y_;
  std::unique_ptr<SystemOperator<T>> a_;
};

}  // namespace detail

template <Scalar T>
void multiply(const SparseMatrix<T>& a, const Matrix<T>& x, Matrix<T>& y) {
  if (x.rows() != a.cols() || y.rows() != a.rows() || y.cols() != x.cols()) {
    detail::refuse("cannot multiply {}x{} by {}x{} into {}x{}", a.rows(), a.cols(), x.rows(), x.cols(), y.rows(),
                   y.cols());
  }
  if (&x == &y) detail::refuse("the result of a product cannot be one of its factors");
  if (y.rows() == 0 || y.cols() == 0) return;
  if (a.nonzeros() == 0) return scale<T>(0, y);
  const detail::SparseBlocks<T>& blocks = a.blocks();
  if (!blocks.product) blocks.product = std::make_shared<detail::PackedProduct<T>>(blocks);
  blocks.product->apply(x, y);
}

template <Scalar T>
SparseMatrix<T> transposed(const SparseMatrix<T>& a, Op op) {
  if (op == Op::none) return a;
  const detail::SparseBlocks<T>& blocks = a.blocks();
  const double cols = static_cast<double>(a.cols()) / blocks.context->ranks();
  blocks.context->memory().require(
      detail::SparseAssembly<T>::peak_bytes(cols, static_cast<double>(blocks.own.entries())),
      "the transpose of this sparse matrix");
  detail::SparseRows<T> rows = detail::adjoint_of<T>(blocks);
  for (T& value : rows.own.values) value = op == Op::transpose ? detail::conjugate(value) : value;
  return SparseMatrix<T>(cut_into_blocks(std::move(rows), blocks.tile));
}

template <Scalar T>
Matrix<T> make_vector(const SparseMatrix<T>& a) {
  return detail::make_matrix<T>(a.blocks().context, a.blocks().tiling);
}

#define INSTANTIATE(T)                                                          \
  template void multiply(const SparseMatrix<T>&, const Matrix<T>&, Matrix<T>&); \
  template SparseMatrix<T> transposed(const SparseMatrix<T>&, Op);              \
  template Matrix<T> make_vector(const SparseMatrix<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
