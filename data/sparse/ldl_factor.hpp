// Preconditioners of the form (I + L) D (I + L)ᴴ, where L has the pattern of a diagonal block's lower triangle.
#pragma once

#include "data/block.hpp"
#include "data/sparse/levels.hpp"
#include "data/sparse/packed_rows.hpp"

namespace startile::detail {

template <class T>
class RowBlock;

/// A Hermitian block by the compressed rows of its strict lower triangle, and its diagonal.
template <class T>
struct LowerTriangle {
  Buffer<std::uint32_t> starts{0};
  Buffer<int> columns{};
  Buffer<T> values{};
  Buffer<Real<T>> diagonal{};
};

template <Scalar T>
LowerTriangle<T> lower_triangle(const RowBlock<T>& block);
template <Scalar T>
LowerTriangle<T> lower_triangle(Block<const T> tile);

template <class T>
struct LdlFactor {
  /// L, and the inverse of D.
  PackedRows<T> lower{};
  Buffer<Real<T>> inverses{};
  Levels levels{};
  /// What the factorisation added to the diagonal, as a part of it.
  double shift = 0;
};

/// One symmetric Gauss-Seidel sweep from zero. A's diagonal must be positive.
template <Scalar T>
LdlFactor<T> gauss_seidel_factor(LowerTriangle<T> a);

/// Incomplete Cholesky without fill. While a pivot is not safely positive, it starts again with a larger shift.
template <Scalar T>
LdlFactor<T> incomplete_cholesky(LowerTriangle<T> a);

}  // namespace startile::detail
