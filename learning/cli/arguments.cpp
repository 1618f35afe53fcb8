#include "learning/cli/arguments.hpp"

#include <boost/program_options.hpp>
#include <charconv>
#include <cmath>
#include <sstream>

#include "learning/data/refuse.hpp"

namespace startile::learning {
namespace {

namespace po = boost::program_options;

/// Takes exactly so many words.
class Words final : public po::typed_value<std::vector<std::string>> {
 public:
  explicit Words(const std::string& names) : typed_value(nullptr), count_(1 + std::ranges::count(names, ' ')) {
    value_name(names);
  }

  [[nodiscard]] unsigned min_tokens() const override { return count_; }
  [[nodiscard]] unsigned max_tokens() const override { return count_; }

 private:
  unsigned count_;
};

po::options_description description_of(const Subcommand& command) {
  po::options_description description("Options", 110, 70);
  for (const auto& [name, values, help] : command.options)
    values.empty() ? description.add_options()(name, help) : description.add_options()(name, new Words(values), help);
  description.add_options()("help,h", "show this help");
  return description;
}

std::vector<po::option> parse_words(const Subcommand& command, const std::vector<std::string>& words) {
  try {
    // An abbreviation that works today could become ambiguous when an option is added.
    const int style = po::command_line_style::default_style ^ po::command_line_style::allow_guessing;
    return po::command_line_parser(words).options(description_of(command)).style(style).run().options;
  } catch (const po::error& error) {
    refuse("{}; see 'startile-learn {} --help'", error.what(), command.name);
  }
}

template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

void split_at_commas(const std::string& text, std::vector<std::string>& items) {
  std::istringstream list(text + ",");
  for (std::string item; std::getline(list >> std::ws, item, ',');) items.push_back(item);
}

}  // namespace

std::string Subcommand::usage() const {
  return fmt::format("startile-learn {} {} [options]", name, fmt::join(operands, " "));
}

std::string Subcommand::help() const {
  std::ostringstream text;
  text << "Usage: " << usage() << "\n\n" << summary << "\n\n" << description_of(*this);
  return text.str();
}

Arguments::Arguments(const Subcommand& command, const std::vector<std::string>& words) {
  for (const po::option& option : parse_words(command, words)) {
    std::vector<std::string>& values = option.position_key >= 0 ? operands_ : given_[option.string_key];
    values.insert(values.end(), option.value.begin(), option.value.end());
  }
  const std::vector<std::string>& wanted = command.operands;
  if (operands_.size() > wanted.size())
    refuse("{:?} is one operand too many; usage: {}", operands_[wanted.size()], command.usage());
  if (operands_.size() < wanted.size() && !wanted[operands_.size()].starts_with('['))
    refuse("{} is missing; usage: {}", wanted[operands_.size()], command.usage());
}

std::optional<std::string> Arguments::operand(std::size_t number) const {
  return number < operands_.size() ? std::optional(operands_[number]) : std::nullopt;
}

std::vector<std::string> Arguments::texts(const std::string& name) const {
  return has(name) ? given_.at(name) : std::vector<std::string>();
}

std::vector<std::string> Arguments::items(const std::string& name) const {
  std::vector<std::string> all;
  for (const std::string& list : texts(name)) split_at_commas(list, all);
  return all;
}

std::optional<std::string> Arguments::text(const std::string& name) const {
  return has(name) ? std::optional(given_.at(name).back()) : std::nullopt;
}

std::optional<Index> Arguments::whole(const std::string& name, Index least, Index most) const {
  if (!has(name)) return std::nullopt;
  const std::optional<Index> value = number_in<Index>(*text(name));
  if (!value || *value < least || *value > most) reject(name, fmt::format("a whole number from {} to {}", least, most));
  return value;
}

std::optional<std::vector<int>> Arguments::sizes(const std::string& name) const {
  if (!has(name)) return std::nullopt;
  std::vector<std::string> list;
  split_at_commas(*text(name), list);
  std::vector<int> values(list.size());
  std::transform(list.begin(), list.end(), values.begin(),
                 [](const std::string& item) { return number_in<int>(item).value_or(0); });
  if (std::ranges::min(values) < 1) reject(name, "positive whole numbers, such as 100 or 200,200");
  return values;
}

std::optional<double> Arguments::real(const std::string& name, Range range) const {
  if (!has(name)) return std::nullopt;
  const double x = number_in<double>(*text(name)).value_or(NAN);
  const std::array<std::pair<bool, const char*>, 4> ranges{{{x > 0, "a number above 0"},
                                                            {x >= 0, "a number of at least 0"},
                                                            {x > 0 && x <= 1, "a number above 0 and at most 1"},
                                                            {x >= 0 && x < 1, "a number from 0 to below 1"}}};
  const auto [fits, words] = ranges.at(static_cast<std::size_t>(range));
  if (!fits || std::isinf(x)) reject(name, words);
  return x;
}

std::optional<int> Arguments::choice(const std::string& name, std::span<const char* const> choices) const {
  if (!has(name)) return std::nullopt;
  const auto found = std::find(choices.begin(), choices.end(), *text(name));
  if (found == choices.end()) reject(name, fmt::format("one of {}", fmt::join(choices, ", ")));
  return static_cast<int>(found - choices.begin());
}

void Arguments::reject(const std::string& name, const std::string& expected) const {
  refuse("--{} must be {}, not {:?}", name, expected, *text(name));
}

}  // namespace startile::learning
