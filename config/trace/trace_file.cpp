#include "config/trace/trace_file.hpp"

#include <starpu_config.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>
#include <sstream>

#include "config/environment.hpp"
#include "config/message.hpp"

namespace startile::detail {
namespace {

constexpr std::string_view default_stem_start = "prof_file_";
constexpr std::string_view seal_start = "startile-seal";

std::optional<TraceSeal> parse_seal(std::string_view text) {
  std::istringstream words(std::string(text.substr(0, text.find('\0'))));
  TraceSeal seal;
  std::string start;
  words >> start >> seal.run >> seal.rank >> seal.ranks >> seal.cuda_workers >> seal.cpu_workers >> seal.tasks >>
      seal.messages >> std::ws;
  std::getline(words, seal.memories, '.');
  return words.good() && seal.rank >= 0 && seal.rank < seal.ranks ? std::optional(seal) : std::nullopt;
}

}  // namespace

void require_fxt() {
#ifndef STARPU_USE_FXT
  refuse("traces need a StarPU configured with --enable-fxt, and this one was not; scripts/build-starpu builds one");
#endif
}

std::string trace_stem() {
  return environment("STARPU_FXT_SUFFIX").value_or(std::string(default_stem_start) + environment("USER").value_or(""));
}

std::filesystem::path trace_file(const std::filesystem::path& folder, const std::string& stem, Index rank) {
  return folder / fmt::format("{}_{}", stem, rank);
}

std::vector<TraceFile> trace_files_in(const std::filesystem::path& folder) {
  const std::string own_stem = trace_stem();
  std::vector<TraceFile> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    const std::size_t cut = name.rfind('_');
    if (cut == std::string::npos) continue;
    TraceFile file{entry->path(), name.substr(0, cut), -1};
    std::from_chars(name.data() + cut + 1, name.data() + name.size(), file.rank);
    const bool known_stem = file.stem == own_stem || file.stem.starts_with(default_stem_start);
    if (known_stem && file.rank >= 0 && trace_file({}, file.stem, file.rank) == name) files.push_back(file);
  }
  if (error) refuse("{}: {}", folder.string(), error.message());
  return files;
}

std::string text_of(const TraceSeal& seal) {
  return fmt::format("{} {} {} {} {} {} {} {} {}.", seal_start, seal.run, seal.rank, seal.ranks, seal.cuda_workers,
                     seal.cpu_workers, seal.tasks, seal.messages, seal.memories);
}

// FxT stores strings as they are, and only StarPU's shutdown follows this one, so the search starts at the end.
TraceSeal read_seal(const std::filesystem::path& file) {
  constexpr Index step = Index{1} << 20U;
  constexpr Index overlap = 1024;
  std::error_code error;
  const auto size = static_cast<Index>(std::filesystem::file_size(file, error));
  if (error) refuse("{}: {}", file.string(), error.message());
  if (size == 0) refuse("{}: the file is empty: its run is still going, or was killed", file.string());
  std::ifstream input(file, std::ios::binary);
  for (Index end = size; end > 0; end -= step) {
    const Index begin = std::max<Index>(end - step, 0);
    std::string bytes(std::min(end + overlap, size) - begin, '\0');
    if (!input.seekg(begin).read(bytes.data(), std::ssize(bytes))) {
      refuse("{}: cannot read: {}", file.string(), std::strerror(errno));
    }
    const std::size_t found = bytes.rfind(seal_start);
    if (found == std::string::npos) continue;
    if (const auto seal = parse_seal(std::string_view(bytes).substr(found, overlap))) return *seal;
  }
  refuse("{}: the file is cut short, or is not a trace of Startile; record it again", file.string());
}

std::uint64_t tag_of_tile(TilePlace tile) {
  return static_cast<std::uint64_t>(tile.i + 1) << 32U | static_cast<std::uint32_t>(tile.j);
}

std::optional<TilePlace> tile_of_tag(std::uint64_t tag) {
  if (tag >> 32U == 0) return std::nullopt;
  return TilePlace{static_cast<Index>(tag >> 32U) - 1, static_cast<std::uint32_t>(tag)};
}

}  // namespace startile::detail
