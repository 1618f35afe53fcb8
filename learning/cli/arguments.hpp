#pragma once

#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "startile/config/runtime.hpp"

namespace startile::learning {

class Arguments;

/// (0, ∞), [0, ∞), (0, 1] and [0, 1).
enum class Range { positive, not_negative, up_to_one, below_one };

struct Option {
  /// The long name, and perhaps ",x" for a short one.
  const char* name;
  /// What the help calls its values, with a space between two; empty for a switch.
  std::string values;
  const char* help;
};

struct Subcommand {
  std::string name;
  /// Optional ones are in brackets.
  std::vector<std::string> operands;
  std::string summary;
  std::vector<Option> options;
  /// Collective. Returns the exit code.
  int (*run)(const Runtime&, const Arguments&);

  [[nodiscard]] std::string usage() const;
  [[nodiscard]] std::string help() const;
};

/// A command line. The last of a repeated option counts. All calls throw InputError for what is wrong in it.
class Arguments {
 public:
  Arguments(const Subcommand& command, const std::vector<std::string>& words);

  [[nodiscard]] std::optional<std::string> operand(std::size_t number) const;
  [[nodiscard]] bool has(const std::string& name) const { return given_.contains(name); }
  /// The values of all its repetitions.
  [[nodiscard]] std::vector<std::string> texts(const std::string& name) const;
  /// The same, split at commas.
  [[nodiscard]] std::vector<std::string> items(const std::string& name) const;
  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  [[nodiscard]] std::optional<Index> whole(const std::string& name, Index least, Index most = Index{1} << 40U) const;
  /// "128,64": each from 1.
  [[nodiscard]] std::optional<std::vector<int>> sizes(const std::string& name) const;
  [[nodiscard]] std::optional<double> real(const std::string& name, Range range) const;
  /// Its place among the choices.
  [[nodiscard]] std::optional<int> choice(const std::string& name, std::span<const char* const> choices) const;

 private:
  [[noreturn]] void reject(const std::string& name, const std::string& expected) const;

  std::vector<std::string> operands_;
  std::map<std::string, std::vector<std::string>> given_;
};

}  // namespace startile::learning
