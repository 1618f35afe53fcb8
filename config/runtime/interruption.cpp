#include "config/runtime/interruption.hpp"

#include <starpu.h>

#include <exception>

#include "startile/config/error.hpp"

namespace startile::detail {

void Interruption::end() {
  if (!is_on_) return;
  starpu_task_wait_for_all();
  is_on_ = false;
}

void Interruption::check() const {
  if (!is_on_ || starpu_worker_get_id() >= 0 || std::uncaught_exceptions() > 0) return;
  starpu_task_wait_for_all();  // they may refer to what the exception will destroy
  throw Stopped("the work was interrupted");
}

}  // namespace startile::detail
