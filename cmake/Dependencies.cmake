find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

if(STARTILE_SHMEM)  # only the one that comes with this MPI can run beside it
  list(TRANSFORM MPI_CXX_LIBRARIES REPLACE "/[^/]*$" "" OUTPUT_VARIABLE mpi_folders)
  find_library(OSHMEM_LIBRARY oshmem PATHS ${mpi_folders} NO_DEFAULT_PATH)
  find_path(OSHMEM_INCLUDE_DIR shmem.h PATHS ${MPI_CXX_INCLUDE_DIRS} NO_DEFAULT_PATH)
endif()

pkg_check_modules(STARPU IMPORTED_TARGET starpumpi-1.4)
if(NOT STARPU_FOUND)
  message(FATAL_ERROR
    "StarPU 1.4 with MPI was not found. Put the folder with starpumpi-1.4.pc on PKG_CONFIG_PATH, or its prefix on "
    "CMAKE_PREFIX_PATH. 'scripts/build-starpu [TARBALL]' builds one without root and prints that prefix.")
endif()
find_file(STARPU_CONFIG_HEADER starpu_config.h PATHS ${STARPU_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CACHE REQUIRED)
file(STRINGS ${STARPU_CONFIG_HEADER} starpu_has_cuda REGEX "^#define STARPU_USE_CUDA 1")

pkg_check_modules(HWLOC REQUIRED IMPORTED_TARGET hwloc>=2)
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(LAPACKE REQUIRED IMPORTED_TARGET lapacke)
pkg_check_modules(LIBZIP REQUIRED IMPORTED_TARGET libzip)
if(STARTILE_MATIO)
  pkg_check_modules(MATIO IMPORTED_TARGET matio>=1.5.17)
endif()

find_package(fmt 9 REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_package(ZLIB REQUIRED)
find_path(FAST_FLOAT_INCLUDE_DIR fast_float/fast_float.h REQUIRED)

if(STARTILE_BUILD_COMMAND)
  find_package(Boost 1.71 REQUIRED CONFIG COMPONENTS program_options)
endif()
