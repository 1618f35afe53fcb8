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
  /// The part of the nodes' main memory that the run took.
  double memory_share;
  CgVariant variant;

  /// All sets as they ran.
  [[nodiscard]] PerKernel flops() const;
  /// Only the reference's iterations count.
  [[nodiscard]] double useful_flops() const;
  /// In GFLOP/s. Each set is also charged a tenth of the set-up.
  [[nodiscard]] double gflops() const;
  [[nodiscard]] bool is_valid() const { return results.failures().empty(); }
  /// Which of the benchmark's rules for an official result it breaks, apart from being valid.
  [[nodiscard]] std::vector<std::string> unofficial_because() const;
  [[nodiscard]] bool is_official() const { return is_valid() && unofficial_because().empty(); }
};

/// The benchmark's own lines of key=value.
std::string hpcg_summary(const HpcgRating& rating, const Runtime& runtime, double bytes_used);

}  // namespace startile::detail
