#pragma once

#include <atomic>
#include <startile/config/scalar.hpp>
#include <string>

namespace startile::scalapack {

/// The calls of one routine on this rank. Rank 0 prints them at exit, if STARTILE_SCALAPACK_LOG=1.
struct Tally {
  std::atomic<Index> taken = 0;
  std::atomic<Index> passed = 0;
};
Tally& tally_of(const std::string& routine);

/// Prints to standard error, unless this process has printed a warning that begins alike.
void warn_once(const std::string& message);

}  // namespace startile::scalapack
