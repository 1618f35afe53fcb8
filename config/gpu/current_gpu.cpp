#include "config/gpu/current_gpu.hpp"

#include <dlfcn.h>
#include <starpu.h>

#include <cerrno>

namespace startile::detail {

#ifdef STARTILE_WITH_CUDA

namespace {

int ranks_gpu = -1;

/// Only the driver can tell a thread that works on device 0 from one that has not begun. It is loaded if it matters.
bool thread_has_context() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver == nullptr) return false;
  const auto current = reinterpret_cast<int (*)(void**)>(dlsym(driver, "cuCtxGetCurrent"));
  void* context = nullptr;
  const bool has_one = current != nullptr && current(&context) == 0 && context != nullptr;
  dlclose(driver);
  return has_one;
}

std::optional<int> chosen_gpu() {
  int device = 0;
  if (cudaGetDevice(&device) != cudaSuccess) return std::nullopt;
  return device != 0 || thread_has_context() ? std::optional(device) : std::nullopt;
}

int allocate_pinned(unsigned /*node*/, void** pointer, std::size_t bytes, int /*flags*/) {
  adopt_ranks_gpu();
  return cudaHostAlloc(pointer, bytes, cudaHostAllocPortable) == cudaSuccess ? 0 : -ENOMEM;
}

int release_pinned(unsigned /*node*/, void* pointer, std::size_t /*bytes*/, int /*flags*/) {
  adopt_ranks_gpu();
  cudaFreeHost(pointer);
  return 0;
}

}  // namespace

CallersGpu::CallersGpu() : device_(chosen_gpu()) {}

void CallersGpu::restore() const {
  if (device_) select_gpu(*device_);
}

bool select_gpu(int device) { return cudaSetDevice(device) == cudaSuccess; }

PinnedPages::PinnedPages(int device) {
  ranks_gpu = device;
  if (starpu_getenv_number("STARPU_DISABLE_PINNING") <= 0) starpu_malloc_set_hooks(allocate_pinned, release_pinned);
}

PinnedPages::~PinnedPages() {
  starpu_malloc_set_hooks(nullptr, nullptr);
  ranks_gpu = -1;
}

void adopt_ranks_gpu() {
  if (ranks_gpu >= 0 && !chosen_gpu()) select_gpu(ranks_gpu);
}

#else

CallersGpu::CallersGpu() = default;
void CallersGpu::restore() const {}
bool select_gpu(int /*device*/) { return false; }
PinnedPages::PinnedPages(int /*device*/) {}
PinnedPages::~PinnedPages() = default;
void adopt_ranks_gpu() {}

#endif

}  // namespace startile::detail
