# The tests run the study too, and need no peer.
add_executable(placement placement.cpp)
target_link_libraries(placement PRIVATE startile startile_internal)
target_compile_options(placement PRIVATE -O0)  # the library does the work
add_executable(scale scale.cpp pretend.cpp)
target_link_libraries(scale PRIVATE startile startile_internal PkgConfig::STARPU ${CMAKE_DL_LIBS})
target_compile_options(scale PRIVATE -O0)
add_executable(multigrid_scale multigrid_scale.cpp)
target_link_libraries(multigrid_scale PRIVATE startile startile_internal)
target_compile_options(multigrid_scale PRIVATE -O1)
add_executable(stencil_example ../examples/stencil.cpp)
target_link_libraries(stencil_example PRIVATE startile startile_internal)
if(STARTILE_TESTS)
  add_dependencies(startile_tests placement scale multigrid_scale stencil_example)
endif()
if(NOT STARTILE_PERF)
  return()
endif()

add_executable(openblas_peer peers/openblas.cpp)
target_link_libraries(openblas_peer PRIVATE startile_internal PkgConfig::OPENBLAS)

add_executable(scalapack_peer peers/scalapack.cpp)
# OpenBLAS comes first, so that ScaLAPACK's BLAS calls reach it whatever the system's default BLAS is.
target_link_libraries(scalapack_peer PRIVATE startile_internal PkgConfig::OPENBLAS ${SCALAPACK_LIBRARY} MPI::MPI_CXX)

add_executable(stencil_peer peers/stencil.cpp)
target_link_libraries(stencil_peer PRIVATE startile_internal MPI::MPI_CXX)

add_executable(heat_example ../examples/heat.cpp)
target_link_libraries(heat_example PRIVATE startile startile_internal)
add_executable(solved_again solved_again.cpp)
target_link_libraries(solved_again PRIVATE startile startile_internal)
add_executable(factor factor.cpp)
target_link_libraries(factor PRIVATE startile startile_internal)
add_executable(updated updated.cpp)
target_link_libraries(updated PRIVATE startile startile_internal)

add_custom_target(startile_peers DEPENDS placement scale multigrid_scale stencil_example heat_example solved_again updated factor openblas_peer scalapack_peer stencil_peer)

if(STARTILE_WITH_CUDA)
  add_executable(cuda_peer peers/cuda.cpp)
  target_link_libraries(cuda_peer PRIVATE startile_internal CUDA::cudart CUDA::cublas CUDA::cusolver CUDA::cusparse)
  add_executable(powers_peer peers/powers.cu)
  target_link_libraries(powers_peer PRIVATE startile startile_internal PkgConfig::STARPU CUDA::cudart CUDA::cublas)
  add_dependencies(startile_peers cuda_peer powers_peer)
endif()
