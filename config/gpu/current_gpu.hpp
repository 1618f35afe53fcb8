// CUDA gives a thread that has chosen no device the first one, and makes a context of some hundred MiB there.
// With a rank for each GPU, all ranks would crowd onto one.
#pragma once

#include <optional>

namespace startile::detail {

/// The device that the calling thread had chosen, if any, to go back to after Startile or StarPU has changed it.
class CallersGpu {
 public:
  CallersGpu();
  CallersGpu(const CallersGpu&) = delete;
  CallersGpu& operator=(const CallersGpu&) = delete;
  ~CallersGpu() { restore(); }

  void restore() const;

 private:
  std::optional<int> device_;
};

/// Makes it the calling thread's device. Returns false if it takes no context, because it is full or reserved.
bool select_gpu(int device);

/// While it lives, StarPU pins main memory through this device, on whichever thread it allocates.
class PinnedPages {
 public:
  explicit PinnedPages(int device);
  PinnedPages(const PinnedPages&) = delete;
  PinnedPages& operator=(const PinnedPages&) = delete;
  ~PinnedPages();
};

/// Gives the calling thread the device of the PinnedPages, if there is one, unless the thread has chosen its own.
void adopt_ranks_gpu();

}  // namespace startile::detail
