#pragma once

#include "tasks/multigrid/amg.hpp"
#include "tasks/solve/set_up.hpp"
#include "tasks/solve/sparse_inverse.hpp"
#include "tasks/sparse/renumbering.hpp"
#include "tasks/sparse/row_sizes.hpp"
#include "tasks/sparse/sliced_operator.hpp"
#include "tasks/sparse/sparse_operator.hpp"
#include "tasks/sparse/sparse_symmetry.hpp"

namespace startile::detail {

/// A product with a square sparse matrix, and for reports how that is stored.
template <Scalar T>
struct PackedMatrix {
  std::shared_ptr<SystemOperator<T>> product{};
  /// It reads one triangle.
  bool is_hermitian = false;
  std::string storage{};
  double bytes = 0;
};

/// Makes sparse matrices ready for a solver, one after another, and keeps what serves again while their pattern stays.
/// All calls are collective.
template <Scalar T>
class SparseSetUp final : public SetUp<T> {
 public:
  /// `will_update` as in MultigridOptions.
  explicit SparseSetUp(SolveOptions options, NodalModes<T> modes = {}, bool will_update = false)
      : options_(std::move(options)), modes_(std::move(modes)), will_update_(will_update) {}

  /// Checks that A suits the options' method, and renumbers it if they say so. It keeps A until release(). Throws
  /// InputError unless A is square.
  void take(const SparseMatrix<T>& a);
  void release();

  /// Why A does not suit that method, if so.
  [[nodiscard]] std::optional<SolveResult> refusal() const {
    return is_refused_by(options_.method, verdict_.refusal) ? verdict_.refusal : std::nullopt;
  }
  /// Whether the matrix before had the same pattern and blocks.
  [[nodiscard]] bool is_same_pattern() const { return is_same_pattern_; }
  [[nodiscard]] const NodalModes<T>& modes() const { return modes_; }
  [[nodiscard]] const std::shared_ptr<const Renumbering>& renumbering() const { return renumbering_; }
  /// In the solver's numbers.
  [[nodiscard]] const SparseBlocks<T>& matrix() const { return a_->blocks(); }

  Traits traits() override;
  System<T> system(Method method, Preconditioner kind) override;
  Index cost_of_factors() override { return inverse()->cost(); }
  bool can_coarsen() override;
  [[nodiscard]] double rayleigh_quotient(const Matrix<T>& x) const override;

  /// For a matrix that was not refused.
  const std::shared_ptr<Amg<T>>& multigrid();
  /// Of the last system; empty unless that has multigrid.
  [[nodiscard]] std::vector<MultigridLevel> levels() const {
    return amg_ ? amg_->levels() : std::vector<MultigridLevel>();
  }

  /// Hears how many iterations each solve takes, so that prolongators are not kept once they have aged.
  void note_iterations(Index iterations);

 private:
  void choose_ordering(const SparseBlocks<T>& a);
  /// Puts the reduced matrix in A's place, if that is Hermitian or definite where A is not.
  void reduce();
  [[nodiscard]] std::pair<double, double> diagonal_range() const {
    return detail::diagonal_range(matrix().context->world(), diagonal_);
  }
  const RowSizes& sizes();
  const std::shared_ptr<SparseInverse<T>>& inverse();
  /// Throws SystemError unless a solve fits in memory.
  void require_memory(Method method, Preconditioner kind) const;
  template <Scalar U>
  [[nodiscard]] std::shared_ptr<Amg<U>> new_multigrid(const SparseMatrix<U>& a, const Buffer<U>& diagonal,
                                                      bool will_update) const;
  [[nodiscard]] std::shared_ptr<SingleSystem<T>> single_system(Method method, Preconditioner kind) const;

  SolveOptions options_;
  NodalModes<T> modes_;
  bool will_update_;

  std::optional<SparseMatrix<T>> a_;
  Buffer<T> diagonal_;
  std::optional<RowSizes> sizes_;
  PackedMatrix<T> product_;
  /// If A was reduced: the caller's matrix in the solver's numbers, and what a System needs to get back to it.
  struct Original {
    SparseMatrix<T> a;
    Real<T> sign;
    std::shared_ptr<const Matrix<T>> boundary;
    Index boundary_rows;
    std::shared_ptr<SystemOperator<T>> product{};
  };
  std::optional<Original> original_;
  SparseVerdict verdict_;
  std::optional<Axis> cuts_;
  bool is_same_pattern_ = false;
  int block_size_ = 1;
  std::shared_ptr<const Renumbering> renumbering_;

  std::shared_ptr<SparseInverse<T>> inverse_;
  bool inverse_is_current_ = false;

  std::shared_ptr<Amg<T>> amg_;
  bool amg_is_current_ = false;
  /// Of the first solve since its prolongators were made, and of the last.
  Index first_iterations_ = 0;
  Index last_iterations_ = 0;
  double first_balanced_ = 0;
};

}  // namespace startile::detail
