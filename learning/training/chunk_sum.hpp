#pragma once

#include <utility>

#include "startile/tasks/collectives.hpp"

namespace startile::learning {

/// Where a chunk stands in a step.
struct ChunkPlace {
  int replica;
  Index number;
  /// How many chunks that replica has.
  Index count;
};

/// A sum over the chunks of one replica. Each chunk writes a term of its own, so they run side by side and the order
/// in which they end changes no bit. All calls are collective.
template <class T>
class ChunkSum {
 public:
  ChunkSum(const Runtime& runtime, int rank, Index rows, Index cols)
      : runtime_(&runtime), rank_(rank), total_(Matrix<T>::on_rank(runtime, rank, rows, cols)) {}

  Matrix<T>& term(const ChunkPlace& place) {
    count_ = place.count;
    if (count_ == 1) return total_;
    while (std::ssize(terms_) < count_)
      terms_.push_back(Matrix<T>::on_rank(*runtime_, rank_, total_.rows(), total_.cols()));
    return terms_[place.number];
  }

  /// Submits the sum of the terms that were written since the last call, which may be none.
  void add_up() {
    const Index count = std::exchange(count_, 0);
    if (count == 1) return;
    std::vector<const Matrix<T>*> written(count);
    for (Index k = 0; k < count; ++k) written[k] = &terms_[k];
    reduce_scatter(1, written, total_);
  }

  Matrix<T>& total() { return total_; }

 private:
  const Runtime* runtime_;
  int rank_;
  Matrix<T> total_;
  std::vector<Matrix<T>> terms_;
  Index count_ = 0;
};

}  // namespace startile::learning
