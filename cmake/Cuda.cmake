# Sets STARTILE_WITH_CUDA from STARTILE_CUDA, the compiler and StarPU's own configuration.
set(STARTILE_WITH_CUDA OFF)
string(TOUPPER "${STARTILE_CUDA}" cuda_wish)
if(NOT cuda_wish)
  return()
endif()

if(starpu_has_cuda)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(NOT CMAKE_CUDA_COMPILER OR NOT starpu_has_cuda)
  if(NOT cuda_wish STREQUAL "AUTO")
    message(FATAL_ERROR "STARTILE_CUDA is on, which needs nvcc and a StarPU that was built with CUDA")
  endif()
  message(STATUS "Building without CUDA: that needs nvcc and a StarPU that was built with CUDA")
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Machine code for Hopper, and PTX that the driver compiles for anything from Turing on.
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
endif()
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)  # the one that StarPU uses
enable_language(CUDA)
set(CMAKE_CUDA_STANDARD 20)
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # which does not know that nvcc has C++20
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  list(APPEND CMAKE_CUDA_COMPILE_FEATURES cuda_std_20)
endif()
find_package(CUDAToolkit 12 REQUIRED)
set(STARTILE_WITH_CUDA ON)
