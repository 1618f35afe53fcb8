// The program defines some functions of MPI and StarPU itself, and the library then calls those.
#include "perf/pretend.hpp"

#include <dlfcn.h>
#include <starpu_mpi.h>

#include <optional>
#include <utility>

#include "config/runtime/mpi_session.hpp"
#include "config/starpu/handle.hpp"

namespace startile::detail {
namespace {

Tally counted;
/// For the first communicator that a runtime asks about, which is that of all its ranks.
std::optional<int> false_rank;
std::optional<int> false_size;

int take(std::optional<int>& falsehood, int* answer, int status) {
  *answer = std::exchange(falsehood, std::nullopt).value_or(*answer);
  return status;
}

int skip_transfer(void (*ended)(void*), void* argument) {
  ++counted.transfers;
  ended(argument);
  return 0;
}

}  // namespace

const Tally& tally() { return counted; }

Runtime pretend(int rank, int ranks) {
  start_mpi();
  false_rank = rank;
  false_size = ranks;
  Runtime runtime({.cpu_workers = 1, .cuda_workers = 0});
  counted = {};
  return runtime;
}

#define STARPUS_OWN(FUNCTION) reinterpret_cast<decltype(&::FUNCTION)>(dlsym(RTLD_NEXT, #FUNCTION))

extern "C" {

int MPI_Comm_rank(MPI_Comm comm, int* rank) { return take(false_rank, rank, PMPI_Comm_rank(comm, rank)); }
int MPI_Comm_size(MPI_Comm comm, int* size) { return take(false_size, size, PMPI_Comm_size(comm, size)); }

int starpu_mpi_isend_detached(Handle /*tile*/, int /*to*/, starpu_mpi_tag_t /*tag*/, MPI_Comm /*comm*/,
                              void (*ended)(void*), void* argument) {
  return skip_transfer(ended, argument);
}

int starpu_mpi_issend_detached(Handle /*tile*/, int /*to*/, starpu_mpi_tag_t /*tag*/, MPI_Comm /*comm*/,
                               void (*ended)(void*), void* argument) {
  return skip_transfer(ended, argument);
}

int starpu_mpi_irecv_detached(Handle tile, int /*from*/, starpu_mpi_tag_t /*tag*/, MPI_Comm /*comm*/,
                              void (*ended)(void*), void* argument) {
  counted.bytes_received += static_cast<Index>(starpu_data_get_size(tile));
  when_available(tile, STARPU_MAIN_RAM, Access::write, [] {});
  return skip_transfer(ended, argument);
}

void starpu_matrix_data_register(Handle* tile, int home, std::uintptr_t data, std::uint32_t ld, std::uint32_t rows,
                                 std::uint32_t cols, std::size_t element_size) {
  static const auto real = STARPUS_OWN(starpu_matrix_data_register);
  counted.most_handles = std::max(counted.most_handles, ++counted.handles);
  real(tile, home, data, ld, rows, cols, element_size);
}

void starpu_data_unregister_submit(Handle tile) {
  static const auto real = STARPUS_OWN(starpu_data_unregister_submit);
  --counted.handles;
  real(tile);
}
}

}  // namespace startile::detail
