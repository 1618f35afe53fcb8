# What cpack makes: an archive that runs wherever it is unpacked, and on Debian a .deb.
set(CPACK_PACKAGE_VENDOR "The Startile project")
set(CPACK_PACKAGE_CONTACT "The Startile project")
set(CPACK_PACKAGE_DESCRIPTION "A C++20 library and one command that multiply matrices and solve linear
systems on every core, GPU and MPI rank that they are given.")
set(CPACK_PACKAGE_FILE_NAME startile-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git(/|$)" "/build(-[^/]*)?/" "/__pycache__/" "/\\.[a-z]+_cache/")
set(CPACK_GENERATOR TGZ)

find_program(STARTILE_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(STARTILE_DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/DebianLayout.cmake)

# These files belong to dependencies that no library reveals.
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_SOURCE_DIR}/cmake/DebianDependencies.cmake)
set(CPACK_STARTILE_MPI_LAUNCHER ${MPIEXEC_EXECUTABLE})
set(CPACK_STARTILE_MPI_HEADER ${MPI_CXX_HEADER_DIR}/mpi.h)

# A StarPU with CUDA loads the Toolkit's libraries, even under a Startile without.
if(starpu_has_cuda)
  find_package(CUDAToolkit QUIET)
  string(APPEND CPACK_PACKAGE_FILE_NAME -cuda${CUDAToolkit_VERSION_MAJOR})
  string(APPEND CPACK_PACKAGE_DESCRIPTION
         "\nThis build needs the libraries of the CUDA Toolkit ${CUDAToolkit_VERSION_MAJOR}, but no GPU or driver.")
  if(CUDAToolkit_FOUND)
    # NVIDIA's package. As a hard dependency it would shut out every Toolkit that came from a run file or a module.
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS cuda-libraries-${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR})
  endif()
endif()

include(CPack)
