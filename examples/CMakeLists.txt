# Builds against an installed Startile:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.25)
project(startile_examples LANGUAGES CXX)

if(NOT TARGET startile::startile)  # which add_subdirectory or FetchContent may have provided
  find_package(startile 0.1 REQUIRED)
endif()

# A program, which exits with 0 if its answer is right.
function(add_example name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE startile::startile)
endfunction()

add_example(gemm_own_arrays)
add_example(cg_matrix_free)
add_example(codelet)
add_example(gaussian_process)
add_example(heat)
add_example(recover_spectrum)
add_example(stencil)

find_library(BLIS_LIBRARY blis)
find_path(BLIS_INCLUDE_DIR blis.h PATH_SUFFIXES blis)
if(BLIS_LIBRARY AND BLIS_INCLUDE_DIR)
  add_library(blis_plugin MODULE blis_plugin.cpp)
  target_include_directories(blis_plugin SYSTEM PRIVATE ${BLIS_INCLUDE_DIR})
  target_link_libraries(blis_plugin PRIVATE startile::startile ${BLIS_LIBRARY})
else()
  message(STATUS "Leaving out blis_plugin, which needs BLIS (on Debian, libblis-serial-dev)")
endif()
