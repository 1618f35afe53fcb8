# Most of a file's time in the compiler and the linter goes to headers, so the files of one layer are compiled as one.
# Names in anonymous namespaces must therefore differ within a layer.
option(STARTILE_UNITY "Compile each layer as one unit; OFF is quicker when you edit one file again and again" ON)

# The further arguments are subfolders that make units of their own, named after their paths.
function(startile_compile_by_layer target)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    get_filename_component(source ${source} ABSOLUTE)
    get_filename_component(folder ${source} DIRECTORY)
    file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
    if(NOT folder IN_LIST ARGN)
      string(REGEX REPLACE "/.*" "" folder ${folder})
    endif()
    string(MAKE_C_IDENTIFIER "${folder}" group)
    file(STRINGS ${source} includes_itself REGEX "^#define HWY_TARGET_INCLUDE")
    if(NOT includes_itself)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${STARTILE_UNITY} UNITY_BUILD_MODE GROUP UNITY_BUILD_CODE_AFTER_INCLUDE "#undef INSTANTIATE")
endfunction()

# Lowers the optimisation of units that do no arithmetic worth the compiler's time, in a Release build.
function(startile_optimise_less target level)
  foreach(group ${ARGN})
    set_property(SOURCE ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${group}_cxx.cxx
                 APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:${level}>)
  endforeach()
endfunction()

# CMake 3.25 cannot join CUDA files.
function(startile_join_cuda sources_variable)
  if(STARTILE_UNITY)
    list(TRANSFORM ${sources_variable} REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE lines)
    string(JOIN "" text ${lines})
    file(CONFIGURE OUTPUT codelets.cu CONTENT "${text}")
    set(${sources_variable} ${CMAKE_CURRENT_BINARY_DIR}/codelets.cu PARENT_SCOPE)
  endif()
endfunction()
