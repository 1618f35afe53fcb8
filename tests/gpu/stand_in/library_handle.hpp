#pragma once

#include <cuComplex.h>

#include <complex>

#include "tests/gpu/stand_in/device.hpp"
#include "tests/gpu/stand_in/streams.hpp"

namespace startile::stand_in {

/// What a handle of cuBLAS or cuSOLVER remembers.
struct LibraryHandle {
  int device = use_device();
  cudaStream_t stream = nullptr;

  /// Queues work(device), and counts the call.
  template <class Work>
  void submit(const char* name, Work work) const {
    if (device != selected_device() || device != device_of(stream)) fault("a handle is used on another device");
    note_call(name);
    enqueue(stream, [work, on = device] { work(on); });
  }
};

/// NVIDIA's scalar type as the host's libraries name it.
template <class T>
using OnHost = std::conditional_t<std::is_same_v<T, cuComplex>, std::complex<float>,
                                  std::conditional_t<std::is_same_v<T, cuDoubleComplex>, std::complex<double>, T>>;

template <class T>
OnHost<T>* matrix_behind(const T* address, std::pair<int, int> shape, int ld, int device) {
  return behind(reinterpret_cast<OnHost<T>*>(const_cast<T*>(address)), shape.first, shape.second, ld, device);
}

}  // namespace startile::stand_in
