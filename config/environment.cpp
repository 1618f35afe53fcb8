#include "config/environment.hpp"

#include <cstdlib>

namespace startile::detail {

std::optional<std::string> environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

EnvironmentDefaults::~EnvironmentDefaults() {
  for (const std::string& name : names_) unsetenv(name.c_str());
}

void EnvironmentDefaults::set(const std::string& name, const std::string& value) {
  if (environment(name)) return;
  setenv(name.c_str(), value.c_str(), 1);
  names_.push_back(name);
}

}  // namespace startile::detail
