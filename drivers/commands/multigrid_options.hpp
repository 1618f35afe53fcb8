#pragma once

#include <climits>

#include "drivers/commands/solver.hpp"

namespace startile::detail {

/// What the command line tells multigrid: --coordinates, --near-null-space and --block-size. All calls are collective.
class MultigridOperands {
 public:
  /// Opens the files. Throws InputError if any of those options is given where there will be no multigrid.
  MultigridOperands(const Options& options, SolverJob& solver, Preconditioner preconditioner)
      : block_size_(options.integer("block-size", 1).value_or(0)) {
    const bool is_wanted = preconditioner == Preconditioner::amg || preconditioner == Preconditioner::automatic;
    for (const char* name : {"coordinates", "near-null-space", "block-size"}) {
      if (!options.text(name)) continue;
      if (!is_wanted) refuse("--{} is for multigrid; add --preconditioner auto or amg", name);
      if (!solver.a.is_sparse())
        refuse("--{} is for multigrid, which needs a sparse matrix, and {} is dense", name, solver.a.describe());
    }
    if (const auto name = options.text("coordinates")) coordinates_ = solver.job.open(*name, 3);
    if (const auto name = options.text("near-null-space")) near_null_space_ = solver.job.open(*name, 4);
    if (near_null_space_) near_null_space_->fit_to(solver.a);
    if (coordinates_ && has_imaginary_part(coordinates_->info().type.value_or(ScalarType::f64)))
      refuse("the coordinates {} must be real", coordinates_->describe());
  }

  /// Loads them, and calls use(MultigridOptions).
  template <Scalar T, class Use>
  void with_loaded(Job& job, Use use) const {
    const Layout layout{1 << 15, {job.runtime().ranks(), 1}};
    std::optional<Matrix<double>> coordinates;
    std::optional<Matrix<T>> vectors;
    job.phase("load", [&] {
      if (coordinates_) coordinates = coordinates_->load<double>(layout);
      if (near_null_space_) vectors = near_null_space_->load<T>(layout);
    });
    use(MultigridOptions<T>{.block_size = static_cast<int>(std::min<Index>(block_size_, INT_MAX)),
                            .coordinates = coordinates ? &*coordinates : nullptr,
                            .near_null_space = vectors ? &*vectors : nullptr,
                            .will_update = false});
  }

 private:
  Index block_size_;
  std::optional<Operand> coordinates_;
  std::optional<Operand> near_null_space_;
};

}  // namespace startile::detail
