#include "config/gpus.hpp"

#include <starpu.h>

#include "config/gpu_worker.hpp"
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

#else

std::vector<Gpu> visible_gpus() { return {}; }

std::string cuda_version() { return {}; }

#endif

double gpu_capacity() {
  const int worker = starpu_worker_get_by_type(STARPU_CUDA_WORKER, 0);
  return worker < 0 ? 0 : static_cast<double>(starpu_memory_get_total(starpu_worker_get_memory_node(worker)));
}

GpuLibraries::GpuLibraries() { starpu_cublas_init(); }

GpuLibraries::~GpuLibraries() {
  starpu_execute_on_each_worker([](void* /*unused*/) { GpuWorker::own().release(); }, nullptr, STARPU_CUDA);
  starpu_cublas_shutdown();
}

}  // namespace startile::detail
