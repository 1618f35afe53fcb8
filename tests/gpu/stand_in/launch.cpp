#include "tests/gpu/stand_in/launch.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "tests/gpu/stand_in/device.hpp"
#include "tests/gpu/stand_in/streams.hpp"

namespace startile::stand_in {
namespace {

struct Kernel {
  std::string name;
  std::size_t dynamic_shared_bytes = 48 * 1024;
};

std::mutex kernels_mutex;
/// By the address of the kernel's stub on the host.
std::map<const void*, Kernel>& kernels() {
  static auto* registered = new std::map<const void*, Kernel>;
  return *registered;
}

thread_local cudaLaunchConfig_t pushed_configuration;
thread_local bool* launch_left_to_caller = nullptr;

bool is_within_limits(const cudaLaunchConfig_t& launch, const Kernel& kernel) {
  const dim3 grid = launch.gridDim;
  const std::size_t blocks = std::size_t{grid.x} * grid.y * grid.z;
  const std::size_t threads = std::size_t{launch.blockDim.x} * launch.blockDim.y * launch.blockDim.z;
  for (unsigned k = 0; k < launch.numAttrs; ++k) {
    const cudaLaunchAttribute& attribute = launch.attrs[k];
    if (attribute.id == cudaLaunchAttributeCooperative && blocks > multiprocessors) return false;
    const unsigned cluster = attribute.id == cudaLaunchAttributeClusterDimension ? attribute.val.clusterDim.x : 1;
    if (cluster == 0 || cluster > 8 || grid.x % cluster != 0) return false;
  }
  return blocks > 0 && grid.x <= 0x7fffffff && grid.y <= 65535 && grid.z <= 65535 && threads > 0 && threads <= 1024 &&
         launch.dynamicSmemBytes <= kernel.dynamic_shared_bytes;
}

}  // namespace

bool launches_a_kernel(const std::function<void()>& launcher) {
  bool launched = false;
  const std::unique_ptr<bool, void (*)(bool*)> watching(launch_left_to_caller = &launched,
                                                        [](bool* /*flag*/) { launch_left_to_caller = nullptr; });
  launcher();
  return launched;
}

extern "C" {

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void* stub, void** arguments) {
  std::unique_lock lock(kernels_mutex);
  const Kernel kernel = kernels().at(stub);
  lock.unlock();
  if (!is_within_limits(*launch, kernel)) return refused(cudaErrorInvalidConfiguration);
  if (device_of(launch->stream) != use_device()) return refused(cudaErrorInvalidResourceHandle);
  note_call("launch");
  if (std::function<void()> twin = host_twin(kernel.name, arguments, selected_device())) {
    enqueue(launch->stream, std::move(twin));
  } else if (launch_left_to_caller != nullptr) {
    *launch_left_to_caller = true;
  } else {
    fault(fmt::format("nothing stands in for {}; add its codelet to references.cpp", kernel.name));
  }
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments, std::size_t shared_bytes,
                             cudaStream_t stream) {
  const cudaLaunchConfig_t launch{grid, block, shared_bytes, stream, nullptr, 0};
  return cudaLaunchKernelExC(&launch, stub, arguments);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*stub*/) {
  *attributes = {};
  attributes->ptxVersion = attributes->binaryVersion = 90;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* stub, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize || value < 0 || value > most_shared_bytes) {
    return refused(cudaErrorInvalidValue);
  }
  const std::lock_guard lock(kernels_mutex);
  kernels().at(stub).dynamic_shared_bytes = value;
  return cudaSuccess;
}

// The rest is what nvcc's generated code calls.

void __cudaRegisterFunction(void** /*module*/, const char* stub, char* /*function*/, const char* symbol, int /*limit*/,
                            uint3* /*thread*/, uint3* /*block*/, dim3* /*threads*/, dim3* /*blocks*/, int* /*warp*/) {
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  const std::lock_guard lock(kernels_mutex);
  kernels()[stub].name = name ? name.get() : symbol;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes, cudaStream_t stream) {
  pushed_configuration = {grid, block, shared_bytes, stream, nullptr, 0};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes, void* stream) {
  *grid = pushed_configuration.gridDim;
  *block = pushed_configuration.blockDim;
  *shared_bytes = pushed_configuration.dynamicSmemBytes;
  *static_cast<cudaStream_t*>(stream) = pushed_configuration.stream;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void** kernel, const void* stub) {
  *kernel = stub;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, std::size_t shared_bytes,
                               cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

}  // extern "C"
}  // namespace startile::stand_in
