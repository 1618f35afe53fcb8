// CUDA's calls that allocate, fill and copy.
#include <cstdlib>
#include <cstring>
#include <vector>

#include "tests/gpu/stand_in/device.hpp"
#include "tests/gpu/stand_in/streams.hpp"

namespace startile::stand_in {
namespace {

/// One side of a copy: lines that start `pitch` bytes apart, in main memory or on a device (-1 for any).
struct Lines {
  const void* start;
  std::size_t pitch;
  int device = -1;

  [[nodiscard]] char* memory(std::size_t width, std::size_t height) const {
    char* address = static_cast<char*>(const_cast<void*>(start));
    return is_on_device(start) ? behind(address, width, height, pitch, device) : address;
  }
};

cudaError_t copy_lines(Lines to, Lines from, std::size_t width, std::size_t height, cudaMemcpyKind kind,
                       cudaStream_t stream) {
  use_device();
  if (width > to.pitch || width > from.pitch) return refused(cudaErrorInvalidPitchValue);
  if (width == 0 || height == 0) return cudaSuccess;
  const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  if (is_on_device(from.start) != from_device || is_on_device(to.start) != to_device) {
    fault("the addresses of a copy do not match its direction");
  }
  note_call(!from_device ? "copy to device" : to_device ? "copy within devices" : "copy to host");
  // Memory that is not pinned is read, or written, before the call returns.
  std::vector<char> staged;
  if (!from_device && !is_pinned(from.start)) {
    staged.assign(from.memory(width, height), from.memory(width, height) + (height - 1) * from.pitch + width);
  }
  enqueue(stream, [=, staged = std::move(staged)] {
    const char* source = staged.empty() ? from.memory(width, height) : staged.data();
    char* target = to.memory(width, height);
    for (std::size_t k = 0; k < height; ++k) std::memcpy(target + k * to.pitch, source + k * from.pitch, width);
  });
  if (!to_device && !is_pinned(to.start)) drain(stream);
  return cudaSuccess;
}

}  // namespace

extern "C" {

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = free_bytes(use_device());
  *total = total_bytes();
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
  *address = allocate_on_device(bytes);
  return *address != nullptr ? cudaSuccess : refused(cudaErrorMemoryAllocation);
}

cudaError_t cudaFree(void* address) {
  use_device();
  if (address == nullptr) return cudaSuccess;
  drain_device(selected_device());
  return free_on_device(address) ? cudaSuccess : refused(cudaErrorInvalidValue);
}

cudaError_t cudaHostRegister(void* address, std::size_t bytes, unsigned /*flags*/) {
  use_device();
  pin(address, bytes);
  return cudaSuccess;
}

cudaError_t cudaHostUnregister(void* address) {
  use_device();
  return unpin(address) ? cudaSuccess : refused(cudaErrorHostMemoryNotRegistered);
}

cudaError_t cudaHostAlloc(void** address, std::size_t bytes, unsigned flags) {
  if (posix_memalign(address, 256, bytes) != 0) return refused(cudaErrorMemoryAllocation);
  std::memset(*address, 0xff, bytes);
  return cudaHostRegister(*address, bytes, flags);
}

cudaError_t cudaFreeHost(void* address) {
  if (address == nullptr) return cudaSuccess;
  if (cudaHostUnregister(address) != cudaSuccess) return refused(cudaErrorInvalidValue);
  std::free(address);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* address, int byte, std::size_t bytes, cudaStream_t stream) {
  use_device();
  if (bytes > 0) enqueue(stream, [=] { std::memset(behind(address, bytes, device_of(stream)), byte, bytes); });
  return cudaSuccess;
}

cudaError_t cudaMemset(void* address, int byte, std::size_t bytes) {
  return cudaMemsetAsync(address, byte, bytes, nullptr);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_lines({to, bytes}, {from, bytes}, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, bytes, kind, nullptr);
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                              std::size_t width, std::size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_lines({to, to_pitch}, {from, from_pitch}, width, height, kind, stream);
}

cudaError_t cudaMemcpy2D(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t width,
                         std::size_t height, cudaMemcpyKind kind) {
  return cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, nullptr);
}

cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, std::size_t bytes,
                                cudaStream_t stream) {
  return copy_lines({to, bytes, to_device}, {from, bytes, from_device}, bytes, 1, cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, std::size_t bytes) {
  return cudaMemcpyPeerAsync(to, to_device, from, from_device, bytes, nullptr);
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* copy, cudaStream_t stream) {
  if (copy->extent.depth != 1) fault("a copy in three dimensions has no stand-in");
  return copy_lines({copy->dstPtr.ptr, copy->dstPtr.pitch, copy->dstDevice},
                    {copy->srcPtr.ptr, copy->srcPtr.pitch, copy->srcDevice}, copy->extent.width, copy->extent.height,
                    cudaMemcpyDeviceToDevice, stream);
}

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* copy) { return cudaMemcpy3DPeerAsync(copy, nullptr); }

}  // extern "C"
}  // namespace startile::stand_in
