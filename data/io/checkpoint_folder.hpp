#pragma once

#include <string>
#include <vector>

#include "config/mpi/communicator.hpp"

namespace startile::detail {

/// A folder of numbered checkpoints, which one run at a time may use. All calls are collective.
class CheckpointFolder {
 public:
  /// Makes the folder if need be. Throws InputError if it cannot be written, or another run has it.
  CheckpointFolder(const Communicator& ranks, std::string path);
  CheckpointFolder(const CheckpointFolder&) = delete;
  CheckpointFolder& operator=(const CheckpointFolder&) = delete;
  ~CheckpointFolder();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string file(Index number) const;
  /// Newest first.
  [[nodiscard]] std::vector<Index> numbers() const;
  /// Makes sure that the newest one's name is on the disk, and then removes all checkpoints but these two.
  void keep_only(Index newest, Index previous) const;

 private:
  void open_and_lock();

  const Communicator& ranks_;
  std::string path_;
  int descriptor_ = -1;  // on rank 0
};

}  // namespace startile::detail
