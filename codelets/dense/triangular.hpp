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
  /// None or the adjoint.
  Op op;
  double alpha = -1;
  double beta = 1;
};

/// c = alpha op(a) op(a)ᴴ + beta c.
template <class T>
using Herk = void(const HerkArguments&, In<T> a, InOut<T> c);
STARTILE_CODELET(herk, Herk)

STARTILE_HOST_DEVICE inline bool is_within(Triangle triangle, Index i, Index j) {
  return triangle == Triangle::lower ? i >= j : i <= j;
}

}  // namespace startile::detail
