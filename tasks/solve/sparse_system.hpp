#pragma once

#include "tasks/krylov/system.hpp"
#include "tasks/multigrid/amg.hpp"
#include "tasks/sparse/renumbering.hpp"
#include "tasks/sparse/sparse_operator.hpp"
#include "tasks/sparse/sparse_symmetry.hpp"

namespace startile::detail {

/// Makes sparse matrices ready for CG, one after another, and keeps what serves again while their pattern stays.
/// All calls are collective.
template <Scalar T>
class SparseSetUp {
 public:
  /// `will_update` as in MultigridOptions.
  explicit SparseSetUp(SolveOptions options, NodalModes<T> modes = {}, bool will_update = false)
      : options_(std::move(options)), modes_(std::move(modes)), will_update_(will_update) {}

  /// Checks that A is finite, Hermitian and positive on its diagonal, and renumbers it if the options say so. It keeps
  /// A until release(). Throws InputError unless A is square.
  void take(const SparseMatrix<T>& a);
  void release();

  [[nodiscard]] const SparseVerdict& verdict() const { return verdict_; }
  /// Whether the matrix before had the same pattern and blocks.
  [[nodiscard]] bool is_same_pattern() const { return is_same_pattern_; }
  [[nodiscard]] const NodalModes<T>& modes() const { return modes_; }
  [[nodiscard]] const std::shared_ptr<const Renumbering>& renumbering() const { return renumbering_; }
  /// In the solver's numbers.
  [[nodiscard]] const SparseBlocks<T>& matrix() const { return a_->blocks(); }

  [[nodiscard]] std::pair<double, double> diagonal_range() const {
    return detail::diagonal_range(matrix().context->world(), diagonal_);
  }

  /// Throws SystemError unless a solve fits in memory. `kind` is not `automatic`.
  void require_memory(Preconditioner kind) const;
  /// The same, and sets it up.
  System<T> system(Preconditioner kind);
  /// For a matrix that was not refused.
  const std::shared_ptr<Amg<T>>& multigrid();
  /// Of the last system; empty unless that has multigrid.
  [[nodiscard]] std::vector<MultigridLevel> levels() const {
    return amg_ ? amg_->levels() : std::vector<MultigridLevel>();
  }

  /// xᴴA x / xᴴD x, for a vector of the last system. The least eigenvalue of D⁻¹A is at most that.
  [[nodiscard]] double rayleigh_quotient(const Matrix<T>& x) const;

  /// Hears how many iterations each solve takes, so that prolongators are not kept once they have aged.
  void note_iterations(Index iterations);

 private:
  void choose_ordering(const SparseBlocks<T>& a);
  template <Scalar U>
  [[nodiscard]] std::shared_ptr<Amg<U>> new_multigrid(const SparseMatrix<U>& a, const Buffer<U>& diagonal,
                                                      bool will_update) const;
  [[nodiscard]] std::shared_ptr<NarrowSystem<T>> narrow_system(Preconditioner kind) const;

  SolveOptions options_;
  NodalModes<T> modes_;
  bool will_update_;

  std::optional<SparseMatrix<T>> a_;
  Buffer<T> diagonal_;
  std::shared_ptr<SparseOperator<T>> product_;
  SparseVerdict verdict_;
  std::optional<Axis> cuts_;
  bool is_same_pattern_ = false;
  int block_size_ = 1;
  std::shared_ptr<const Renumbering> renumbering_;

  std::shared_ptr<Amg<T>> amg_;
  bool amg_is_current_ = false;
  /// Of the first solve since its prolongators were made, and of the last.
  Index first_iterations_ = 0;
  Index last_iterations_ = 0;
  double first_balanced_ = 0;
};

}  // namespace startile::detail
