// What `automatic` tries, in which order, and why.
#pragma once

#include "tasks/sparse/sparse_symmetry.hpp"

namespace startile::detail {

/// What is known of a square matrix before a solve.
struct Traits {
  enum Storage { sparse, dense, matrix_free };
  Storage storage = matrix_free;
  /// It is unfit for the method that was named, or for any.
  bool is_refused = false;
  Index rows = 0;
  Index nonzeros = 0;
  bool is_complex = false;
  bool is_hermitian = false;
  bool has_positive_diagonal = false;

  // The others are for a sparse one, as far as its methods need them.
  bool has_zero_diagonal = false;
  bool has_even_diagonal = false;
  /// The caller gave the nodes or the near-null space.
  bool has_modes = false;
  RowSums row_sums{};
  /// As in RowSizes, and by sampled_asymmetry.
  double dominant = 0;
  double asymmetry = 0;
  /// What was done to the caller's matrix to get this one.
  std::string reduction{};
};

struct Candidate {
  Method method;
  Preconditioner kind = Preconditioner::none;
  std::string reason{};
  /// CG must show that it helps after so many iterations, and another method must gain a digit within each so many. A
  /// factorisation may cost so many. With 0, there is no limit.
  Index trial = 0;
  /// A factorisation that was too costly comes next, so the trial grows with that cost.
  bool races = false;

  bool operator==(const Candidate& other) const = default;
};

/// Either choice may be `automatic`. The last candidate has no trial.
std::vector<Candidate> candidates_for(const Traits& a, Method method, Preconditioner kind);

inline bool is_dense_factorisation(Method method) {
  return method == Method::cholesky || method == Method::lu || method == Method::qr;
}
inline bool is_factorisation(Method method) { return method == Method::direct || is_dense_factorisation(method); }

}  // namespace startile::detail
