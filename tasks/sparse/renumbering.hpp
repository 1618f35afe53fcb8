#pragma once

#include "data/dense/tiles.hpp"
#include "data/sparse/ordering.hpp"
#include "data/sparse/sparse_blocks.hpp"

namespace startile::detail {

/// Takes a matrix and its vectors from the user's numbers to those that a solver works in, and back.
/// All calls are collective, and wait for the vectors that they are given.
class Renumbering {
 public:
  /// For a matrix whose rows are cut and spread like `vectors`.
  Renumbering(std::shared_ptr<Context> context, const Tiling& vectors, Permutation permutation);

  /// For a matrix that is cut and spread in that way. Its new blocks are chosen as the old ones were.
  template <Scalar T>
  [[nodiscard]] SparseBlocks<T> inward(const SparseBlocks<T>& a) const {
    return cut_into_blocks(renumbered<T>(a, permutation_), a.tile, a.shares);
  }

  /// to(:, to_col) = from(:, from_col), in the solver's numbers. The two may be cut and spread in any way.
  template <Scalar T>
  void inward(const Matrix<T>& from, Index from_col, Matrix<T>& to, Index to_col) const {
    gather(from, from_col, to, to_col, permutation_.old_of_new, inward_);
  }
  /// The same in the user's numbers.
  template <Scalar T>
  void outward(const Matrix<T>& from, Index from_col, Matrix<T>& to, Index to_col) const {
    gather(from, from_col, to, to_col, permutation_.new_of_old, outward_);
  }

  /// For checkpoints.
  [[nodiscard]] std::uint64_t fingerprint() const;

 private:
  template <Scalar T>
  void gather(const Matrix<T>& from, Index from_col, Matrix<T>& to, Index to_col, const Buffer<Index>& sources,
              const Ghosts& places) const;

  std::shared_ptr<Context> context_;
  Tiling vectors_;
  Permutation permutation_;
  Tops tops_;
  Ghosts inward_;
  Ghosts outward_;
};

}  // namespace startile::detail
