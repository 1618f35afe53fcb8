#include "data/trace/records.hpp"

#include <algorithm>
#include <charconv>

#include "data/io/number.hpp"
#include "data/io/text_scan.hpp"

namespace startile::detail {
namespace {

std::string_view without_blanks(std::string_view text) {
  skip_blanks(text);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

template <class Integer>
bool parse_whole(std::string_view word, Integer& value, int base) {
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value, base);
  return error == std::errc() && end == word.data() + word.size();
}

}  // namespace

const std::string* Record::find(std::string_view field) const {
  const auto found =
      std::find_if(fields_.begin(), fields_.end(), [&](const auto& pair) { return pair.first == field; });
  return found == fields_.end() ? nullptr : &found->second;
}

std::string_view Record::text(std::string_view field) const {
  const std::string* value = find(field);
  if (value == nullptr) refuse_line("the record has no {}", field);
  return *value;
}

std::vector<std::string_view> Record::words(std::string_view field) const {
  return split_words(has(field) ? text(field) : "");
}

Index Record::integer(std::string_view field, Index least, Index most) const {
  return integer_in(field, text(field), least, most);
}

std::uint64_t Record::hexadecimal(std::string_view field) const {
  std::uint64_t value = 0;
  if (!parse_whole(text(field), value, 16)) refuse_line("{} must be hexadecimal, not {}", field, quote(text(field)));
  return value;
}

double Record::seconds(std::string_view field) const { return seconds_in(field, text(field)); }

void Record::add(std::string_view field, std::string_view value) {
  if (has(field)) refuse_line("the record has a second {}", quote(field));
  fields_.emplace_back(field, value);
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (skip_blanks(text); !text.empty(); skip_blanks(text)) {
    words.push_back(text.substr(0, text.find_first_of(" \t")));
    text.remove_prefix(words.back().size());
  }
  return words;
}

Index integer_in(std::string_view field, std::string_view word, Index least, Index most) {
  Index value = 0;
  if (!parse_whole(word, value, 10) || value < least || value > most) {
    refuse_line("{} must be a whole number from {} to {}, not {}", field, least, most, quote(word));
  }
  return value;
}

double real_in(std::string_view field, std::string_view word, double most, std::string_view meaning) {
  std::string_view rest = word;
  double value = 0;
  if (!take_plain_real(rest, value) || !rest.empty() || !(value >= 0 && value <= most))
    refuse_line("{} must be {}, not {}", field, meaning, quote(word));
  return value;
}

double seconds_in(std::string_view field, std::string_view word) {
  constexpr double latest = 1e12;  // 30 years; nanoseconds still fit an Index
  return real_in(field, word, latest, "a time in milliseconds") / 1000;
}

void read_records(const std::string& path, const std::function<void(const Record&)>& visit) {
  Record record;
  Index record_start = 0;
  const auto end_record = [&] {
    try {
      if (!record.empty()) visit(record);
    } catch (const LineError& error) {
      refuse("{}:{}: {}", path, record_start, error.what());
    }
    record.clear();
  };
  scan_head({path, longest_trace_line}, [&](std::string_view line, TextPlace place) {
    line = without_blanks(line);
    if (record.empty()) record_start = place.line;
    if (line.empty()) {
      end_record();
    } else if (!line.starts_with('#')) {
      const std::size_t colon = line.find(':');
      if (colon == nowhere) refuse_line("expected 'Field: value', not {}", quote(line));
      record.add(without_blanks(line.substr(0, colon)), without_blanks(line.substr(colon + 1)));
    }
    return true;
  });
  end_record();
}

}  // namespace startile::detail
