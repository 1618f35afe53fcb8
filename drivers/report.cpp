#include "drivers/report.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include "config/message.hpp"

namespace startile::detail {

void Report::field(const std::string& name, Value value) { fields_.emplace_back(name, std::move(value)); }

std::string Report::json() const {
  nlohmann::ordered_json object;
  for (const auto& field : fields_) {
    std::visit([&](const auto& value) { object[field.first] = value; }, field.second);
  }
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

std::string Report::text() const {
  std::size_t width = 0;
  for (const auto& line : lines_) width = std::max(width, line.first.size());
  std::string text;
  for (const auto& [label, line] : lines_) text += fmt::format("{:{}}  {}\n", label, width, line);
  return text;
}

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    fail("cannot write to standard output: {}", std::strerror(errno));
  }
}

}  // namespace startile::detail
