#include "config/runtime/worker_pool.hpp"

#include <starpu.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "config/starpu/core_sharing.hpp"
#include "config/timeline/timeline.hpp"

namespace startile::detail {
namespace {

/// Items that the workers take in turn.
class Items {
 public:
  Items(Index count, const std::function<void(Index)>& work) : count_(count), work_(work), failed_(count) {}

  void work_off() {
    for (Index k = next_++; k < count_; k = next_++) {
      try {
        work_(k);
      } catch (...) {
        next_ = count_;
        const std::lock_guard lock(mutex_);
        if (k < failed_) std::tie(failed_, error_) = std::pair{k, std::current_exception()};
      }
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  Index count_;
  const std::function<void(Index)>& work_;
  std::atomic<Index> next_ = 0;
  std::mutex mutex_;
  Index failed_;
  std::exception_ptr error_;
};

starpu_codelet* pool_codelet() {
  static starpu_codelet codelet = [] {
    starpu_codelet made{};
    starpu_codelet_init(&made);
    made.name = "host";
    made.cpu_funcs[0] = [](void** /*buffers*/, void* items) {
      const CoreSharing::Busy busy;
      static_cast<Items*>(items)->work_off();
    };
    return made;
  }();
  return &codelet;
}

}  // namespace

void WorkerPool::for_each(const char* name, Index count, const std::function<void(Index)>& work) const {
  if (interruption_ != nullptr) interruption_->check();
  if (workers_ == 1 || count <= 1) {
    for (Index k = 0; k < count; ++k) work(k);
    return;
  }
  Items items(count, work);
  std::vector<starpu_task*> tasks(std::min<Index>(count, workers_));
  for (starpu_task*& task : tasks) {
    task = starpu_task_create();
    task->name = name;
    task->cl = pool_codelet();
    task->cl_arg = &items;
    task->detach = 0;
    if (starpu_task_submit(task) != 0) throw std::logic_error("there is no CPU worker");
  }
  const TracedWait waiting;
  if (starpu_task_wait_array(tasks.data(), tasks.size()) != 0) throw std::logic_error("cannot wait for the workers");
  items.rethrow();
}

}  // namespace startile::detail
