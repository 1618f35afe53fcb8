#pragma once

#include <string>
#include <vector>

namespace startile::detail {

struct Gpu {
  std::string name;
  std::string bus_id;
};

/// The GPUs that this process sees, by CUDA's device number; none in a build without CUDA or without a driver.
std::vector<Gpu> visible_gpus();

/// "13.0", or empty in a build without CUDA.
std::string cuda_version();

/// The bytes that StarPU may keep on this rank's first GPU.
double gpu_capacity();

/// While it lives, each CUDA worker has a cuBLAS handle bound to its stream.
class GpuLibraries {
 public:
  GpuLibraries();
  GpuLibraries(const GpuLibraries&) = delete;
  GpuLibraries& operator=(const GpuLibraries&) = delete;
  ~GpuLibraries();
};

}  // namespace startile::detail
