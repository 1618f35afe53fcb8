#include "data/io/hpcg_dat.hpp"

#include <charconv>

#include "data/io/text_scan.hpp"

namespace startile::detail {
namespace {

/// Exactly `count` whole numbers must start the line.
Triple leading_counts(std::string_view line, int count, std::string_view what) {
  Triple numbers{};
  std::string_view rest = line;
  for (int k = 0; k < count; ++k) {
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), numbers.at(k));
    rest.remove_prefix(end - rest.data());
    const bool ends = rest.empty() || is_blank(rest.front()) || rest.front() == '#';
    skip_blanks(rest);
    const bool one_more = k + 1 == count && !rest.empty() && rest.front() >= '0' && rest.front() <= '9';
    if (error != std::errc() || !ends || one_more || numbers.at(k) < 0)
      refuse_line("expected {}, not {}", what, quote(line));
  }
  return numbers;
}

}  // namespace

HpcgDat read_hpcg_dat(const std::string& path) {
  constexpr Index longest = 1 << 16;
  HpcgDat dat;
  int found = 0;
  scan_head({path, longest, longest, "too much for an hpcg.dat"}, [&](std::string_view line, TextPlace place) {
    skip_blanks(line);
    if (place.line <= 2 || line.empty() || line.starts_with('#')) return true;
    if (found == 0) dat.local = leading_counts(line, 3, "the local grid, such as 104 104 104");
    if (found == 1) dat.seconds = leading_counts(line, 1, "a whole number of seconds")[0];
    if (found == 2) dat.ranks = leading_counts(line, 3, "the grid of ranks, such as 2 2 1");
    return ++found < 3;
  });
  if (found == 0) refuse("{}: expected two lines of text, and then the local grid, such as 104 104 104", path);
  if (dat.ranks == Triple{}) dat.ranks.reset();  // zeros leave the choice open
  return dat;
}

}  // namespace startile::detail
