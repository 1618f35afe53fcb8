// The matrix of a multigrid level during set-up, which is always in double precision.
#pragma once

#include "data/sparse/node_matrix.hpp"

namespace startile::detail {

/// Expands MACRO(W) for the types of set-up.
#define STARTILE_FOR_EACH_WIDENED(MACRO) MACRO(double) MACRO(std::complex<double>)

template <class W>
struct LevelMatrix {
  NodeMatrix<W> a;
  /// For each of this rank's unknowns. It is 0 for one whose row is zero, or nothing but rounding.
  Buffer<double> diagonal{};
  /// For each, what its diagonal entry would be if no terms had cancelled on the way from the finest level; empty on
  /// that level. The ratio of the two is the eigenvalue that the unknown stands for.
  Buffer<double> mass{};
  /// A smaller eigenvalue than this counts as zero.
  double least_eigenvalue = 0;
  int depth = 0;

  [[nodiscard]] bool is_finest() const { return depth == 0; }
  [[nodiscard]] const Buffer<double>& masses() const { return is_finest() ? diagonal : mass; }
};

/// Collective. The finest level, in nodes of `block_size` unknowns that are spread as `nodes` says. It may refer to A.
template <Scalar T>
LevelMatrix<Widened<T>> finest_level(const SparseRows<T>& a, const Buffer<T>& diagonal, const Tops& nodes,
                                     int block_size);

/// What a level's rows need of their columns.
struct LevelScales {
  /// The places of A's columns.
  Ghosts places;
  /// 1 / √aᵢᵢ for each unknown that has a place, or 0 where that is zero.
  Buffer<double> inverse_roots{};
  /// For this rank's unknowns, wᵢ = 1 / Σⱼ |aᵢⱼ| √(aᵢᵢ / aⱼⱼ). These are the weights of the ℓ1 smoother, taken where
  /// the diagonal is 1, so that units do not matter. No eigenvalue of W A exceeds 1, so none needs to be estimated.
  Buffer<double> weights{};
};

/// Collective.
template <class W>
LevelScales scales_of(const WorkerPool& pool, const LevelMatrix<W>& level);

/// |x|, without the care that std::abs takes over the range of a complex one's parts when both are ordinary.
template <class W>
double modulus(W x) {
  if constexpr (is_complex<W>) {
    const double square = real_product(x, x);
    return std::isnormal(square) ? std::sqrt(square) : std::abs(x);
  } else {
    return std::abs(x);
  }
}

}  // namespace startile::detail
