// Ways to move a vector between main memory and a GPU, for `startile bandwidth`.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "startile/config/scalar.hpp"

namespace startile::detail {

/// A vector of doubles that starts in pinned main memory, and goes to this rank's first GPU and back in turns.
/// A move returns when the vector has arrived. A failure of CUDA or a lack of memory throws SystemError.
class GpuTransfer {
 public:
  GpuTransfer() = default;
  GpuTransfer(const GpuTransfer&) = delete;
  GpuTransfer& operator=(const GpuTransfer&) = delete;
  virtual ~GpuTransfer() = default;

  virtual void to_gpu() = 0;
  virtual void from_gpu() = 0;
  /// What to_gpu reads and from_gpu overwrites.
  [[nodiscard]] virtual std::span<double> host() = 0;
};

// These need a running StarPU that has a CUDA worker on this rank.

/// cudaMemcpyAsync on a stream of its own.
std::unique_ptr<GpuTransfer> cuda_transfer(Index elements);
/// A StarPU handle that is acquired on one memory node, then on the other.
std::unique_ptr<GpuTransfer> starpu_transfer(Index elements);
/// "NVIDIA H100".
std::string name_of_first_gpu();

}  // namespace startile::detail
