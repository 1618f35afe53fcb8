#include "tasks/task.hpp"

#include <starpu.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "config/core_sharing.hpp"
#include "config/message.hpp"

namespace startile::detail {
namespace {

std::shared_ptr<const std::atomic<bool>> needless_now;

starpu_data_access_mode mode_of(Access access) {
  return access == Access::read ? STARPU_R : access == Access::write ? STARPU_W : STARPU_RW;
}

void attach(starpu_task& task, const TaskOperands& operands) {
  task.nbuffers = operands.count();
  if (operands.count() > STARPU_NMAXBUFS) {  // StarPU frees these
    task.dyn_handles = static_cast<Handle*>(std::calloc(operands.count(), sizeof(void*)));
    task.dyn_modes = static_cast<starpu_data_access_mode*>(std::calloc(operands.count(), sizeof *task.dyn_modes));
  }
  Handle* handle = STARPU_TASK_GET_HANDLES(&task);
  starpu_data_access_mode* mode = task.dyn_modes != nullptr ? task.dyn_modes : task.modes;
  for (const auto& [tile, access] : operands) {
    *handle++ = tile.store->handle(tile.i, tile.j);
    *mode++ = mode_of(access);
  }
}

}  // namespace

bool TaskOperands::route() const {
  const Operand* written = std::find_if(begin(), end(), [](const Operand& o) { return o.access != Access::read; });
  const TileId& anchor = (written != end() ? written : begin())->tile;
  const int executor = anchor.store->owner(anchor.i, anchor.j);
  Context& context = anchor.store->context();
  context.throttle();
  for (const auto& [tile, access] : *this) {
    if (access != Access::write) tile.store->bring(tile.i, tile.j, executor);
  }
  for (const auto& [tile, access] : *this) {
    if (access == Access::read) continue;
    if (tile.store->owner(tile.i, tile.j) != executor) throw std::logic_error("a task writes tiles of two ranks");
    tile.store->changed(tile.i, tile.j);
  }
  return executor == context.rank();
}

void Task::insert(std::unique_ptr<Task> task, const char* name, const Choice& choice, ScalarType type,
                  const TaskOperands& operands) {
  Context& context = operands.begin()->tile.store->context();
  task->context_ = &context;
  task->choice_ = choice;
  task->type_ = type;
  task->needless_ = needless_now;

  starpu_task* made = starpu_task_create();
  made->name = name;
  made->cl = choice.description;
  attach(*made, operands);
  made->cl_arg = static_cast<Invocation*>(task.get());
  made->callback_arg = task.release();
  made->callback_func = [](void* argument) {
    const std::unique_ptr<Task> ended(static_cast<Task*>(argument));
    ended->context_->pending().leave(1);
  };
  context.pending().enter(1);
  // Every rank has a CPU worker, and a GPU-only choice needs a GPU on every rank, so no input gets here.
  if (starpu_task_submit(made) != 0) throw std::logic_error(fmt::format("no worker can run {}", name));
}

void Task::run(Device device, void** buffers) noexcept {
  std::optional<CoreSharing::Busy> busy;
  if (device == Device::cpu) busy.emplace();
  if (needless_ && *needless_) return;
  const Implementation* implementation = device == Device::cpu ? choice_.cpu : choice_.cuda;
  try {
    if (implementation != nullptr) ++implementation->tasks_run;
    call(implementation != nullptr ? implementation->kernels.at(static_cast<std::size_t>(type_)) : nullptr, buffers);
  } catch (...) {
    context_->record(std::current_exception());
  }
}

Block<char> Task::memory_of(void* buffer) {
  const auto& matrix = *static_cast<const starpu_matrix_interface*>(buffer);
  return {reinterpret_cast<char*>(matrix.ptr),  // NOLINT(performance-no-int-to-ptr)
          static_cast<int>(matrix.nx), static_cast<int>(matrix.ny), static_cast<int>(matrix.ld)};
}

SkipWhen::SkipWhen(std::shared_ptr<const std::atomic<bool>> needless)
    : outer_(std::exchange(needless_now, std::move(needless))) {}

SkipWhen::~SkipWhen() { needless_now = std::move(outer_); }

}  // namespace startile::detail
