// Boost's reader of such files knows neither quotes nor ';', and reports no line numbers.
#include "drivers/cli/preset.hpp"

#include <boost/algorithm/string/trim.hpp>

#include "config/message.hpp"
#include "data/io/text_scan.hpp"

namespace startile::detail {
namespace {

std::string without_blanks(std::string_view text) { return boost::trim_copy(std::string(text)); }

/// '#' starts one anywhere, and ';' where it starts a word.
std::string without_comment(std::string_view text) {
  const std::size_t start = text.starts_with(';') ? 0 : std::min({text.find('#'), text.find(" ;"), text.find("\t;")});
  return without_blanks(text.substr(0, start));
}

std::string preset_value(std::string_view text) {
  skip_blanks(text);
  if (!text.starts_with('"') && !text.starts_with('\'')) return without_comment(text);
  const std::size_t end = text.find(text.front(), 1);
  if (end == nowhere || !without_comment(text.substr(end + 1)).empty()) {
    refuse_line("expected one value between a pair of quotes, not {}", quote(text));
  }
  return std::string(text.substr(1, end - 1));
}

}  // namespace

std::vector<PresetEntry> read_preset(const std::string& path) {
  constexpr Index longest = 1 << 20;
  if (InputFile(path).size() > longest) refuse("{}: too large for a file of options", path);
  std::vector<PresetEntry> entries;
  std::string section;
  scan_head(
      {path, longest, longest, "too much for a file of options"}, [&](std::string_view line, TextPlace /*place*/) {
        skip_blanks(line);
        const std::string bare = lower_case(without_comment(line));
        const std::size_t equals = bare.find('=', 1);
        if (bare.starts_with('[') && bare.ends_with(']')) {
          section = without_blanks(std::string_view(bare).substr(1, bare.size() - 2));
        } else if (equals != nowhere) {
          const std::string key = (section.empty() ? "" : section + ".") + without_blanks(bare.substr(0, equals));
          const std::size_t dot = key.find('.');  // "gemm.type" is short for a section
          entries.push_back(
              {dot == nowhere ? "" : key.substr(0, dot), key.substr(dot + 1), preset_value(line.substr(equals + 1))});
        } else if (!bare.empty()) {
          refuse_line("expected 'name = value' or '[section]', not {}", quote(line));
        }
        return true;
      });
  return entries;
}

}  // namespace startile::detail
