find_package(GTest REQUIRED CONFIG)
find_package(rapidcheck REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(library_tests main.cpp ${test_sources})
# As one unit, since GoogleTest's and RapidCheck's headers cost more than most folders of tests.
set_target_properties(library_tests PROPERTIES UNITY_BUILD ${STARTILE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(library_tests PRIVATE startile startile_internal GTest::gmock rapidcheck PkgConfig::OPENBLAS)
target_include_directories(library_tests SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_compile_options(library_tests PRIVATE -O0)  # they compile three times as fast, and the library does the work
if(mumps_found)
  target_compile_definitions(library_tests PRIVATE STARTILE_WITH_MUMPS)
endif()
add_custom_target(startile_tests DEPENDS library_tests startile_command startile_learn)
foreach(name sample future skewed)
  add_library(${name}_plugin MODULE codelets/registry/plugins/${name}.cpp)
  target_link_libraries(${name}_plugin PRIVATE startile startile_internal)
  add_dependencies(startile_tests ${name}_plugin)
endforeach()
add_library(nfs_client MODULE hosts/nfs_client.cpp)
target_link_libraries(nfs_client PRIVATE startile_internal ${CMAKE_DL_LIBS})
set_target_properties(nfs_client PROPERTIES LIBRARY_OUTPUT_DIRECTORY hosts)  # apart from the plug-ins
add_dependencies(startile_tests nfs_client)
if(STARTILE_WITH_CUDA)
  add_subdirectory(gpu)
endif()

# The first python3 on PATH may be one that cannot see the system's packages.
function(has_test_modules result python)
  execute_process(COMMAND ${python} -c "import numpy, pytest, scipy" RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
  if(failed)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(STARTILE_TEST_PYTHON python3 PATHS /usr/bin VALIDATOR has_test_modules REQUIRED
             DOC "A Python with pytest, NumPy and SciPy")

foreach(ranks 1 2 3 4)
  add_test(NAME library_on_${ranks}_ranks
           COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:library_tests> --gtest_filter=-Gpu*)
endforeach()
add_test(NAME gpu COMMAND library_tests --gtest_filter=Gpu*)
set_tests_properties(gpu PROPERTIES SKIP_REGULAR_EXPRESSION "there is no GPU")

file(GLOB_RECURSE python_tests CONFIGURE_DEPENDS test_*.py)
foreach(file ${python_tests})
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE "test_" "" name ${name})
  set(python ${STARTILE_TEST_PYTHON})
  if(file MATCHES "/tests/bindings/python/")  # these run where the wheel is installed
    set(name python_${name})
    set(python ${PROJECT_BINARY_DIR}/python/env/bin/python)
    list(APPEND wheel_tests ${name})
  elseif(file MATCHES "/tests/bindings/scalapack/")
    if(NOT STARTILE_SCALAPACK)
      continue()
    endif()
    set(name scalapack_${name})
  elseif(file MATCHES "/tests/learning/")
    set(name learning_${name})
  endif()
  add_test(NAME ${name} COMMAND ${python} -B -m pytest -q -rs -p no:cacheprovider ${file})
endforeach()
add_test(NAME python_install COMMAND ${CMAKE_COMMAND} -E env STARTILE_BUILD=${PROJECT_BINARY_DIR}
         STARTILE_CUDA=${STARTILE_CUDA} --modify PKG_CONFIG_PATH=path_list_prepend:${STARPU_LIBDIR}/pkgconfig
         ${PROJECT_SOURCE_DIR}/scripts/python-env)
set_tests_properties(python_install PROPERTIES FIXTURES_SETUP wheel)
set_tests_properties(${wheel_tests} PROPERTIES FIXTURES_REQUIRED wheel)

get_directory_property(all_tests TESTS)
set(test_environment
    STARTILE_COMMAND=$<TARGET_FILE:startile_command> MPIEXEC=${MPIEXEC_EXECUTABLE} MPIEXEC_TIMEOUT=280
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe STARPU_PERF_MODEL_DIR=${CMAKE_CURRENT_BINARY_DIR}/models)
set_tests_properties(${all_tests} PROPERTIES TIMEOUT 300 ENVIRONMENT "${test_environment}")
set_tests_properties(two_hosts PROPERTIES SKIP_REGULAR_EXPRESSION "two hosts need")
set_tests_properties(stand_in_verify stand_in_paths PROPERTIES TIMEOUT 600)
# These compile, which takes minutes on a busy machine, and so start first.
set_tests_properties(subproject package python_install PROPERTIES TIMEOUT 1500 COST 900)
# These have short time limits, or ranks that crawl beside other work, or they judge the times in a trace.
list(FILTER all_tests INCLUDE REGEX "^(library|gpu|limits|hpcg_full_size|hpcg_transports|findings)")
set_tests_properties(${all_tests} PROPERTIES RUN_SERIAL ON LABELS alone)
