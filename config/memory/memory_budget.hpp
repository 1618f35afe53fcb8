#pragma once

#include <optional>
#include <string_view>

#include "config/environment.hpp"
#include "config/memory/scratch.hpp"
#include "config/mpi/communicator.hpp"
#include "startile/config/runtime.hpp"

namespace startile::detail {

/// A cap on a rank's memory for tiles, and the disk that takes the others. It must outlast StarPU.
class MemoryCap {
 public:
  /// Collective. Throws InputError for a cap that is too small or a folder that cannot be used.
  MemoryCap(const Settings& settings, const Communicator& world, ScopedEnvironment& variables);

  /// The smallest of the ranks' caps; 0 for none.
  [[nodiscard]] Index bytes() const { return bytes_; }
  /// Null without a cap.
  [[nodiscard]] Scratch* scratch() const { return scratch_.get(); }

 private:
  Index bytes_ = 0;
  std::unique_ptr<Scratch> scratch_;
};

/// Refuses work that cannot fit before it starts: past that point the system would kill it, or StarPU would hang.
class MemoryBudget {
 public:
  /// Notes what is free now, on the node and under this process's limits.
  MemoryBudget(const Communicator& world, const Communicator& node, int workers, const MemoryCap& cap);

  /// Collective. Throws SystemError unless every rank can have `bytes` in memory, beyond what is reserved.
  void require(double bytes, std::string_view purpose) const;
  /// The same for dense tiles, which can spill under a cap. The largest has `tile_entries` entries.
  /// `remedy`, if there is one, is advised in place of spilling.
  void require_tiles(double bytes, double tile_entries, std::size_t element_size, std::string_view purpose,
                     std::string_view remedy = {}) const;

  /// In bytes; 0 for none.
  [[nodiscard]] Index cap() const { return cap_.bytes(); }
  /// Collective. What all ranks together had free when that was last measured.
  [[nodiscard]] double total() const;

  /// Records tiles as taken, or with a negative size as given back.
  void reserve(double bytes) { reserved_ += bytes; }
  /// The program may take or free memory now, so the next large request first measures what is free.
  void outdate() { is_outdated_ = true; }

 private:
  void measure() const;
  void require_resident(double bytes, std::string_view purpose, const std::string& remedy) const;
  void require_disk(double bytes, std::string_view purpose) const;

  const Communicator& world_;
  const Communicator& node_;
  const MemoryCap& cap_;
  int workers_;
  // For Startile, with what it has reserved.
  mutable double node_free_ = 0;
  mutable double process_free_ = 0;
  mutable bool is_outdated_ = false;
  double reserved_ = 0;
};

/// Throws SystemError if `ulimit` leaves no room to start so many workers, where StarPU would abort.
void require_room_for_threads(int workers);

/// This node's main memory.
double physical_bytes();

/// The most memory that this process has had resident, in bytes.
double peak_resident_bytes();

}  // namespace startile::detail
