# The install rules. Installed files find each other by relative paths, so the prefix may be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Lets the installed target, which lies in the folder `from`, find libraries in the folder `to`.
function(startile_add_rpath target from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY ${from})
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${to}")
endfunction()

install(TARGETS startile EXPORT startile_targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/startile TYPE INCLUDE)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
if(EXISTS ${PROJECT_SOURCE_DIR}/config/presets)
  install(DIRECTORY config/presets DESTINATION ${CMAKE_INSTALL_DATADIR}/startile USE_SOURCE_PERMISSIONS)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/startile)
write_basic_package_version_file(startileConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT startile_targets NAMESPACE startile:: FILE startileTargets.cmake DESTINATION ${package_folder})
install(FILES cmake/startileConfig.cmake ${PROJECT_BINARY_DIR}/startileConfigVersion.cmake
        DESTINATION ${package_folder})

if(STARTILE_BUNDLE_STARPU)
  # It is laid out like StarPU's own prefix, so that the tools are at ../bin from the libraries in either case.
  set(starpu_bundle ${CMAKE_INSTALL_LIBDIR}/startile)
  startile_add_rpath(startile ${CMAKE_INSTALL_LIBDIR} ${starpu_bundle}/lib)
  configure_file(cmake/StarpuNotice.txt.in starpu/NOTICE @ONLY)
  configure_file(cmake/BundleStarpu.cmake.in BundleStarpu.cmake @ONLY)
  install(SCRIPT ${PROJECT_BINARY_DIR}/BundleStarpu.cmake)
else()
  set_target_properties(startile PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()

if(NOT STARTILE_BUILD_COMMAND)
  return()
endif()
install(TARGETS startile_command)
startile_add_rpath(startile_command ${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_LIBDIR})

# Installs what the command prints when it is given the remaining arguments.
function(startile_install_output name destination)
  set(output ${PROJECT_BINARY_DIR}/manual/${name})
  add_custom_command(TARGET startile_command POST_BUILD COMMAND startile_command ${ARGN} > ${output}
                     BYPRODUCTS ${output} VERBATIM)
  install(FILES ${output} DESTINATION ${destination})
endfunction()

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "No man page or shell completion will be installed: writing them needs to run the command")
  return()
endif()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/manual)
startile_install_output(startile.1 ${CMAKE_INSTALL_MANDIR}/man1 --man)
startile_install_output(startile ${CMAKE_INSTALL_DATADIR}/bash-completion/completions --completion bash)
startile_install_output(_startile ${CMAKE_INSTALL_DATADIR}/zsh/site-functions --completion zsh)
startile_install_output(startile.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d --completion fish)
