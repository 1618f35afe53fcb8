#pragma once

#include <string>

#include "tasks/hpcg/benchmark.hpp"

namespace startile::detail {

/// A finished run of HPCG, rated as the benchmark does it.
struct HpcgRating {
  static constexpr int official_seconds = 1800;

  HpcgGrid grid;
  Hpcg::Results results;
  /// Of all timed sets.
  double seconds;

  /// All sets as they ran.
  [[nodiscard]] PerKernel flops() const;
  /// Only the reference's iterations count.
  [[nodiscard]] double useful_flops() const;
  /// In GFLOP/s. Each set is also charged a tenth of the set-up.
  [[nodiscard]] double gflops() const;
  [[nodiscard]] bool is_valid() const { return results.failures().empty(); }
  [[nodiscard]] bool is_official() const { return is_valid() && seconds >= official_seconds; }
};

/// The benchmark's own lines of key=value.
std::string hpcg_summary(const HpcgRating& rating, const Runtime& runtime, double bytes_used);

}  // namespace startile::detail
