#include "drivers/report/report.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include "config/message.hpp"

namespace startile::detail {
namespace {

template <class Value>
nlohmann::ordered_json as_json(const Value& value) {
  return value;
}

template <class... Values>
nlohmann::ordered_json as_json(const std::vector<std::pair<std::string, std::variant<Values...>>>& fields);

nlohmann::ordered_json as_json(const Report::Records& records) {
  nlohmann::ordered_json list = nlohmann::ordered_json::array();
  for (const Report::Record& record : records) list.push_back(as_json(record));
  return list;
}

template <class... Values>
nlohmann::ordered_json as_json(const std::vector<std::pair<std::string, std::variant<Values...>>>& fields) {
  nlohmann::ordered_json object;
  for (const auto& [name, field] : fields) {
    object[name] = std::visit([](const auto& value) { return as_json(value); }, field);
  }
  return object;
}

}  // namespace

void Report::field(const std::string& name, Value value) { fields_.emplace_back(name, std::move(value)); }

std::string Report::json() const {
  return as_json(fields_).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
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
