#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace startile::detail {

/// The variable's value, unless it is unset or empty.
std::optional<std::string> environment(const std::string& name);

/// Changes to the environment that hold while this object lives. StarPU and Open MPI take some settings in no other
/// way.
class ScopedEnvironment {
 public:
  ScopedEnvironment() = default;
  ScopedEnvironment(const ScopedEnvironment&) = delete;
  ScopedEnvironment& operator=(const ScopedEnvironment&) = delete;
  ~ScopedEnvironment();

  /// Gives the variable this value, or none, even if the user has set it.
  void set(const std::string& name, const std::optional<std::string>& value);
  /// Sets the variable unless the user has.
  void set_default(const std::string& name, const std::string& value);

 private:
  std::vector<std::pair<std::string, std::optional<std::string>>> former_;
};

}  // namespace startile::detail
