cmake_minimum_required(VERSION 3.25)
project(startile VERSION 0.1.0 DESCRIPTION "Matrix products and linear solvers on StarPU" LANGUAGES C CXX)

set(STARTILE_CUDA AUTO CACHE STRING "Build the CUDA codelets: AUTO (if nvcc and a StarPU with CUDA are found), ON or OFF")
option(STARTILE_BUILD_COMMAND "Build the command as well as the library" ${PROJECT_IS_TOP_LEVEL})
option(STARTILE_INSTALL_RULES "Take part in cmake --install" ${PROJECT_IS_TOP_LEVEL})
option(STARTILE_BUNDLE_STARPU "Install a private copy of StarPU; OFF for a site's own, which stays where it is" ON)
option(STARTILE_SHMEM "Build the OpenSHMEM transport, if Open MPI has OpenSHMEM" ON)
option(STARTILE_MATIO "Read and write MATLAB files, if matio is found" ON)
option(STARTILE_MUMPS "Build the sparse direct method, if MUMPS is found" ON)
option(STARTILE_TESTS "Build the tests" OFF)
option(STARTILE_PERF "Build the peers of the benchmarks" OFF)
option(STARTILE_FUZZ "Build the fuzzers, which needs Clang" OFF)
option(STARTILE_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  message(STATUS "Startile's kernels will not be optimised, since ${CMAKE_PROJECT_NAME} has no CMAKE_BUILD_TYPE")
endif()
if(STARTILE_TESTS AND NOT STARTILE_BUILD_COMMAND)
  message(FATAL_ERROR "STARTILE_TESTS needs STARTILE_BUILD_COMMAND")
endif()

include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)
include(cmake/Embed.cmake)
include(cmake/Unity.cmake)

# What every target of the project compiles with. Paths in includes start at the project's root.
add_library(startile_internal INTERFACE)
target_include_directories(startile_internal INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(startile_internal INTERFACE STARTILE_VERSION="${PROJECT_VERSION}")
target_compile_options(startile_internal INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>;-fopenmp-simd;$<$<BOOL:${STARTILE_WERROR}>:-Werror>>"
  "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${STARTILE_WERROR}>>:-Werror=all-warnings>")
target_link_libraries(startile_internal INTERFACE fmt::fmt)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS config/*.cpp data/*.cpp codelets/*.cpp tasks/*.cpp)
add_library(startile SHARED ${library_sources})
add_library(startile::startile ALIAS startile)
startile_compile_by_layer(startile data/multigrid data/io data/trace tasks/dense tasks/multigrid tasks/hpcg tasks/least_squares
                          tasks/factors tasks/solve tasks/check/verify)
startile_optimise_less(startile -O2 config tasks_multigrid tasks_hpcg)
startile_optimise_less(startile -O1 data_trace tasks tasks_dense tasks_least_squares tasks_factors tasks_solve tasks_check_verify)
# Before 1.0, a minor version may change the interface.
set_target_properties(startile PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(startile PUBLIC cxx_std_20)
target_include_directories(startile PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(startile
  PUBLIC MPI::MPI_CXX
  PRIVATE $<BUILD_INTERFACE:startile_internal> PkgConfig::STARPU PkgConfig::HWLOC PkgConfig::OPENBLAS PkgConfig::LAPACKE hwy::hwy
          PkgConfig::LIBZIP ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(startile SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR} ${FAST_FLOAT_INCLUDE_DIR})
# The kernels keep vectors in arrays and pair up their lanes, which rules out Highway's scalable and one-lane targets.
# Portable 128-bit vectors stand in for SSE.
target_compile_definitions(startile PRIVATE HWY_BROKEN_EMU128=0
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
if(STARTILE_SHMEM AND OSHMEM_LIBRARY AND OSHMEM_INCLUDE_DIR)
  set_property(SOURCE config/mpi/shmem_transport.cpp APPEND PROPERTY COMPILE_DEFINITIONS STARTILE_WITH_SHMEM)
  target_link_libraries(startile PRIVATE ${OSHMEM_LIBRARY})
endif()
if(STARTILE_MATIO AND MATIO_FOUND)
  target_compile_definitions(startile PRIVATE STARTILE_WITH_MATIO)
  target_link_libraries(startile PRIVATE PkgConfig::MATIO)
endif()
if(mumps_found)
  set_property(SOURCE data/sparse/mumps.cpp APPEND PROPERTY COMPILE_DEFINITIONS STARTILE_WITH_MUMPS)
  target_include_directories(startile SYSTEM PRIVATE ${MUMPS_INCLUDE_DIR})
  target_link_libraries(startile PRIVATE ${mumps_libraries})
endif()
if(STARTILE_WITH_CUDA)
  file(GLOB_RECURSE cuda_sources CONFIGURE_DEPENDS codelets/*.cu)
  startile_join_cuda(cuda_sources)
  target_sources(startile PRIVATE ${cuda_sources})
  target_compile_definitions(startile PRIVATE STARTILE_WITH_CUDA)
  target_link_libraries(startile PRIVATE CUDA::cudart CUDA::cublas CUDA::cusolver)
endif()

if(STARTILE_BUILD_COMMAND)
  file(GLOB_RECURSE driver_sources CONFIGURE_DEPENDS drivers/*.cpp)
  add_executable(startile_command ${driver_sources})
  startile_compile_by_layer(startile_command)
  startile_embed(startile_command drivers/viewer/gantt.html drivers/viewer/gantt.js)
  set_target_properties(startile_command PROPERTIES OUTPUT_NAME startile)
  target_compile_options(startile_command PRIVATE $<$<CONFIG:Release>:-O1>)  # it only parses and prints
  target_link_libraries(startile_command PRIVATE
    startile startile_internal Boost::program_options nlohmann_json::nlohmann_json Threads::Threads)
endif()

if(STARTILE_INSTALL_RULES)
  include(cmake/Install.cmake)
endif()
if(STARTILE_INSTALL_RULES AND PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()
if(STARTILE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples EXCLUDE_FROM_ALL)  # for clang-tidy; the tests build them as a user would
endif()
if(STARTILE_PERF OR STARTILE_TESTS)
  add_subdirectory(perf)
endif()
if(STARTILE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
