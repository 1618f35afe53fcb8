#pragma once

#include "codelets/krylov/cg_vectors.hpp"
#include "config/message.hpp"
#include "tasks/krylov/system.hpp"
#include "tasks/preconditioners/block_preconditioner.hpp"
#include "tasks/preconditioners/ldu_preconditioner.hpp"
#include "tasks/solve/candidates.hpp"
#include "tasks/vector/entrywise.hpp"

namespace startile::detail {

/// Makes one square matrix ready for one method after another. All calls are collective.
template <Scalar T>
class SetUp {
 public:
  SetUp() = default;
  SetUp(const SetUp&) = delete;
  SetUp& operator=(const SetUp&) = delete;
  virtual ~SetUp() = default;

  virtual Traits traits() = 0;
  /// Neither is `automatic`. Throws SystemError if it does not fit in memory.
  virtual System<T> system(Method method, Preconditioner kind) = 0;

  /// As in SparseInverse.
  virtual Index cost_of_factors() { return 0; }
  /// Whether multigrid finds a level to make.
  virtual bool can_coarsen() { return false; }
  /// xᴴA x / xᴴD x, for a vector of a system with multigrid. The least eigenvalue of D⁻¹A is at most that.
  [[nodiscard]] virtual double rayleigh_quotient(const Matrix<T>& /*x*/) const { return NAN; }
};

/// Whether what makes a matrix unfit for CG does so for this method too.
inline bool is_refused_by(Method method, const std::optional<SolveResult>& refusal) {
  return refusal && (refusal->status == Status::not_finite || method == Method::cg ||
                     (method == Method::minres && refusal->status == Status::not_symmetric));
}

[[noreturn]] inline void refuse_rectangle(Method method, Index rows, Index cols) {
  refuse("{} needs a square matrix, not {}x{}", method == Method::cg ? "CG" : to_string(method), rows, cols);
}

/// Rows of a matrix from `first` on, with the magnitudes of their largest entries.
template <Scalar T>
struct ScaledRows {
  Index first;
  std::span<const T> diagonal;
  std::span<const double> largest;

  /// The diagonal entry, or for a zero something of the row's size.
  [[nodiscard]] T pivot(Index row) const {
    const T entry = diagonal[row - first];
    const auto size = static_cast<Real<T>>(largest[row - first]);
    return std::isnormal(magnitude(entry)) ? entry : T(std::isnormal(size) ? size : 1);
  }
};

/// Collective. Marks the system as general, and gives it the scales of its rows and a diagonal preconditioner.
template <Scalar T>
void set_general_weights(System<T>& system, const std::shared_ptr<Context>& context, Preconditioner kind,
                         const ScaledRows<T>& rows) {
  const double most = context->world().max(rows.largest.empty() ? 0 : std::ranges::max(rows.largest));
  const auto inverse_size = [&](Index row) {
    const double own = rows.largest[row - rows.first];
    return jacobi_weight(
        T(static_cast<Real<T>>(std::min<double>(own > 0 ? own : most, std::numeric_limits<Real<T>>::max()))));
  };
  system.is_general = true;
  set_diagonal(system, vector_of<T>(context, system.vectors, inverse_size), Preconditioner::none);
  // Without a preconditioner, a power of two keeps the squares of A's products in range.
  const bool is_extreme = most > 0 && std::abs(std::ilogb(most)) > std::numeric_limits<Real<T>>::max_exponent / 8;
  if (kind != Preconditioner::jacobi && !(kind == Preconditioner::none && is_extreme)) return;
  system.weights = std::make_shared<const Matrix<T>>(vector_of<T>(context, system.vectors, [&](Index row) {
    return T(1) / (kind == Preconditioner::jacobi ? rows.pivot(row) : T(power_of_two_near<T>(most)));
  }));
}

inline bool is_factored(Preconditioner kind) {
  return kind == Preconditioner::sgs || kind == Preconditioner::ic0 || kind == Preconditioner::ilu0;
}

/// Collective. Adds a preconditioner of that kind, if it is factored. with_block(i, use) returns use(diagonal block i).
template <Scalar T, class WithBlock>
void add_factored_preconditioner(System<T>& system, const std::shared_ptr<Context>& context, Method method,
                                 Preconditioner kind, const ScaledRows<T>& rows, WithBlock with_block) {
  if (!is_factored(kind)) return;
  if (method != Method::cg && method != Method::minres) {
    return add_ldu_preconditioner<T>(system, context, kind, [&](Index i, LduSettings settings) {
      return with_block(i, [&](const auto& block) { return ldu_factor<T>(block, settings); });
    });
  }
  add_block_preconditioner<T>(system, context, kind, [&](Index i) {
    LowerTriangle<T> lower = with_block(i, [](const auto& block) { return lower_triangle<T>(block); });
    for (Index k = 0; method == Method::minres && k < std::ssize(lower.diagonal); ++k)
      lower.diagonal[k] = std::abs(rows.pivot(system.vectors.rows.start(i) + k));
    return lower;
  });
}

}  // namespace startile::detail
