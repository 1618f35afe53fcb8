#pragma once

#include "data/problems/grid_level.hpp"
#include "tasks/krylov/system.hpp"

namespace startile::detail {

/// The TaskClock accounts of the system below.
inline constexpr auto multigrid_account = "multigrid";
inline constexpr auto product_account = "product";

/// Collective. The first level's matrix, preconditioned by a V-cycle: injection between the levels, one symmetric
/// Gauss-Seidel sweep before and after on each, and one on the last. A sweep sees other ranks as they were before it.
///
/// A `plain` cycle does each step as it is defined. The other gets the same from about half the passes over the matrix.
System<double> multigrid_system(const std::shared_ptr<Context>& context, std::span<const GridLevel> levels, bool plain,
                                const std::shared_ptr<TransportQueue>& queue);

}  // namespace startile::detail
