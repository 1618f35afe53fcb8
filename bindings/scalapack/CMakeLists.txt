# The front is what a program loads. It loads the engine, and with it Startile, only for a call that is worth it.
file(GLOB front_sources CONFIGURE_DEPENDS front/*.cpp)
add_library(startile_scalapack SHARED ${front_sources})
target_include_directories(startile_scalapack PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(startile_scalapack PRIVATE startile_internal ${SCALAPACK_LIBRARY} MPI::MPI_CXX ${CMAKE_DL_LIBS})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/front/exports.map)
target_link_options(startile_scalapack PRIVATE LINKER:--as-needed,--version-script=${exports})
set_target_properties(startile_scalapack PROPERTIES LINK_DEPENDS ${exports} BUILD_RPATH ${PROJECT_BINARY_DIR})

file(GLOB engine_sources CONFIGURE_DEPENDS engine/*.cpp)
add_library(startile_scalapack_engine MODULE ${engine_sources})
target_link_libraries(startile_scalapack_engine PRIVATE startile startile_internal ${CMAKE_DL_LIBS})
target_compile_options(startile_scalapack_engine PRIVATE $<$<CONFIG:Release>:-O1>)  # the library does the work
add_dependencies(startile_scalapack startile_scalapack_engine)

set_target_properties(startile_scalapack startile_scalapack_engine PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} UNITY_BUILD ${STARTILE_UNITY} INSTALL_RPATH $ORIGIN)
if(STARTILE_INSTALL_RULES)
  install(TARGETS startile_scalapack startile_scalapack_engine LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
