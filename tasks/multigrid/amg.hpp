#pragma once

#include "data/sparse/sparse_blocks.hpp"
#include "tasks/multigrid/nodal_modes.hpp"
#include "tasks/vector/system_operator.hpp"

namespace startile::detail {

struct AmgSettings {
  /// Keeps what update() needs.
  bool will_update = false;
  bool may_use_single = true;
  bool is_hermitian = true;
};

/// One V-cycle of smoothed aggregation. The vectors that it takes must be cut and spread like A's rows, and it has the
/// range for those whose norm is near 1. All calls are collective.
template <Scalar T>
class Amg : public SystemOperator<T> {
 public:
  /// For a finite matrix with a positive diagonal.
  static std::shared_ptr<Amg> make(const SparseMatrix<T>& a, const Buffer<T>& diagonal, const NodalModes<T>& modes,
                                   AmgSettings settings);

  /// Takes new values in the same pattern and blocks, and keeps the prolongators. If no entry has changed by more
  /// than twice the factor of another, it keeps all levels as they are. Returns false if it needs a first set-up.
  virtual bool update(const SparseMatrix<T>& a, const Buffer<T>& diagonal) = 0;

  [[nodiscard]] virtual const std::vector<MultigridLevel>& levels() const = 0;
  /// What rounding leaves uncertain of an eigenvalue of the cycle times A.
  [[nodiscard]] virtual double rounding() const = 0;
  /// What a cycle reads and writes, over all ranks.
  [[nodiscard]] virtual double bytes_per_cycle() const = 0;
};

}  // namespace startile::detail
