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

}  // namespace startile::detail
