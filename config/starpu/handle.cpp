#include "config/starpu/handle.hpp"

#include <starpu.h>

#include <memory>

namespace startile::detail {

void when_available(Handle handle, int node, Access access, std::function<void()> action,
                    std::function<void()> afterwards) {
  struct Request {
    Handle handle;
    int node;
    std::function<void()> action;
    std::function<void()> afterwards;
  };
  const auto serve = [](void* argument) {
    const std::unique_ptr<Request> request(static_cast<Request*>(argument));
    request->action();
    starpu_data_release_on_node(request->handle, request->node);
    request->afterwards();
  };
  starpu_data_acquire_on_node_cb(handle, node,
                                 access == Access::read    ? STARPU_R
                                 : access == Access::write ? STARPU_W
                                                           : STARPU_RW,
                                 serve, new Request{handle, node, std::move(action), std::move(afterwards)});
}

}  // namespace startile::detail
