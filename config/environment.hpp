#pragma once

#include <optional>
#include <string>
#include <vector>

namespace startile::detail {

/// The variable's value, unless it is unset or empty.
std::optional<std::string> environment(const std::string& name);

/// Environment variables that hold while this object lives. StarPU and Open MPI take some settings in no other way.
class EnvironmentDefaults {
 public:
  EnvironmentDefaults() = default;
  EnvironmentDefaults(const EnvironmentDefaults&) = delete;
  EnvironmentDefaults& operator=(const EnvironmentDefaults&) = delete;
  ~EnvironmentDefaults();

  /// Sets the variable unless the user has.
  void set(const std::string& name, const std::string& value);

 private:
  std::vector<std::string> names_;
};

/// Gives an environment variable another value, or none, while it lives, even if the user set it.
class VariableOverride {
 public:
  VariableOverride(std::string name, const std::optional<std::string>& value);
  VariableOverride(const VariableOverride&) = delete;
  VariableOverride& operator=(const VariableOverride&) = delete;
  ~VariableOverride();

 private:
  std::string name_;
  std::optional<std::string> former_;
};

}  // namespace startile::detail
