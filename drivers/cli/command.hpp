#pragma once

#include <string>
#include <vector>

namespace startile::detail {

class ScopedEnvironment;
class Options;

inline constexpr int exit_success = 0;
inline constexpr int exit_system_failure = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_numerical_failure = 3;
/// What a shell reports for a process that SIGTERM ended.
inline constexpr int exit_stopped = 143;

struct OptionSpec {
  /// The long name, and perhaps ",x" for a short one.
  std::string name;
  /// What the help calls its value; empty for a switch. Shells complete "a|b|c", FILE, LIB, C0 and DIR, and NAME
  /// where the help ends in a list such as "a, b (default) or c".
  std::string value;
  std::string help;

  bool operator==(const OptionSpec&) const = default;
};

inline std::string long_name(const OptionSpec& spec) { return spec.name.substr(0, spec.name.find(',')); }

struct Command {
  std::string name;
  /// As the help shows them; optional ones in brackets.
  std::vector<std::string> operands;
  std::string summary;
  std::string example;
  std::vector<OptionSpec> options;
  /// Returns the exit code.
  int (*run)(const Options&);
  /// Sets the variables that MPI must start with, if there are any.
  void (*prepare)(const Options&, ScopedEnvironment&) = nullptr;
};

inline std::string usage_of(const Command& command) {
  std::string usage = "startile " + command.name;
  for (const std::string& operand : command.operands) usage += " " + operand;
  return usage + " [options]";
}

inline std::string headline_of(const Command& command) { return command.summary.substr(0, command.summary.find('\n')); }

Command gemm_command();
Command solve_command();
Command cg_command();
Command cgls_command();
Command recover_command();
Command cholesky_command();
Command hpcg_command();
Command convert_command();
Command bandwidth_command();
Command trace_command();
Command info_command();

}  // namespace startile::detail
