#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "startile/config/scalar.hpp"

namespace startile::detail {

/// The file behind StarPU's disk node. StarPU's own back ends abort on a full disk, and leave files when killed.
///
/// It has no name, so the system frees it however the process ends. A thread of its own moves the tiles while the
/// workers compute. Once a write has failed, all tiles read as NaN; small records, which steer the algorithms, stay in
/// memory and so stay right.
class Scratch {
 public:
  /// Throws InputError if the folder cannot hold a file.
  explicit Scratch(std::string folder);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  /// Makes it a memory node of the running StarPU, which must shut down before this object ends. Returns the node.
  int attach();

  [[nodiscard]] const std::string& folder() const { return folder_; }
  /// What the file holds or has claimed, and what its file system has free beyond that.
  [[nodiscard]] double claimed_bytes() const { return static_cast<double>(claimed_); }
  [[nodiscard]] double free_bytes() const;
  /// Grows the file's claim on the disk to `bytes`, where the file system can. Returns errno if there is no room.
  int claim(double bytes);

  [[nodiscard]] Index bytes_read() const { return bytes_read_; }
  [[nodiscard]] Index bytes_written() const { return bytes_written_; }
  [[nodiscard]] bool has_failed() const { return error_ != 0; }
  /// Throws SystemError if a tile was lost.
  void check() const;

 private:
  struct Backend;
  struct Place {
    Index offset = 0;
    std::vector<char> small{};
  };

  Place* allocate(std::size_t bytes);
  void release(Place* place, std::size_t bytes);
  void read(const Place& place, Index offset, char* data, std::size_t bytes);
  void write(Place& place, Index offset, const char* data, std::size_t bytes);
  std::future<void>* in_background(std::packaged_task<void()> transfer);
  void serve(const std::stop_token& stop);

  std::string folder_;
  int descriptor_ = -1;
  Index claimed_ = 0;
  std::atomic<int> error_ = 0;
  std::atomic<Index> bytes_read_ = 0;
  std::atomic<Index> bytes_written_ = 0;

  std::mutex mutex_;
  Index end_ = 0;
  std::multimap<std::size_t, Index> vacant_;  // size, offset
  std::deque<std::packaged_task<void()>> transfers_;
  std::condition_variable_any wanted_;
  std::jthread mover_;
};

}  // namespace startile::detail
