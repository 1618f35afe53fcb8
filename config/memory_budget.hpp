#pragma once

#include <string_view>

#include "config/communicator.hpp"

namespace startile::detail {

/// Refuses work that cannot fit before it starts: past that point the system would kill it, or StarPU would hang.
class MemoryBudget {
 public:
  /// Notes what is free now, on the node and under this process's limits.
  MemoryBudget(const Communicator& world, const Communicator& node, int workers);

  /// Collective. Throws SystemError unless every rank can have `bytes` beyond what is reserved.
  void require(double bytes, std::string_view purpose) const;

  /// Collective. What all ranks together had free at the start.
  [[nodiscard]] double total() const;

  /// Records memory as taken, or with a negative size as given back.
  void reserve(double bytes) { reserved_ += bytes; }

 private:
  const Communicator& world_;
  const Communicator& node_;
  double node_free_;
  double process_free_;
  double reserved_ = 0;
};

/// The most memory that this process has had resident, in bytes.
double peak_resident_bytes();

}  // namespace startile::detail
