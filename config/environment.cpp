#include "config/environment.hpp"

#include <cstdlib>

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

ScopedEnvironment::~ScopedEnvironment() {
  for (; !former_.empty(); former_.pop_back()) set_variable(former_.back().first, former_.back().second);
}

void ScopedEnvironment::set(const std::string& name, const std::optional<std::string>& value) {
  const char* former = std::getenv(name.c_str());
  former_.emplace_back(name, former != nullptr ? std::optional<std::string>(former) : std::nullopt);
  set_variable(name, value);
}

void ScopedEnvironment::set_default(const std::string& name, const std::string& value) {
  if (!environment(name)) set(name, value);
}

}  // namespace startile::detail
