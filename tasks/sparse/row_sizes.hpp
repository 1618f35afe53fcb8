// What the methods for general matrices need to know of the rows. All calls are collective.
#pragma once

#include "data/sparse/sparse_blocks.hpp"

namespace startile::detail {

struct RowSizes {
  /// For each of this rank's rows, the magnitude of its largest entry.
  Buffer<double> largest{};
  /// The part of all rows whose diagonal entry is about as large as the others together.
  double dominant = 0;
  bool has_zero_diagonal = false;
};

template <Scalar T>
RowSizes row_sizes(const SparseBlocks<T>& a, const Buffer<T>& diagonal);

/// A positive stand-in for the diagonal of a Hermitian A, or zero. Where that is not positive, as in the constraints of
/// a saddle point, it is the modulus of the diagonal of the Schur complement.
template <Scalar T>
Buffer<T> definite_diagonal(const SparseBlocks<T>& a, const Buffer<T>& diagonal);

/// In a sample of rows: Σ |aᵢⱼ − conj(aⱼᵢ)| over Σ |aᵢⱼ| + |aⱼᵢ| off the diagonal, on average. It is from 0 to 1.
template <Scalar T>
double sampled_asymmetry(const SparseBlocks<T>& a);

}  // namespace startile::detail
