// Startile's threads call MPI, so MPI must start with MPI_THREAD_MULTIPLE, whatever the program asks for.
// Fortran's MPI_Init and profiling tools call the PMPI names.
#include <dlfcn.h>
#include <mpi.h>

#include <cstdlib>

namespace {

int start_with_threads(const char* name, int* argc, char*** argv, int* provided = nullptr) {
  int unwanted = 0;
  const auto start = reinterpret_cast<decltype(&MPI_Init_thread)>(dlsym(RTLD_NEXT, name));
  return start(argc, argv, MPI_THREAD_MULTIPLE, provided != nullptr ? provided : &unwanted);
}

/// A program that names MPI before this library calls MPI's own MPI_Init, which reads these variables.
[[gnu::constructor]] void ask_through_variables() {
  if (dlsym(RTLD_NEXT, "PMPI_Init") != nullptr) return;
  setenv("OMPI_MPI_THREAD_LEVEL", "3", 0);
  setenv("MPIR_CVAR_DEFAULT_THREAD_LEVEL", "MPI_THREAD_MULTIPLE", 0);
}

}  // namespace

int MPI_Init(int* argc, char*** argv) { return start_with_threads("MPI_Init_thread", argc, argv); }

int PMPI_Init(int* argc, char*** argv) { return start_with_threads("PMPI_Init_thread", argc, argv); }

int MPI_Init_thread(int* argc, char*** argv, int /*required*/, int* provided) {
  return start_with_threads("MPI_Init_thread", argc, argv, provided);
}

int PMPI_Init_thread(int* argc, char*** argv, int /*required*/, int* provided) {
  return start_with_threads("PMPI_Init_thread", argc, argv, provided);
}
