// What the recorder and the reader of traces agree on: the files' names, their seals, and the labels of tasks.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "startile/config/scalar.hpp"

namespace startile::detail {

/// Throws InputError if this StarPU was built without FxT.
void require_fxt();

/// A rank's FxT file, STEM_RANK.
struct TraceFile {
  std::filesystem::path path;
  std::string stem;
  Index rank = 0;
};

/// The stem that StarPU would choose in this environment.
std::string trace_stem();
std::filesystem::path trace_file(const std::filesystem::path& folder, const std::string& stem, Index rank);
/// The files with that stem or with any user's default one. Throws InputError if the folder cannot be listed.
std::vector<TraceFile> trace_files_in(const std::filesystem::path& folder);

/// Startile's last event in a rank's file. FxT cannot tell a file that was cut short from a whole one.
struct TraceSeal {
  /// The same on all ranks of a run.
  Index run = 0;
  Index rank = 0;
  Index ranks = 0;
  /// StarPU numbers the CUDA workers first.
  Index cuda_workers = 0;
  Index cpu_workers = 0;
  /// Tasks with a tile, and messages received.
  Index tasks = 0;
  Index messages = 0;
  /// The kind of each of StarPU's memory nodes, such as "RAM CUDA CUDA".
  std::string memories;
};

std::string text_of(const TraceSeal& seal);
/// Throws InputError if the file has none.
TraceSeal read_seal(const std::filesystem::path& file);

struct TilePlace {
  Index i = 0;
  Index j = 0;
};

/// A task's tile travels in its StarPU tag, where 0 means none.
std::uint64_t tag_of_tile(TilePlace tile);
std::optional<TilePlace> tile_of_tag(std::uint64_t tag);

/// The name of the empty task that follows each receive.
inline constexpr auto receipt_name = "_startile_receipt";

}  // namespace startile::detail
