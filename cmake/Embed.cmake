# Compiles text files into a target. After #include "embedded/NAME.EXT.hpp", one is embedded::NAME_EXT.
function(startile_embed target)
  foreach(file ${ARGN})
    get_filename_component(name ${file} NAME)
    string(MAKE_C_IDENTIFIER ${name} identifier)
    file(READ ${file} text)
    file(CONFIGURE OUTPUT generated/embedded/${name}.hpp @ONLY CONTENT [[
#pragma once
#include <string_view>
namespace startile::detail::embedded {
inline constexpr std::string_view @identifier@ = R"embedded(@text@)embedded";
}
]])
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()
