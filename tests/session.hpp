// The runtime that tests share, and a folder for their files.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "config/mpi/communicator.hpp"
#include "startile/config/runtime.hpp"

namespace startile::test {

inline std::optional<Runtime>& running() {
  static std::optional<Runtime> runtime;
  return runtime;
}

inline const Runtime& runtime() {
  if (!running()) running().emplace();
  return *running();
}

/// Makes way for a test that starts its own.
inline void stop_runtime() { running().reset(); }

/// An empty folder that all ranks share. Collective.
class Folder {
 public:
  Folder() {
    std::string name = std::filesystem::temp_directory_path() / "startile-test-XXXXXX";
    if (world_.rank() == 0 && mkdtemp(name.data()) == nullptr) std::abort();
    path_ = world_.broadcast(name);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    world_.barrier();
    std::error_code ignored;
    if (world_.rank() == 0) std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }

  /// Returns the file's path.
  std::string write(const std::string& name, const std::string& contents) const {  // NOLINT(modernize-use-nodiscard)
    world_.barrier();
    if (world_.rank() == 0) {
      std::filesystem::create_directories((path_ / name).parent_path());
      std::ofstream(path_ / name, std::ios::binary) << contents;
    }
    world_.barrier();
    return path_ / name;
  }

 private:
  detail::Communicator world_;
  std::filesystem::path path_;
};

}  // namespace startile::test
