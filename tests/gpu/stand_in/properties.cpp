// CUDA's calls that choose and describe devices. Each is an H100 in all but its memory.
#include <cuda.h>

#include <cstring>

#include "tests/gpu/stand_in/device.hpp"
#include "tests/gpu/stand_in/launch.hpp"
#include "tests/gpu/stand_in/streams.hpp"

namespace startile::stand_in {
extern "C" {

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "the stand-in refused the call";
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = device_count();
  return *count > 0 ? cudaSuccess : refused(cudaErrorNoDevice);
}

cudaError_t cudaGetDevice(int* device) {
  *device = selected_device();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= device_count()) return refused(cudaErrorInvalidDevice);
  use_device(device);
  return cudaSuccess;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  static char any = 0;
  *context = has_context() ? reinterpret_cast<CUcontext>(&any) : nullptr;
  return CUDA_SUCCESS;
}

cudaError_t cudaDeviceReset() {
  note_call("cudaDeviceReset");
  reset_device();
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (device < 0 || device >= device_count()) return refused(cudaErrorInvalidDevice);
  *properties = {};
  std::strncpy(properties->name, "Stand-in GPU", sizeof properties->name - 1);
  properties->totalGlobalMem = total_bytes();
  properties->major = 9;
  properties->multiProcessorCount = multiprocessors;
  properties->concurrentKernels = properties->unifiedAddressing = 1;
  properties->pciBusID = 0xe0 + device;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  switch (attribute) {
    case cudaDevAttrComputeMode:
      *value = cudaComputeModeDefault;
      break;
    case cudaDevAttrMultiProcessorCount:
      *value = multiprocessors;
      break;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      *value = most_shared_bytes;
      break;
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrClusterLaunch:
      *value = 1;
      break;
    default:
      fault(fmt::format("attribute {} has no stand-in", static_cast<int>(attribute)));
  }
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int /*device*/, int /*peer*/) {
  *can = 1;
  return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned /*flags*/) {
  return peer != use_device() ? cudaSuccess : refused(cudaErrorInvalidDevice);
}

}  // extern "C"
}  // namespace startile::stand_in
