#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "startile/config/scalar.hpp"

namespace startile::detail {

/// What a command tells: fields for --json, and aligned lines for people.
class Report {
 public:
  using Names = std::vector<std::string>;
  using Counts = std::map<std::string, std::map<std::string, Index>>;
  /// An object of plain fields, and a list of such.
  using Record = std::vector<std::pair<std::string, std::variant<Index, double, std::string>>>;
  using Records = std::vector<Record>;
  using Value = std::variant<bool, Index, double, std::string, std::vector<Index>, Names, std::map<std::string, Names>,
                             Counts, Records>;

  /// A number that is not finite becomes null.
  void field(const std::string& name, Value value);
  void line(std::string label, std::string text) { lines_.emplace_back(std::move(label), std::move(text)); }

  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::string text() const;

 private:
  std::vector<std::pair<std::string, Value>> fields_;
  std::vector<std::pair<std::string, std::string>> lines_;
};

/// Writes to standard output. Throws SystemError if that fails.
void print(const std::string& text);

}  // namespace startile::detail
