# The stand-in GPU, and a program that uses CUDA beside Startile. Neither is installed.
file(GLOB stand_in_sources CONFIGURE_DEPENDS stand_in/*.cpp)
add_library(stand_in_gpu SHARED ${stand_in_sources})
# Under the driver's name, which is where a program looks for the driver's calls.
set_target_properties(stand_in_gpu PROPERTIES UNITY_BUILD ${STARTILE_UNITY} UNITY_BUILD_BATCH_SIZE 0 NO_SONAME ON)
target_link_options(stand_in_gpu PRIVATE LINKER:-soname,libcuda.so.1)
target_compile_options(stand_in_gpu PRIVATE -O1)
target_include_directories(stand_in_gpu SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${RANDOM123_INCLUDE_DIR})
target_link_libraries(stand_in_gpu PRIVATE startile startile_internal PkgConfig::STARPU PkgConfig::OPENBLAS PkgConfig::LAPACKE)

add_executable(cuda_host cuda_host.cpp)
target_compile_options(cuda_host PRIVATE -O0)
target_link_libraries(cuda_host PRIVATE startile startile_internal CUDA::cudart CUDA::cublas CUDA::cusolver)
add_dependencies(startile_tests stand_in_gpu cuda_host)
