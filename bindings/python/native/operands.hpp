// NumPy's and SciPy's arrays as Startile's matrices. The package converts them to one type and a layout that suits,
// and keeps them alive; on several ranks, each has its own rows.
#pragma once

#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>

#include <algorithm>
#include <variant>

#include "interpreter.hpp"

namespace startile::python {

/// Calls use(T{}) for the type with this code of NumPy's.
template <class Use>
void visit_type(char code, const Use& use) {
  if (code == 'f') return use(float{});
  if (code == 'd') return use(double{});
  if (code == 'F') return use(std::complex<float>{});
  if (code == 'D') return use(std::complex<double>{});
  throw InputError("Startile has no such type");
}

template <class T>
std::span<const T> vector_from(nb::handle object) {
  const auto array = nb::cast<nb::ndarray<const T, nb::ndim<1>, nb::c_contig>>(object, false);
  return {array.data(), array.size()};
}

/// Column-major, or the transpose of that.
template <Scalar T>
struct Dense {
  explicit Dense(nb::handle object) {
    const auto array = nb::cast<nb::ndarray<const T, nb::ndim<2>>>(object, false);
    data = const_cast<T*>(array.data());
    rows = static_cast<Index>(array.shape(0));
    cols = static_cast<Index>(array.shape(1));
    const bool is_empty = rows == 0 || cols == 0;
    is_transposed = !is_empty && rows > 1 && array.stride(0) != 1;
    stride = is_transposed ? array.stride(0) : is_empty || cols == 1 ? std::max<Index>(rows, 1) : array.stride(1);
    if (is_transposed && cols > 1 && array.stride(1) != 1) throw InputError("an array has no contiguous axis");
  }

  /// Collective. Over all ranks.
  [[nodiscard]] Index all_rows() const { return runtime().ranks() == 1 ? rows : wrap({}).rows(); }

  /// Collective. A column-major array in place: in the layout, or else with each rank's rows as one tile.
  [[nodiscard]] Matrix<T> wrap(const Layout& layout) const {
    if (is_transposed || (stride != rows && rows > 0 && runtime().ranks() > 1))
      throw InputError("an array is not column-major");
    return runtime().ranks() > 1 || (cols == 1 && rows <= layout.tile && rows > 0)
               ? Matrix<T>::wrap_rows(runtime(), data, rows, cols)
               : Matrix<T>::wrap(runtime(), rows, cols, data, stride, layout);
  }

  T* data;
  Index rows;
  Index cols;
  Index stride;
  bool is_transposed;
};

/// An array in square tiles: in place on one rank, and a block-cyclic copy on several.
template <Scalar T>
class Tiled {
 public:
  /// Collective.
  Tiled(const Dense<T>& array, const Layout& layout)
      : stored_(place(array, layout)), op_(array.is_transposed ? Op::transpose : Op::none) {}

  operator View<T>() const { return {stored_, op_}; }  // NOLINT(*-explicit-*)
  [[nodiscard]] Matrix<T>& stored() { return stored_; }

  /// Collective. Itself, or a copy if it is a transpose.
  const Matrix<T>& plain(const Layout& layout) {
    if (op_ == Op::none) return stored_;
    Matrix<T> turned(runtime(), stored_.cols(), stored_.rows(), layout);
    copy<T>(*this, turned);
    op_ = Op::none;
    return stored_ = std::move(turned);
  }

 private:
  static Matrix<T> place(const Dense<T>& a, const Layout& layout) {
    if (a.is_transposed) return Matrix<T>::wrap(runtime(), a.cols, a.rows, a.data, a.stride, layout);
    if (runtime().ranks() == 1) return Matrix<T>::wrap(runtime(), a.rows, a.cols, a.data, a.stride, layout);
    const Matrix<T> own_rows = a.wrap(layout);
    Matrix<T> spread(runtime(), own_rows.rows(), a.cols, layout);
    copy(own_rows, spread);
    return spread;
  }

  Matrix<T> stored_;
  Op op_;
};

/// From a tuple of SciPy's indptr, indices and data, and the number of columns.
template <Scalar T>
class Compressed {
 public:
  explicit Compressed(nb::handle parts) : values_(vector_from<T>(parts[2])), cols_(nb::cast<Index>(parts[3])) {
    if (nb::cast<int>(parts[1].attr("itemsize")) == sizeof(int)) {
      indices_ = Indices<int>{vector_from<int>(parts[0]), vector_from<int>(parts[1])};
    } else {
      indices_ = Indices<Index>{vector_from<Index>(parts[0]), vector_from<Index>(parts[1])};
    }
  }

  /// Collective.
  [[nodiscard]] SparseMatrix<T> copy(Index tile = 0) const {
    return std::visit([&](auto own) { return SparseMatrix<T>(runtime(), cols_, own.first, own.second, values_, tile); },
                      indices_);
  }

 private:
  template <class Integer>
  using Indices = std::pair<std::span<const Integer>, std::span<const Integer>>;

  std::variant<Indices<int>, Indices<Index>> indices_;
  std::span<const T> values_;
  Index cols_;
};

/// The handle is a function from a bytearray with x to an array with y.
template <Scalar T>
using Operand = std::variant<nb::handle, Dense<T>, Compressed<T>>;

template <Scalar T>
Operand<T> operand_from(nb::handle object) {
  if (nb::isinstance<nb::tuple>(object)) return Compressed<T>(object);
  if (nb::isinstance<nb::callable>(object)) return object;
  return Dense<T>(object);
}

}  // namespace startile::python
