#pragma once

#include "startile/config/error.hpp"
#include "startile/tasks/gemm.hpp"
#include "startile/tasks/vectors.hpp"

namespace startile {

/// A caller's row-major array, in place. It is the column-major array of the transpose, so products read and write it
/// without a copy. For anything else, copy() it into a Matrix and back.
template <Scalar T>
class RowMajor {
 public:
  /// Collective. Rows begin `row_stride` entries apart. On several ranks, `local` and `layout` are those of
  /// Matrix::wrap for the transpose. The array must outlive this object; touch it only after sync() or the destructor.
  RowMajor(const Runtime& runtime, Index rows, Index cols, T* local, Index row_stride, const Layout& layout = {})
      : transposed_(Matrix<T>::wrap(runtime, cols, rows, local, row_stride, layout)) {}

  operator View<T>() const { return transpose(transposed_); }  // NOLINT(*-explicit-*)
  [[nodiscard]] const Matrix<T>& transposed() const { return transposed_; }
  [[nodiscard]] Matrix<T>& transposed() { return transposed_; }
  void sync() { transposed_.sync(); }

 private:
  Matrix<T> transposed_;
};

template <Scalar T>
View<T> transpose(const RowMajor<T>& matrix) {
  return matrix.transposed();
}

namespace detail {
/// Throws InputError for an adjoint of complex entries, since no view conjugates without transposing.
template <Scalar T>
View<T> turned(View<T> view) {
  if (view.op() == Op::adjoint && !std::is_floating_point_v<T>) {
    throw InputError("a row-major result cannot take a complex adjoint; copy that into a Matrix first");
  }
  return {view.matrix(), view.op() == Op::none ? Op::transpose : Op::none};
}
}  // namespace detail

/// As for a Matrix, but a complex factor cannot be an adjoint.
template <Scalar T>
void gemm(std::type_identity_t<T> alpha, std::type_identity_t<View<T>> a, std::type_identity_t<View<T>> b,
          std::type_identity_t<T> beta, RowMajor<T>& c, GemmAlgorithm algorithm = GemmAlgorithm::automatic) {
  gemm(alpha, detail::turned(b), detail::turned(a), beta, c.transposed(), algorithm);
}

template <Scalar T>
void copy(std::type_identity_t<View<T>> x, RowMajor<T>& y) {
  copy(detail::turned(x), y.transposed());
}

}  // namespace startile
