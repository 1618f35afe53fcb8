#include "config/gpu/gpus.hpp"

#include <starpu.h>

#include <algorithm>

#include "config/gpu/current_gpu.hpp"
#include "config/gpu/gpu_worker.hpp"
#include "config/message.hpp"

namespace startile::detail {

#ifdef STARTILE_WITH_CUDA

std::vector<Gpu> visible_gpus() {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) return {};
  std::vector<Gpu> gpus;
  for (int device = 0; device < count; ++device) {
    cudaDeviceProp properties{};
    if (cudaGetDeviceProperties(&properties, device) != cudaSuccess) break;
    gpus.push_back({properties.name, fmt::format("{:04x}:{:02x}:{:02x}", properties.pciDomainID, properties.pciBusID,
                                                 properties.pciDeviceID)});
  }
  return gpus;
}

std::string cuda_version() { return fmt::format("{}.{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10); }

GpuMemory memory_of_gpu(int device) {
  std::size_t free = 0;
  std::size_t total = 0;
  if (!select_gpu(device) || cudaMemGetInfo(&free, &total) != cudaSuccess) return {};
  return {static_cast<Index>(free), static_cast<Index>(total)};
}

#else

std::vector<Gpu> visible_gpus() { return {}; }

std::string cuda_version() { return {}; }

GpuMemory memory_of_gpu(int /*device*/) { return {}; }

#endif

double gpu_capacity() {
  double least = 0;
  for (unsigned node = 0; node < starpu_memory_nodes_get_count(); ++node) {
    if (starpu_node_get_kind(node) != STARPU_CUDA_RAM) continue;
    const auto bytes = static_cast<double>(starpu_memory_get_total(node));
    least = least == 0 ? bytes : std::min(least, bytes);
  }
  return least;
}

GpuLibraries::GpuLibraries() {
  starpu_execute_on_each_worker([](void* /*unused*/) { adopt_ranks_gpu(); }, nullptr, STARPU_CPU);
  starpu_cublas_init();
}

GpuLibraries::~GpuLibraries() {
  starpu_execute_on_each_worker([](void* /*unused*/) { GpuWorker::own().release(); }, nullptr, STARPU_CUDA);
  starpu_cublas_shutdown();
}

}  // namespace startile::detail
