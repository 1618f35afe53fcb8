// The checkpoint format, which docs/checkpoint-format.md describes: a text header, then tiles.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/runtime/worker_pool.hpp"
#include "data/io/input_file.hpp"

namespace startile::detail {

struct CheckpointHeader {
  struct Piece {
    std::string matrix;
    Index i = 0;
    Index j = 0;
    Index bytes = 0;
    std::uint64_t checksum = 0;
  };

  /// What a run must share with this one to resume from it, and where this one stood.
  std::map<std::string, std::string> problem{};
  std::map<std::string, std::string> state{};
  /// In the order of the file.
  std::vector<Piece> pieces{};
  /// Of one that was read, its bytes in the file.
  std::optional<Index> length{};

  /// Its length does not depend on the checksums.
  [[nodiscard]] std::string format() const;
  /// Where each piece begins, and last where the file ends.
  [[nodiscard]] std::vector<Index> offsets() const;
};

/// Goes on from the checksum of the bytes before.
std::uint64_t checksum_of(std::span<const char> bytes, std::uint64_t before = 0);

/// Collective. Reads a checkpoint's header and checks all of the file. Returns nothing for a damaged one, and says why
/// in `damage`. One of an earlier version is brought up to date, and one of a later version is an InputError.
std::optional<CheckpointHeader> read_checkpoint(const WorkerPool& pool, const std::string& path, std::string& damage);

}  // namespace startile::detail
