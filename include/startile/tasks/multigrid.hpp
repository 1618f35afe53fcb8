#pragma once

#include <memory>
#include <span>
#include <vector>

#include "startile/data/sparse_matrix.hpp"
#include "startile/tasks/operator.hpp"

namespace startile {

/// What algebraic multigrid should know of a problem besides its matrix. A scalar problem, such as diffusion, needs
/// none of it. The matrices are copied, and may be cut and spread in any way.
template <Scalar T>
struct MultigridOptions {
  /// How many consecutive unknowns belong to one node of the mesh, at most 32. With 0, the coordinates tell, or else
  /// the pattern of A does.
  int block_size = 0;
  /// A row for each node, with 1 to 3 columns. They give the rigid-body modes of an elastic body.
  const Matrix<double>* coordinates = nullptr;
  /// In place of coordinates: up to 32 columns that A maps to almost zero, apart from its boundary conditions.
  const Matrix<T>* near_null_space = nullptr;
  /// Keeps what makes update() quicker than a first set-up. That includes A, and about doubles the memory.
  bool will_update = true;
};

struct MultigridLevel {
  Index rows = 0;
  Index nonzeros = 0;
  /// Of rows. Each is one worker's task, so this many ranks at most take part in the level.
  Index blocks = 0;
};

/// The nonzeros of all levels over those of the finest.
double operator_complexity(std::span<const MultigridLevel> levels);

/// One V-cycle of smoothed aggregation: an approximate inverse of a symmetric or Hermitian positive semidefinite A,
/// or of one that is mildly unsymmetric. All calls are collective.
template <Scalar T>
class Multigrid final : public Operator<T> {
 public:
  /// Throws InputError unless A is finite with a positive diagonal, and the options fit it.
  explicit Multigrid(const SparseMatrix<T>& a, const MultigridOptions<T>& options = {});
  ~Multigrid() override;

  /// Takes new values for A. If the pattern is the same, it keeps the aggregates and the prolongators.
  /// Throws InputError for another shape.
  void update(const SparseMatrix<T>& a);

  /// The finest comes first.
  [[nodiscard]] std::vector<MultigridLevel> levels() const;

  /// For any number of columns, cut and spread in any way. It waits for r.
  void apply(const Matrix<T>& r, Matrix<T>& z) override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace startile
