#pragma once

#include "tasks/dense/dense_symmetry.hpp"
#include "tasks/solve/set_up.hpp"

namespace startile::detail {

/// Its systems refer to A.
template <Scalar T>
class DenseSetUp final : public SetUp<T> {
 public:
  /// Collective. Examines A. Throws InputError unless it is square. A transpose must suit the method and
  /// preconditioner, and not be refused by traits().
  DenseSetUp(View<T> a, SolveOptions options);

  /// Whether these need nothing of A but its products, its diagonal and the sizes of its rows.
  static bool suits_transpose(const SolveOptions& options, Preconditioner kind);

  Traits traits() override;
  System<T> system(Method method, Preconditioner kind) override;

 private:
  const Matrix<T>& a_;
  Op op_;
  SolveOptions options_;
  bool is_exactly_hermitian_ = false;
  /// Why A is unfit for CG, if it is.
  std::optional<SolveResult> refusal_;
  std::vector<int> zero_rows_;
};

/// Collective. Submits Jacobi's weights: 1 / aᵢᵢ, or 0 where aᵢᵢ is not positive. Each lies with its diagonal tile.
template <Scalar T>
Matrix<T> inverse_diagonal_of(Tiles<T>& a);

/// A smaller matrix stays in the cache, or its tasks are too brief to gain from sharing a pass.
inline constexpr Index least_order_for_groups = 2048;

/// Throws InputError for one that a memory cap rules out.
void check_dense_preconditioner(const Context& context, Preconditioner kind);

}  // namespace startile::detail
