// A matrix made ready for least squares. It is scaled by a power of two to a norm near 1, so that AᴴA stays in range.
#pragma once

#include "data/sparse/sparse_blocks.hpp"
#include "tasks/krylov/system.hpp"

namespace startile::detail {

/// Both products with the scaled matrix.
template <Scalar T>
class NormalProducts {
 public:
  NormalProducts() = default;
  NormalProducts(const NormalProducts&) = delete;
  NormalProducts& operator=(const NormalProducts&) = delete;
  virtual ~NormalProducts() = default;

  /// Collective. Submits t = AᴴA x.
  virtual void apply(const Matrix<T>& x, Matrix<T>& t) = 0;
  /// Collective. Submits t = Aᴴu for u = factor b − A x, and leaves the terms of (uᴴu) in `squares`.
  virtual void residual(const Matrix<T>& x, const Matrix<T>& b, Real<T> factor, Matrix<T>& t, Reduction& squares) = 0;
};

template <Scalar T>
struct NormalEquations {
  /// For AᴴA + λ², with the vectors of the unknowns.
  System<T> system{};
  std::shared_ptr<NormalProducts<T>> products{};
  Index rows = 0;
  Index cols = 0;
  /// How b is cut and spread.
  Tiling measurements{};
  Real<T> scale = 1;
  /// λ², scaled.
  Real<T> squared_damping = 0;
  /// What rounding leaves of Aᴴu, over ‖u‖.
  double noise = 0;
  /// The scaled Aᴴ, if it is dense and one tile.
  std::optional<Tile<T>> panel{};
  /// From Scales. If this or the columns are uneven, the system has an inverse diagonal, from the columns' scales.
  long double row_spread = 1;
  /// The columns that are not zero, and the least scale among them, scaled and with the damping.
  Index used_columns = 0;
  long double least_column = 0;
};

inline constexpr auto least_squares_remedy = "add damping";

struct PanelLayout {
  /// A panel has about this many entries.
  Index entries = 0;
  /// Each tile of A is freed once it is copied.
  bool consumes = false;
};

/// Collective. Copies A into panels of whole rows, which the ranks hold in turn. Throws InputError for a bad damping.
template <Scalar T>
NormalEquations<T> normal_equations(const Matrix<T>& a, double damping, const PanelLayout& layout);

/// Collective. Packs A and its adjoint.
template <Scalar T>
NormalEquations<T> normal_equations(const SparseBlocks<T>& a, double damping);

/// As many entries as a whole tile of this matrix would have, or a large one if its rows are wrapped.
inline Index square_tile_entries(const TileStore& a) {
  const Index edge = std::max(a.rows().longest(), a.cols().longest());
  const Index largest = a.tiling().grid.rows > 0 ? edge : a.context().all_keep_to_gpus() ? 8192 : 2048;
  return std::min(edge, largest) * std::min(edge, largest);
}

}  // namespace startile::detail
