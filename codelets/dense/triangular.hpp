// Operations on one triangle of a tile. They neither read nor write the other.
#pragma once

#include "codelets/registry/codelet.hpp"
#include "startile/config/triangle.hpp"

namespace startile::detail {

struct TrsmArguments {
  Side side;
  Triangle triangle;
  Op op;
  Diagonal diagonal = Diagonal::stored;

  /// Whether the substitution starts with the first unknown.
  [[nodiscard]] bool is_forward() const {
    return ((triangle == Triangle::lower) == (op == Op::none)) == (side == Side::left);
  }
};

/// b = op(a)⁻¹ b, or b op(a)⁻¹. Of `a`, only the leading square that fits b counts.
template <class T>
using Trsm = void(const TrsmArguments&, In<T> a, InOut<T> b);
STARTILE_CODELET(trsm, Trsm)

struct HerkArguments {
  Triangle triangle;
  /// None or the mirror.
  Op op;
  /// Real, unless the mirror is the transpose.
  std::complex<double> alpha = -1;
  std::complex<double> beta = 1;
  /// What makes the other triangle of c: the adjoint, or the transpose for a complex symmetric one.
  Op mirror = Op::adjoint;
};

/// c = alpha op(a) mirror(op(a)) + beta c.
template <class T>
using Herk = void(const HerkArguments&, In<T> a, InOut<T> c);
STARTILE_CODELET(herk, Herk)

STARTILE_HOST_DEVICE inline bool is_within(Triangle triangle, Index i, Index j) {
  return triangle == Triangle::lower ? i >= j : i <= j;
}

}  // namespace startile::detail
