#pragma once

#include <string>
#include <vector>

#include "startile/config/scalar.hpp"

namespace startile::detail {

struct Gpu {
  std::string name;
  std::string bus_id;
};

/// The GPUs that this process sees, by CUDA's device number; none in a build without CUDA or without a driver.
std::vector<Gpu> visible_gpus();

/// "13.0", or empty in a build without CUDA.
std::string cuda_version();

/// In bytes.
struct GpuMemory {
  Index free = 0;
  Index total = 0;
};

/// Makes the device the calling thread's. Zeros if it takes no context.
GpuMemory memory_of_gpu(int device);

/// The bytes that StarPU may keep on each of this rank's GPUs: the least, if they differ.
double gpu_capacity();

/// While it lives, each CUDA worker has a cuBLAS handle bound to its stream, and each CPU worker the rank's GPU.
class GpuLibraries {
 public:
  GpuLibraries();
  GpuLibraries(const GpuLibraries&) = delete;
  GpuLibraries& operator=(const GpuLibraries&) = delete;
  ~GpuLibraries();
};

}  // namespace startile::detail
