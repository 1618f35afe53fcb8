#include "bindings/scalapack/front/grid.hpp"

#include <atomic>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "bindings/scalapack/front/log.hpp"

extern "C" {
void blacs_gridinfo_(const int* context, int* rows, int* cols, int* row, int* col);
void blacs_get_(const int* context, const int* what, int* value);
}

namespace startile::scalapack {
namespace {

constexpr Index unset = -1;

/// Since the BLACS give the number of a grid that has ended to the next one.
std::atomic<Index> ended_grids = 0;

Index own_min_size() {
  const char* variable = std::getenv("STARTILE_SCALAPACK_MIN_SIZE");
  const std::string_view text = variable != nullptr ? variable : "";
  if (text.empty()) return unset;
  Index size = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), size);
  if (error == std::errc() && end == text.end() && size >= 0) return size;
  warn_once("STARTILE_SCALAPACK_MIN_SIZE must be a whole number from 0, not '" + std::string(text) +
            "'; it is ignored");
  return unset;
}

/// A launcher need not pass the variable to other nodes. It is kept with the communicator, and so ends with the grid.
Index agreed_min_size(const ProcessGrid& grid) {
  static const int key = [] {
    int made = MPI_KEYVAL_INVALID;
    const auto ending = [](MPI_Comm /*grid*/, int /*key*/, void* /*value*/, void* /*state*/) {
      ++ended_grids;
      return MPI_SUCCESS;
    };
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, ending, &made, nullptr);
    return made;
  }();
  void* kept = nullptr;
  int is_kept = 0;
  MPI_Comm_get_attr(grid.ranks, key, &kept, &is_kept);
  if (is_kept != 0) return reinterpret_cast<std::intptr_t>(kept);
  Index size = grid.is_first() ? own_min_size() : unset;
  MPI_Bcast(&size, 1, MPI_INT64_T, 0, grid.ranks);
  MPI_Comm_set_attr(grid.ranks, key, reinterpret_cast<void*>(size));  // NOLINT(performance-no-int-to-ptr)
  return size;
}

std::optional<ProcessGrid> ask_blacs(int context) {
  ProcessGrid grid{context};
  blacs_gridinfo_(&context, &grid.rows, &grid.cols, &grid.row, &grid.col);
  if (grid.rows < 1) return std::nullopt;
  // The BLACS's own communicator. They use it from point to point only, so our collectives cannot disturb them.
  constexpr int communicator = 10;
  int handle = 0;
  blacs_get_(&context, &communicator, &handle);
  grid.ranks = MPI_Comm_f2c(handle);
  int count = 0;
  MPI_Comm_size(grid.ranks, &count);
  if (count != grid.rows * grid.cols) return std::nullopt;  // another vendor's BLACS
  if (const Index size = agreed_min_size(grid); size != unset) grid.min_size = size;
  return grid;
}

}  // namespace

// Asking would add a tenth to the time of the smallest calls.
std::optional<ProcessGrid> grid_of(int context) {
  thread_local std::optional<ProcessGrid> last;
  thread_local Index ended_before = 0;
  if (!last || last->context != context || ended_before != ended_grids) {
    ended_before = ended_grids;
    last = ask_blacs(context);
  }
  return last;
}

}  // namespace startile::scalapack
