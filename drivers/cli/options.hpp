#pragma once

#include <algorithm>
#include <complex>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "config/message.hpp"
#include "drivers/cli/command.hpp"

namespace startile::detail {

/// A command's operands and options. An option comes from the command line, else from STARTILE_NAME in the
/// environment, else from the --config file. Getters throw InputError, naming where a bad value came from.
class Options {
 public:
  /// `all` is every command, since a file may hold options for others too.
  Options(const Command& command, const std::vector<Command>& all, const std::vector<std::string>& arguments);

  [[nodiscard]] const std::string& command() const { return command_; }
  [[nodiscard]] const std::vector<std::string>& operands() const { return operands_; }
  /// STARPU_* variables and their values, from the file's [starpu] section.
  [[nodiscard]] const std::map<std::string, std::string>& scheduler_variables() const { return scheduler_variables_; }

  [[nodiscard]] bool flag(const std::string& name) const;
  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  /// Every value of a repeatable option, weakest first.
  [[nodiscard]] std::vector<std::string> texts(const std::string& name) const;
  [[nodiscard]] std::optional<Index> integer(const std::string& name, Index least) const;
  /// Finite and at least 0.
  [[nodiscard]] std::optional<double> tolerance(const std::string& name) const;
  /// "2", "-1.5e3", "1+2j" or "2i".
  [[nodiscard]] std::optional<std::complex<double>> scalar(const std::string& name) const;
  /// "2x3".
  [[nodiscard]] std::optional<std::pair<int, int>> pair(const std::string& name) const;

  template <class Value>
  [[nodiscard]] std::optional<Value> choice(const std::string& name,
                                            const std::vector<std::pair<std::string, Value>>& choices) const {
    const std::optional<std::string> given = text(name);
    if (!given) return std::nullopt;
    std::vector<std::string> names;
    for (const auto& [key, value] : choices) {
      if (key == *given) return value;
      names.push_back(key);
    }
    reject(name, "one of " + format_list(names));
  }

 private:
  struct Given {
    std::string text;
    std::string origin;
  };

  [[noreturn]] void reject(const std::string& name, const std::string& expected) const;
  void read_file(const std::string& path, const Command& command, const std::vector<Command>& all);

  std::string command_;
  std::vector<std::string> operands_;
  std::map<std::string, std::vector<Given>> given_;  // weakest first
  std::map<std::string, std::string> scheduler_variables_;
};

/// The name of one of an option's choices.
template <class Value>
std::string name_in(const std::vector<std::pair<std::string, Value>>& choices, Value value) {
  return std::find_if(choices.begin(), choices.end(), [&](const auto& choice) { return choice.second == value; })
      ->first;
}

std::string help_for(const Command& command);

/// A whole decimal number and nothing else.
std::optional<Index> parse_integer(std::string_view text);

}  // namespace startile::detail
