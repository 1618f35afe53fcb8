#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "config/starpu/bus_model.hpp"

namespace startile::detail {

/// A file that keeps its lock until it is closed.
using LockedFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// Where StarPU keeps what it measured of this host's buses and codelets. StarPU aborts on a file there that it
/// cannot write, lock or parse, so this makes sure of all three before it starts.
class ModelFolder {
 public:
  /// STARPU_PERF_MODEL_DIR, else StarPU's folder in the home if that can serve, else one in the temporary folder.
  /// Throws SystemError if that cannot serve either.
  ModelFolder();

  /// What StarPU is told.
  [[nodiscard]] const std::filesystem::path& path() const { return has_own_buses() ? with_own_buses_ : path_; }

  /// Writes the buses' files, so that StarPU has nothing to measure. They go to a folder for hosts of this shape, which
  /// shares the codelets' models. `gpu` is measured if none has been, or if `anew`. Throws SystemError.
  void describe_buses(const HostShape& shape, std::optional<int> gpu, bool anew);
  [[nodiscard]] bool has_own_buses() const { return !with_own_buses_.empty(); }

  /// Removes damaged files, which StarPU then measures anew. If the buses need measuring, returns a lock to hold
  /// until StarPU has started: it keeps other jobs on this host from reading files that are half written.
  [[nodiscard]] LockedFile mend() const;

 private:
  /// Why StarPU could not work in the folder; empty if it can.
  [[nodiscard]] std::string obstacle() const;
  [[nodiscard]] std::filesystem::path bus_file(const std::string& kind) const;
  [[nodiscard]] std::filesystem::path codelet_folder() const;
  [[nodiscard]] std::vector<std::filesystem::path> codelet_files() const;

  std::string host_;
  std::filesystem::path path_;
  std::filesystem::path with_own_buses_;
};

}  // namespace startile::detail
