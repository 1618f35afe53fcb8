#pragma once

#include "learning/training/replicas.hpp"

namespace startile::learning {

/// One Kronecker factor of a layer: a running average of v vᵀ, over the layer's inputs or over its derivatives. The
/// replicas make the sums, and the layer's owner keeps the average. All calls are collective, and only submit tasks.
template <class T>
class CurvatureFactor {
 public:
  CurvatureFactor(const Runtime& runtime, Replicas<T>& replicas, int owner, Index order, Index tile)
      : order_(static_cast<int>(order)),
        fresh_(Matrix<T>::on_rank(runtime, owner, packed_size(order), 1)),
        average_(Matrix<T>::on_rank(runtime, owner, packed_size(order), 1)),
        mean_diagonal_(Matrix<double>::on_rank(runtime, owner, 1, 1)),
        damped_(Matrix<T>::on_rank(runtime, owner, order, order, tile)) {
    constexpr Index panel_width = 128;
    for (int r = 0; r < replicas.count(); ++r) {
      sums_.emplace_back(runtime, replicas[r].rank, packed_size(order), 1);
      panels_.emplace_back(runtime, replicas[r].rank, order, std::min(order, panel_width));
    }
  }

  void observe(const ChunkPlace& place, int count, const Matrix<T>& vectors) {
    submit<KroneckerFactor, T>(count, vectors, panels_[place.replica].term(place), sums_[place.replica].term(place));
  }

  /// average = kept · average + (1 - kept) · weight · Σ v vᵀ, over what was observed since the last call.
  void update(double kept, double weight) {
    std::vector<const Matrix<T>*> sums;
    for (ChunkSum<T>& sum : sums_) {
      sum.add_up();
      sums.push_back(&sum.total());
    }
    reduce_scatter(static_cast<T>(weight), sums, fresh_);
    scale(static_cast<T>(kept), average_);
    axpy(static_cast<T>(1 - kept), fresh_, average_);
  }

  /// Sets the lower triangles of both factors' `damped` to their averages, plus their shares of the damping.
  friend void damp(CurvatureFactor& a, CurvatureFactor& b, double damping) {
    for (CurvatureFactor* factor : {&a, &b})
      submit<MeanDiagonal, T>(factor->order_, factor->average_, factor->mean_diagonal_);
    a.unpack(b, damping);
    b.unpack(a, damping);
  }

  Matrix<T>& average() { return average_; }
  /// To be overwritten by its Cholesky factor.
  Matrix<T>& damped() { return damped_; }

 private:
  void unpack(const CurvatureFactor& other, double damping) {
    for (Index j = 0; j < damped_.tile_cols(); ++j) {
      for (Index i = j; i < damped_.tile_rows(); ++i) {
        const TileRef<T> tile = damped_.tile(i, j);
        codelet<Damp, T>().submit({order_, static_cast<int>(tile.top), static_cast<int>(tile.left), damping},
                                  mean_diagonal_.tile(0), other.mean_diagonal_.tile(0), average_.tile(0), tile);
      }
    }
  }

  int order_;
  std::vector<ChunkSum<T>> sums_;
  std::vector<ChunkSum<T>> panels_;  // room for each chunk's products, which is never added up
  Matrix<T> fresh_;
  Matrix<T> average_;
  Matrix<double> mean_diagonal_;
  Matrix<T> damped_;
};

}  // namespace startile::learning
