#include "tests/gpu/stand_in/workers.hpp"

#include <starpu.h>

#include <mutex>
#include <thread>

namespace startile::stand_in {

void make_cuda_workers_yield() {
  const auto yield = [](void* /*unused*/) -> unsigned {
    const int worker = starpu_worker_get_id();
    if (worker >= 0 && starpu_worker_get_type(worker) == STARPU_CUDA_WORKER) std::this_thread::yield();
    return 1;
  };
  static std::once_flag once;  // StarPU keeps its hooks from one start to the next
  if (starpu_is_initialized() != 0) std::call_once(once, [&] { starpu_progression_hook_register(yield, nullptr); });
}

}  // namespace startile::stand_in
