#include "config/message.hpp"
#include "startile/tasks/vectors.hpp"
#include "tasks/vector/retile.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile {
namespace detail {
namespace {

template <Scalar T>
void check_same_shape(std::string_view operation, const auto& x, const Matrix<T>& y) {
  if (x.rows() == y.rows() && x.cols() == y.cols()) return;
  refuse("{} needs two matrices of one shape, not {}x{} and {}x{}", operation, x.rows(), x.cols(), y.rows(), y.cols());
}

}  // namespace
}  // namespace detail

template <Scalar T>
void copy(const Matrix<T>& x, Matrix<T>& y) {
  detail::check_same_shape("copy", x, y);
  if (&x == &y || x.rows() == 0 || x.cols() == 0) return;
  x.cols() == 1 ? detail::copy_column(x, 0, y, 0) : detail::retile(x.tiles(), y.tiles());
}

template <Scalar T>
void copy(std::type_identity_t<View<T>> x, Matrix<T>& y) {
  if (x.op() == Op::none) return copy(x.matrix(), y);
  detail::check_same_shape("copy", x, y);
  if (&x.matrix() == &y) detail::refuse("a matrix cannot be transposed into itself");
  if (y.rows() > 0 && y.cols() > 0) detail::retile(x.matrix().tiles(), y.tiles(), {x.op()});
}

template <Scalar T>
void axpy(std::type_identity_t<T> alpha, const Matrix<T>& x, Matrix<T>& y) {
  detail::check_same_shape("axpy", x, y);
  if (x.rows() == 0 || x.cols() == 0) return;
  const detail::Tiling& tiling = y.tiles().tiling();
  if (&x != &y && x.tiles().rows() == tiling.rows && x.tiles().cols() == tiling.cols) {
    return detail::combine<T>(alpha, x, 1, y);
  }
  Matrix<T> term = detail::make_matrix<T>(y.tiles().shared_context(), tiling);
  copy(x, term);
  detail::combine<T>(alpha, term, 1, y);
}

template <Scalar T>
void scale(std::type_identity_t<T> beta, Matrix<T>& y) {
  y.tiles().drop_copies();
  y.tiles().for_each_local([&](Index i, Index j) { detail::combine<T>(0, {}, beta, y.tiles()(i, j)); });
}

template <Scalar T>
T dot(const Matrix<T>& x, const Matrix<T>& y) {
  detail::check_same_shape("dot", x, y);
  const detail::Tiling columns = x.tiles().tiling().column();
  detail::ColumnBuffer<T> left(x.tiles().shared_context(), columns);
  detail::ColumnBuffer<T> right(x.tiles().shared_context(), columns);
  long double real = 0;
  long double imaginary = 0;
  for (Index j = 0; x.rows() > 0 && j < x.cols(); ++j) {
    const Matrix<T>& u = left.read(x, j);
    detail::Reduction sums(u.tiles());
    detail::dot(u, right.read(y, j), sums);
    const detail::Totals totals = sums.await_sum().front();
    real += totals[0];
    imaginary += totals[2];
  }
  return detail::from_parts<T>(static_cast<double>(real), static_cast<double>(imaginary));
}

template <Scalar T>
auto norm(const Matrix<T>& x) -> decltype(std::abs(T{})) {
  detail::ColumnBuffer<T> column(x.tiles().shared_context(), x.tiles().tiling().column());
  long double length = 0;
  for (Index j = 0; x.rows() > 0 && j < x.cols(); ++j)
    length = std::hypot(length, detail::wide_norm(column.read(x, j)));
  return static_cast<detail::Real<T>>(length);
}

#define INSTANTIATE(T)                                    \
  template void copy(const Matrix<T>&, Matrix<T>&);       \
  template void copy<T>(View<T>, Matrix<T>&);             \
  template void axpy<T>(T, const Matrix<T>&, Matrix<T>&); \
  template void scale<T>(T, Matrix<T>&);                  \
  template T dot(const Matrix<T>&, const Matrix<T>&);     \
  template detail::Real<T> norm(const Matrix<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
