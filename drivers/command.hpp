#pragma once

#include <string>
#include <vector>

namespace startile::detail {

class Options;

inline constexpr int exit_success = 0;
inline constexpr int exit_system_failure = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_numerical_failure = 3;

struct OptionSpec {
  /// The long name, and perhaps ",x" for a short one.
  std::string name;
  /// What the help calls its value; empty for a switch.
  std::string value;
  std::string help;
};

struct Command {
  std::string name;
  /// As the help shows them; optional ones in brackets.
  std::vector<std::string> operands;
  std::string summary;
  std::string example;
  std::vector<OptionSpec> options;
  /// Returns the exit code.
  int (*run)(const Options&);
};

Command gemm_command();
Command cg_command();
Command convert_command();
Command bandwidth_command();
Command trace_command();
Command info_command();

}  // namespace startile::detail
