#include "tasks/submit/task.hpp"

#include <starpu.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "config/gpu/gpu_worker.hpp"
#include "config/gpu/gpus.hpp"
#include "config/message.hpp"
#include "config/runtime/blas.hpp"
#include "config/starpu/core_sharing.hpp"
#include "config/timeline/timeline.hpp"
#include "tasks/trace/kernel_meter.hpp"

namespace startile::detail {
namespace {

starpu_data_access_mode mode_of(Access access) {
  return access == Access::read ? STARPU_R : access == Access::write ? STARPU_W : STARPU_RW;
}

Block<char> memory_of(const void* buffer) {
  const auto& matrix = *static_cast<const starpu_matrix_interface*>(buffer);
  return {reinterpret_cast<char*>(matrix.ptr),  // NOLINT(performance-no-int-to-ptr)
          static_cast<int>(matrix.nx), static_cast<int>(matrix.ny), static_cast<int>(matrix.ld)};
}

void attach(starpu_task& task, std::span<const TaskOperand> operands) {
  task.nbuffers = static_cast<int>(operands.size());
  if (operands.size() > STARPU_NMAXBUFS) {  // StarPU frees these
    task.dyn_handles = static_cast<Handle*>(std::calloc(operands.size(), sizeof(void*)));
    task.dyn_modes = static_cast<starpu_data_access_mode*>(std::calloc(operands.size(), sizeof *task.dyn_modes));
  }
  Handle* handle = STARPU_TASK_GET_HANDLES(&task);
  starpu_data_access_mode* mode = task.dyn_modes != nullptr ? task.dyn_modes : task.modes;
  for (const auto& [tile, access] : operands) {
    *handle++ = tile.store->handle(tile.i, tile.j);
    *mode++ = mode_of(access);
  }
}

/// The place of the first tile that a task writes, or failing that of its first.
int anchor_of(std::span<const TaskOperand> operands) {
  const auto written = std::ranges::find_if(operands, [](const auto& o) { return o.access != Access::read; });
  return written != operands.end() ? static_cast<int>(written - operands.begin()) : 0;
}

/// StarPU would wait forever for the memory of a task that does not. Throws if no CPU can run it instead.
bool fits_a_gpu(const char* name, const Choice& choice, std::vector<Handle> handles) {
  std::sort(handles.begin(), handles.end());
  handles.erase(std::unique(handles.begin(), handles.end()), handles.end());
  double bytes = 0;
  for (const Handle handle : handles) bytes += static_cast<double>(starpu_data_get_size(handle));
  if (bytes > gpu_capacity() && !choice.runs_on(Device::cpu)) {
    fail("a task of {} needs {}, and the GPU has {}; choose a smaller tile", name, format_bytes(bytes),
         format_bytes(gpu_capacity()));
  }
  return bytes <= gpu_capacity();
}

}  // namespace

bool TaskOperands::route() const {
  const TileId& anchor = begin()[anchor_of(*this)].tile;
  const int owner = anchor.store->owner(anchor.i, anchor.j);
  Context& context = anchor.store->context();
  context.throttle();
  for (const auto& [tile, access] : *this) {
    if (access != Access::write) tile.store->bring(tile.i, tile.j, owner);
  }
  for (const auto& [tile, access] : *this) {
    if (access == Access::read) continue;
    if (tile.store->owner(tile.i, tile.j) != owner) throw std::logic_error("a task writes tiles of two ranks");
    tile.store->changed(tile.i, tile.j);
  }
  return owner == context.rank();
}

void Task::insert(std::unique_ptr<Task> task, const char* name, const Choice& choice, ScalarType type,
                  std::span<const TaskOperand> operands) {
  Context& context = operands.begin()->tile.store->context();
  task->context_ = &context;
  task->choice_ = &choice;
  task->type_ = type;
  task->tile_count_ = operands.size();
  const Submission& submission = context.submission();
  if (submission.loop != nullptr) return submission.loop->keep(std::move(task), operands);
  task->needless_ = submission.needless;
  task->bill_ = {submission.clock, submission.account != nullptr ? submission.account : name};
  if (context.works_on_caller()) return task->run_here(operands);
  bool may_use_gpu = context.starpu().cuda_workers() > 0 && choice.runs_on(Device::cuda);
  if (context.room_for_tiles() > 0) {
    std::vector<Handle> handles;
    for (const auto& [tile, access] : operands) handles.push_back(tile.store->handle(tile.i, tile.j));
    may_use_gpu = may_use_gpu && fits_a_gpu(name, choice, handles);
    context.make_room(handles);
  }

  starpu_task* made = starpu_task_create();
  made->name = name;
  made->cl = choice.description;
  if (submission.priority > 0) made->priority = std::min(submission.priority, starpu_sched_get_max_priority());
  if (!may_use_gpu || context.keeps_to_gpus()) made->where = may_use_gpu ? STARPU_CUDA : STARPU_CPU;
  attach(*made, operands);
  const int anchor = anchor_of(operands);
  const TileId& written = operands[anchor].tile;
  if (const std::optional<int> home = written.store->home_worker(written.i)) {
    made->execute_on_a_specific_worker = 1;
    made->workerid = *home;
  }
  Tracing::label(*made, anchor, written.i, written.j);
  made->cl_arg = static_cast<Invocation*>(task.get());
  made->callback_arg = task.release();
  made->callback_func = [](void* argument) {
    const std::unique_ptr<Task> ended(static_cast<Task*>(argument));
    ended->bill_.settle();
    ended->context_->pending().leave(1);
  };
  context.pending().enter(1);
  // Every rank has a CPU worker, and a GPU-only choice needs a GPU on every rank, so no input gets here.
  if (starpu_task_submit(made) != 0) throw std::logic_error(fmt::format("no worker can run {}", name));
}

void Task::run(Device device, int slot, void** buffers) noexcept {
  std::optional<CoreSharing::Busy> busy;
  if (device == Device::cpu) busy.emplace();
  if (is_dropped()) return;
  std::optional<SerialBlas> serial;
  if (device == Device::cpu) serial.emplace();
  try {
    std::vector<Block<char>> tiles(tile_count_);
    std::transform(buffers, buffers + tile_count_, tiles.begin(), memory_of);
    Timeline::is_on() ? execute_metered(device, slot, tiles, buffers) : execute(device, slot, tiles.data());
  } catch (...) {
    context_->record(std::current_exception());
  }
}

void Task::run_here(std::span<const TaskOperand> operands) {
  std::vector<Block<char>> tiles;
  tiles.reserve(operands.size());
  for (const auto& [tile, access] : operands) tiles.push_back(tile.store->memory(tile.i, tile.j));
  try {
    const BlasThreadLimit serial(1);
    if (!is_dropped()) execute(Device::cpu, 0, tiles.data());
  } catch (...) {
    context_->record(std::current_exception());
  }
  bill_.settle();
}

bool Task::is_dropped() const { return (needless_ && *needless_) || context_->interruption().is_on(); }

void Task::execute(Device device, int slot, const Block<char>* tiles) {
  if (choice_->on(device).empty()) return call(nullptr, tiles);
  const Implementation& implementation = *choice_->on(device).at(slot);
  ++implementation.tasks_run;
  call(implementation.kernel(type_), tiles);
}

void Task::execute_metered(Device device, int slot, std::span<const Block<char>> tiles, void** buffers) {
  const auto start = std::chrono::steady_clock::now();
  execute(device, slot, tiles.data());
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  const starpu_task& task = *starpu_task_get_current();
  const Implementation* used = choice_->on(device).empty() ? nullptr : choice_->on(device).at(slot);
  double bytes = 0;
  for (const void* buffer : std::span(buffers, tiles.size())) {
    const auto& matrix = *static_cast<const starpu_matrix_interface*>(buffer);
    bytes += static_cast<double>(matrix.elemsize * matrix.nx * matrix.ny);
  }
  const auto count = [&](AnyKernel counter) { call(counter, tiles.data()); };
  const Work work = used != nullptr ? work_of(task.name, type_, bytes, count) : Work();
  meter({task.name, used, device, type_, tiles, work, taken.count(), task.predicted > 0});
}

class TaskLoop::Runner final : public Task {
 public:
  Runner(const TaskLoop& loop, Index times, const std::atomic<bool>& ended)
      : loop_(loop), times_(times), ended_(ended) {}

 private:
  void call(AnyKernel /*none*/, const Block<char>* tiles) override {
    std::vector<Block<char>> own;
    for (Index time = 0; time < times_ && !ended_ && !context_->interruption().is_on(); ++time) {
      for (auto step = loop_.steps_.begin(); step != loop_.steps_.end() && !ended_; ++step) {
        own.clear();
        for (const std::size_t place : step->operands) own.push_back(tiles[place]);
        if (loop_.device_ == Device::cuda && step->task->choice_->cuda.empty()) {
          read_back(*step->task, own.at(0), loop_.operands_[step->operands.at(0)].tile);
        } else {
          step->task->execute(loop_.device_, 0, own.data());
        }
      }
    }
    if (!ended_) deliver();
  }

  void read_back(Task& reader, const Block<char>& record, const TileId& tile) {
    GpuWorker::own().send_home(record.data, tile.store->element_size(), 1 - slot_);
    deliver();
    slot_ = 1 - slot_;
    reader_ = &reader;
  }

  void deliver() {
    if (reader_ == nullptr) return;
    const Block<char> record{static_cast<char*>(GpuWorker::own().await(slot_)), 1, 1, 1};
    std::exchange(reader_, nullptr)->execute(Device::cpu, 0, &record);
  }

  const TaskLoop& loop_;
  Index times_;
  const std::atomic<bool>& ended_;
  Task* reader_ = nullptr;  // the host task whose record is on its way, into slot_
  int slot_ = 0;
};

TaskLoop::TaskLoop(Context& context, const char* name, Device device, const std::function<void()>& body)
    : name_(name), device_(device) {
  const ScopedValue keeping(context.submission().loop, this);
  body();
}

void TaskLoop::keep(std::unique_ptr<Task> task, std::span<const TaskOperand> operands) {
  Step& step = steps_.emplace_back(Step{std::move(task), {}});
  for (const TaskOperand& operand : operands) {
    const auto known = std::find_if(operands_.begin(), operands_.end(), [&](const TaskOperand& other) {
      return other.tile.store == operand.tile.store && other.tile.i == operand.tile.i && other.tile.j == operand.tile.j;
    });
    step.operands.push_back(known - operands_.begin());
    if (known == operands_.end()) {
      operands_.push_back(operand);
    } else if (known->access == Access::read && operand.access != Access::read) {
      known->access = Access::update;
    }
  }
}

void TaskLoop::submit(Index times, const std::atomic<bool>& ended) const {
  Task::insert(std::make_unique<Runner>(*this, times, ended), name_, plain_work(device_), ScalarType::f64, operands_);
}

}  // namespace startile::detail
