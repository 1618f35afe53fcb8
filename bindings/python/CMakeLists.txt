# The Python extension, which pip builds through wheel/startile_backend.py. It sees only an installed Startile.
cmake_minimum_required(VERSION 3.25)
project(startile_python LANGUAGES CXX)

find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "Python's headers are missing. On Debian, run: sudo apt-get install python3-dev")
endif()
find_package(nanobind CONFIG REQUIRED)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(startile REQUIRED)

nanobind_add_module(_native NB_SUPPRESS_WARNINGS native/module.cpp)
target_link_libraries(_native PRIVATE startile::startile)
target_compile_options(_native PRIVATE -Wall -Wextra -Wshadow $<$<BOOL:$ENV{STARTILE_WERROR}>:-Werror>)
set_target_properties(_native PROPERTIES CXX_EXTENSIONS OFF INSTALL_RPATH "$ORIGIN/prefix/lib")

install(TARGETS _native DESTINATION startile)
install(DIRECTORY ${STARTILE_CARRIED}/ DESTINATION startile/prefix USE_SOURCE_PERMISSIONS)
install(FILES _startile_command.py DESTINATION .)
