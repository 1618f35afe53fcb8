#include "config/environment.hpp"

#include <cstdlib>
#include <utility>

namespace startile::detail {
namespace {

void set_variable(const std::string& name, const std::optional<std::string>& value) {
  value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
}

}  // namespace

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

VariableOverride::VariableOverride(std::string name, const std::optional<std::string>& value)
    : name_(std::move(name)), former_(environment(name_)) {
  set_variable(name_, value);
}

VariableOverride::~VariableOverride() { set_variable(name_, former_); }

}  // namespace startile::detail
