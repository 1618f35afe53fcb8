#include "data/trace/load.hpp"

#include "config/message.hpp"
#include "data/trace/conversion_reader.hpp"

namespace startile::detail {

LoadedTrace load_trace(const std::filesystem::path& folder) {
  if (const std::optional<Recording> recording = find_recording(folder)) return {read_recording(*recording), recording};
  if (std::error_code error; !std::filesystem::exists(folder / "ranks.rec", error)) {
    refuse("{0}: there is no trace in this folder; record one by adding --trace {0} to a command", folder.string());
  }
  return {read_conversion(folder), std::nullopt};
}

}  // namespace startile::detail
