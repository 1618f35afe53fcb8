# Read by find_package(startile), and provides startile::startile. Its headers need MPI's and no others.
include(CMakeFindDependencyMacro)
find_dependency(MPI COMPONENTS CXX)
include(${CMAKE_CURRENT_LIST_DIR}/startileTargets.cmake)
