#include "drivers/cli/options.hpp"

#include <algorithm>
#include <boost/program_options.hpp>
#include <cctype>
#include <charconv>
#include <climits>
#include <cmath>
#include <sstream>

#include "config/environment.hpp"
#include "drivers/cli/preset.hpp"

namespace startile::detail {
namespace {

namespace po = boost::program_options;

bool takes(const Command& command, const std::string& name) {
  return std::any_of(command.options.begin(), command.options.end(),
                     [&](const OptionSpec& spec) { return long_name(spec) == name; });
}

std::string variable_for(const std::string& prefix, std::string name) {
  for (char& c : name) c = c == '-' ? '_' : static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return name.starts_with(prefix) ? name : prefix + name;
}

po::options_description describe(const Command& command) {
  po::options_description description("Options", 100, 68);
  for (const OptionSpec& spec : command.options) {
    if (spec.value.empty()) {
      description.add_options()(spec.name.c_str(), spec.help.c_str());
    } else {
      description.add_options()(spec.name.c_str(), po::value<std::string>()->value_name(spec.value), spec.help.c_str());
    }
  }
  description.add_options()("help,h", "show this help");
  return description;
}

std::vector<po::option> parse_arguments(const Command& command, const std::vector<std::string>& arguments) {
  try {
    // An abbreviation that works today could become ambiguous when an option is added.
    const int style = po::command_line_style::default_style ^ po::command_line_style::allow_guessing;
    return po::command_line_parser(arguments).options(describe(command)).style(style).run().options;
  } catch (const po::error& error) {
    refuse("{}; see 'startile {} --help'", error.what(), command.name);
  }
}

/// Takes a number off the front of `text`.
std::optional<double> take_real(std::string_view& text) {
  const std::size_t plus = text.starts_with('+') && !text.starts_with("+-") ? 1 : 0;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data() + plus, text.data() + text.size(), value);
  if (error != std::errc() || !std::isfinite(value)) return std::nullopt;
  text.remove_prefix(end - text.data());
  return value;
}

}  // namespace

std::optional<Index> parse_integer(std::string_view text) {
  Index value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

std::string help_for(const Command& command) {
  std::ostringstream help;
  help << "Usage: " << usage_of(command) << "\n\n"
       << command.summary << "\n\n"
       << describe(command) << "\nExample:\n  " << command.example << '\n';
  return help.str();
}

Options::Options(const Command& command, const std::vector<Command>& all, const std::vector<std::string>& arguments)
    : command_(command.name) {
  for (const OptionSpec& spec : command.options) {
    const std::string variable = variable_for("STARTILE_", long_name(spec));
    if (const auto value = environment(variable)) given_[long_name(spec)].push_back({*value, variable});
  }
  for (const po::option& option : parse_arguments(command, arguments)) {
    if (option.position_key >= 0) {
      operands_.push_back(option.value.at(0));
    } else {
      given_[option.string_key].push_back({option.value.empty() ? "true" : option.value[0], "--" + option.string_key});
    }
  }
  if (const auto path = text("config")) read_file(*path, command, all);

  const auto required = std::count_if(command.operands.begin(), command.operands.end(),
                                      [](const std::string& operand) { return !operand.starts_with('['); });
  if (std::ssize(operands_) < required)
    refuse("{} is missing; usage: {}", command.operands[operands_.size()], usage_of(command));
  if (operands_.size() > command.operands.size()) {
    refuse("{} is one operand too many; usage: {}", quote(operands_[command.operands.size()]), usage_of(command));
  }
}

void Options::read_file(const std::string& path, const Command& command, const std::vector<Command>& all) {
  std::map<std::string, std::vector<Given>> from_file;
  for (const PresetEntry& entry : read_preset(path)) {
    const std::string& section = entry.section;
    const std::string& name = entry.name;
    if (section == "starpu") {
      scheduler_variables_[variable_for("STARPU_", name)] = entry.value;
      continue;
    }
    const auto applies = [&](const Command& to) { return (section.empty() || section == to.name) && takes(to, name); };
    if (name == "config" || std::none_of(all.begin(), all.end(), applies)) {
      refuse("{}: there is no option {}{}", path, quote(name),
             section.empty() ? "" : " in a section " + quote(section));
    }
    if (applies(command)) from_file[name].push_back({entry.value, fmt::format("{}: {}", path, name)});
  }
  for (const auto& [name, values] : from_file) given_[name].insert(given_[name].begin(), values.begin(), values.end());
}

void Options::reject(const std::string& name, const std::string& expected) const {
  const Given& given = given_.at(name).back();
  refuse("{} must be {}, not {}", given.origin, expected, quote(given.text));
}

std::optional<std::string> Options::text(const std::string& name) const {
  const auto found = given_.find(name);
  if (found == given_.end()) return std::nullopt;
  return found->second.back().text;
}

std::vector<std::string> Options::texts(const std::string& name) const {
  std::vector<std::string> all;
  if (const auto found = given_.find(name); found != given_.end()) {
    for (const Given& given : found->second) all.push_back(given.text);
  }
  return all;
}

bool Options::flag(const std::string& name) const {
  return choice<bool>(name, {{"true", true},
                             {"false", false},
                             {"yes", true},
                             {"no", false},
                             {"on", true},
                             {"off", false},
                             {"1", true},
                             {"0", false}})
      .value_or(false);
}

std::optional<Index> Options::integer(const std::string& name, Index least) const {
  const std::optional<std::string> given = text(name);
  if (!given) return std::nullopt;
  const std::optional<Index> value = parse_integer(*given);
  if (!value || *value < least) reject(name, fmt::format("a whole number of at least {}", least));
  return value;
}

std::optional<double> Options::tolerance(const std::string& name) const {
  const std::optional<std::complex<double>> value = scalar(name);
  if (!value) return std::nullopt;
  if (value->real() < 0 || value->imag() != 0) reject(name, "a number of at least 0");
  return value->real();
}

std::optional<std::complex<double>> Options::scalar(const std::string& name) const {
  const std::optional<std::string> given = text(name);
  if (!given) return std::nullopt;
  std::string_view rest = *given;
  const auto only_unit_left = [&rest] { return rest == "j" || rest == "i"; };
  if (const std::optional<double> first = take_real(rest)) {
    if (rest.empty()) return *first;
    if (only_unit_left()) return std::complex(0.0, *first);
    const bool has_sign = rest.starts_with('+') || rest.starts_with('-');
    if (const auto second = take_real(rest); has_sign && second && only_unit_left())
      return std::complex(*first, *second);
  }
  reject(name, "a finite number");
}

std::optional<std::pair<int, int>> Options::pair(const std::string& name) const {
  const std::optional<std::string> given = text(name);
  if (!given) return std::nullopt;
  const std::size_t cross = given->find('x');
  const Index first = parse_integer(given->substr(0, cross)).value_or(0);
  const Index second = cross == std::string::npos ? 0 : parse_integer(given->substr(cross + 1)).value_or(0);
  if (std::min(first, second) < 1 || std::max(first, second) > INT_MAX)
    reject(name, "two positive numbers, such as 2x3");
  return std::pair{static_cast<int>(first), static_cast<int>(second)};
}

}  // namespace startile::detail
