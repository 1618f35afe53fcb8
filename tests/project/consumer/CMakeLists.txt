# Someone else's project, which takes Startile from the git repository at STARTILE_URL and builds its examples.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
enable_testing()

include(FetchContent)
FetchContent_Declare(startile GIT_REPOSITORY ${STARTILE_URL} GIT_TAG snapshot)
FetchContent_MakeAvailable(startile)

add_subdirectory(${startile_SOURCE_DIR}/examples examples)
install(FILES CMakeLists.txt DESTINATION consumer)
