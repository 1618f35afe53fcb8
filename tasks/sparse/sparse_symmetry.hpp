#pragma once

#include <optional>

#include "data/sparse/sparse_blocks.hpp"
#include "startile/tasks/cg.hpp"

namespace startile::detail {

/// The rows of diffusion and elasticity sum to zero, except at a boundary.
struct RowSums {
  /// The part of the rows that sum to less than 1/256 of their diagonal entry.
  double balanced = 0;
  /// The mean of a row's sum over its diagonal entry. A row with no other entry counts as 0.
  double mean = 0;
};

struct SparseVerdict {
  /// Set unless A is finite, Hermitian to rounding, and positive on its diagonal but for zero rows.
  std::optional<SolveResult> refusal{};
  bool exactly_hermitian = false;
  /// As in System.
  std::vector<int> zero_rows{};
  /// A fingerprint of where the entries are.
  std::uint64_t pattern = 0;
  RowSums row_sums{};
  /// In every row that is not zero.
  bool has_positive_diagonal = false;

  [[nodiscard]] bool is_hermitian() const { return !refusal || refusal->status == Status::not_positive_definite; }
};

/// Collective. Looks for what makes a square sparse matrix unfit for CG, and gives this rank's part of its diagonal.
/// Unless it `explains`, a refusal for asymmetry may have no message.
template <Scalar T>
SparseVerdict examine(const SparseBlocks<T>& a, Buffer<T>& diagonal, bool explains);

/// Collective. The least and the largest entry that is positive; 1 and 1 if there is none.
template <Scalar T>
std::pair<double, double> diagonal_range(const Communicator& world, const Buffer<T>& diagonal);

/// Collective. Whether A is square, finite and Hermitian to the bit.
template <Scalar T>
bool is_exactly_hermitian(const SparseBlocks<T>& a);

}  // namespace startile::detail
