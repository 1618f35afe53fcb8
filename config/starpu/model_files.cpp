#include "config/starpu/model_files.hpp"

#include <cmath>
#include <cstdlib>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <vector>

namespace startile::detail {
namespace {

/// The numbers outside comments, unless there is other text or the last line is cut short.
std::optional<std::vector<double>> numbers_of_model(std::string_view text) {
  if (!text.ends_with('\n') || text.find('\0') != std::string_view::npos) return std::nullopt;
  std::vector<double> numbers;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line.substr(0, line.find('#')));
    for (std::string word; words >> word;) {
      char* end = nullptr;
      numbers.push_back(std::strtod(word.c_str(), &end));
      const bool is_footprint = word.size() == 8 && word.find_first_not_of("0123456789abcdef") == std::string::npos;
      if (*end != '\0' && !is_footprint) return std::nullopt;
    }
  }
  return numbers;
}

/// Walks through a file's numbers. Past their end, or after a wrong count, all counts are 0.
class ModelWalk {
 public:
  explicit ModelWalk(std::vector<double> numbers) : numbers_(std::move(numbers)) {}

  std::size_t count() {
    const double number = next_ < numbers_.size() ? numbers_[next_++] : -1;
    sound_ = sound_ && number >= 0 && number < 1e9 && number == std::floor(number);
    return sound_ ? static_cast<std::size_t>(number) : 0;
  }
  void skip(std::size_t numbers) { next_ += numbers; }
  [[nodiscard]] bool sound() const { return sound_; }
  [[nodiscard]] bool at_end() const { return next_ == numbers_.size(); }

 private:
  std::vector<double> numbers_;
  std::size_t next_ = 0;
  bool sound_ = true;
};

}  // namespace

bool is_whole_codelet_model(std::string_view text) {
  constexpr std::size_t per_device = 3;
  constexpr std::size_t per_regression = 12;
  constexpr std::size_t per_entry = 8;
  ModelWalk walk(numbers_of_model(text).value_or(std::vector<double>()));
  if (walk.count() != codelet_model_version) return false;
  std::set<std::vector<std::size_t>> seen;
  for (std::size_t combinations = walk.count(); combinations > 0 && walk.sound(); --combinations) {
    std::vector<std::size_t> devices;
    for (std::size_t k = per_device * walk.count(); k > 0 && walk.sound(); --k) devices.push_back(walk.count());
    if (!seen.insert(devices).second) return false;
    for (std::size_t implementations = walk.count(); implementations > 0 && walk.sound(); --implementations) {
      const std::size_t entries = walk.count();
      walk.skip(per_regression);
      const std::size_t coefficients = walk.count();
      walk.skip(coefficients + per_entry * entries);
    }
  }
  return walk.sound() && walk.at_end();
}

bool is_whole_bus_file(std::string_view text, std::size_t least) {
  const std::optional<std::vector<double>> numbers = numbers_of_model(text);
  return numbers && numbers->size() >= least;
}

}  // namespace startile::detail
