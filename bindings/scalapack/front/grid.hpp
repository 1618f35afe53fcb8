#pragma once

#include <mpi.h>

#include <optional>
#include <startile/config/scalar.hpp>

namespace startile::scalapack {

/// A BLACS grid, as one of its ranks sees it.
struct ProcessGrid {
  int context = 0;
  int rows = 0;
  int cols = 0;
  int row = 0;
  int col = 0;
  MPI_Comm ranks = MPI_COMM_NULL;
  /// STARTILE_SCALAPACK_MIN_SIZE on its first rank, if that is set.
  std::optional<Index> min_size{};

  [[nodiscard]] bool is_first() const { return row == 0 && col == 0; }
};

/// Nothing on a rank outside the grid. The first call for a grid is collective.
std::optional<ProcessGrid> grid_of(int context);

}  // namespace startile::scalapack
