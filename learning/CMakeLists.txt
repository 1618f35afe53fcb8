# startile-learn, an application of the public headers alone.
file(GLOB learn_sources CONFIGURE_DEPENDS cli/*.cpp data/*.cpp network/*.cpp training/*.cpp)
add_executable(startile_learn ${learn_sources} codelets/simd.cpp)
set_target_properties(startile_learn PROPERTIES OUTPUT_NAME startile-learn RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      UNITY_BUILD ${STARTILE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(startile_learn PRIVATE $<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O1>)  # all but the kernels only submit tasks
# The two -fno flags let the compiler vectorise square roots and choices. They change no result.
set_source_files_properties(codelets/simd.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>;-fno-math-errno;-fno-trapping-math" COMPILE_DEFINITIONS "${highway_targets}")
target_include_directories(startile_learn SYSTEM PRIVATE ${RANDOM123_INCLUDE_DIR})
target_link_libraries(startile_learn PRIVATE
  startile startile_internal Boost::program_options nlohmann_json::nlohmann_json hwy::hwy ZLIB::ZLIB)
if(STARTILE_WITH_CUDA)
  target_sources(startile_learn PRIVATE codelets/cuda.cu)
  target_compile_definitions(startile_learn PRIVATE STARTILE_LEARN_WITH_CUDA)
  target_link_libraries(startile_learn PRIVATE CUDA::cudart)
endif()

if(STARTILE_INSTALL_RULES)
  install(TARGETS startile_learn)
  startile_add_rpath(startile_learn ${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_LIBDIR})
endif()
