#include "data/io/array_file.hpp"

#include <algorithm>
#include <numeric>

#include "config/message.hpp"

namespace startile::detail {
namespace {

using Places = std::vector<std::size_t>;

template <class Test>
Places those(const std::vector<NamedArray>& arrays, const Test& test) {
  Places places(arrays.size());
  std::iota(places.begin(), places.end(), 0);
  std::erase_if(places, [&](std::size_t k) { return !test(arrays[k]); });
  return places;
}

/// Scalars and empty arrays count only in a file that has nothing larger.
Places candidates(const std::vector<NamedArray>& arrays) {
  const Places large = those(arrays, [](const NamedArray& array) {
    return !array.incidental && array.rows != 0 && array.cols != 0 && (array.rows != 1 || array.cols != 1);
  });
  return large.empty() ? those(arrays, [](const NamedArray& array) { return !array.incidental; }) : large;
}

Places with_role(const std::vector<NamedArray>& arrays, const Wish& wish) {
  return those(arrays, [&](const NamedArray& array) { return !wish.role.empty() && array.role == wish.role; });
}

Places with_fitting_shape(const std::vector<NamedArray>& arrays, const Wish& wish) {
  Places places = wish.role.empty() ? Places() : candidates(arrays);
  std::erase_if(places, [&](std::size_t k) {
    const NamedArray& array = arrays[k];
    const bool is_vector = std::min(array.rows, array.cols) == 1;
    if (array.rows < 0 || k == wish.matrix) return true;
    if (wish.role == "A") return is_vector;
    if (!wish.length) return false;
    return !is_vector || std::max(array.rows, array.cols) != wish.length || array.role == "x" || array.role == "x0";
  });
  return places;
}

/// "holds 2 arrays ('A', 'b'); pick one: f.npz:A (3x3), :b (3x1)".
std::string listing(const std::string& path, const std::vector<NamedArray>& arrays, const Places& places,
                    const std::string& role) {
  if (places.empty()) return arrays.empty() ? "holds no array" : "holds no array that is a matrix of numbers";
  std::vector<std::string> names;
  std::vector<std::string> operands;
  for (const std::size_t k : std::span(places).first(std::min<std::size_t>(places.size(), 20))) {
    const NamedArray& array = arrays[k];
    const std::string& quoted = names.emplace_back(quote(array.name));
    const std::string shape = fmt::format(" ({}x{}{})", array.rows, array.cols, array.sparse ? ", sparse" : "");
    operands.push_back(fmt::format(":{}{}", quoted.substr(1, quoted.size() - 2), array.rows < 0 ? "" : shape));
  }
  return fmt::format("holds {} ({}{}); pick one{}: {}{}", counted(std::ssize(places), "array"), format_list(names),
                     names.size() < places.size() ? ", ..." : "", role.empty() ? "" : " as " + role, path,
                     format_list(operands));
}

}  // namespace

std::size_t find_array(const std::string& path, const std::vector<NamedArray>& arrays, const std::string& name) {
  const Places named = those(arrays, [&](const NamedArray& array) { return array.name == name; });
  if (!named.empty()) return named.back();  // as loading them all in turn would leave it
  const Places usable = those(arrays, [](const NamedArray& array) { return !array.name.empty() && array.rows >= 0; });
  refuse("{}: has no array {}; it {}", path, quote(name), listing(path, arrays, usable, ""));
}

std::size_t choose_array(const std::string& path, const std::vector<NamedArray>& arrays, const Wish& wish,
                         Notes& notes) {
  if (arrays.size() == 1) return 0;
  const Places all = candidates(arrays);
  const Places named = with_role(arrays, wish);
  if (named.size() == 1) return named[0];
  if (all.size() == 1) return all[0];
  const Places fitting = with_fitting_shape(arrays, wish);
  if (fitting.size() != 1) refuse("{}: {}", path, listing(path, arrays, all, wish.role));
  notes.push_back(fmt::format("{}: took {} as {}", path, quote(arrays[fitting[0]].name), wish.role));
  return fitting[0];
}

bool offers_array(const std::string& path, const std::vector<NamedArray>& arrays, const Wish& wish, Notes& notes) {
  Places named = with_role(arrays, wish);
  std::erase(named, wish.matrix);
  if (!named.empty() || !with_fitting_shape(arrays, wish).empty()) return true;
  if (candidates(arrays).size() > 1)
    notes.push_back(fmt::format("{0}: took none of its arrays as {1}; {0}:NAME picks one", path, wish.role));
  return false;
}

}  // namespace startile::detail
