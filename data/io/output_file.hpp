#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "config/mpi/communicator.hpp"
#include "config/runtime/partial_files.hpp"

namespace startile::detail {

/// A file that all ranks write, and that appears whole or not at all.
///
/// Until commit() it is ".NAME.partial0" beside its target, locked by rank 0. SIGTERM removes that file. SIGKILL leaves
/// it unlocked, and the next run that writes the same target takes it over.
class OutputFile {
 public:
  /// Collective. Throws InputError if the path cannot be written.
  OutputFile(const Communicator& ranks, std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Collective. Claims the disk space now, where the file system can.
  void reserve(Index bytes);
  /// May be called from any thread.
  void write(Index offset, std::span<const char> bytes) const;
  /// Collective. Sends what was written to the disk, so that any rank can read all of it.
  void flush();
  /// Collective. Flushes the file and puts it in the target's place.
  void commit();

  /// Where the file is until then.
  [[nodiscard]] const std::string& partial_path() const { return partial_; }

 private:
  /// On rank 0. Returns the partial path.
  std::string create();
  /// Makes this rank one of several writers.
  void join();
  void sync();
  void abandon();
  [[noreturn]] void complain(int error) const;

  const Communicator& ranks_;
  std::string path_;
  std::filesystem::path target_;
  std::string partial_;
  int descriptor_ = -1;
  std::optional<RemovedOnSignal> cleanup_;
};

}  // namespace startile::detail
