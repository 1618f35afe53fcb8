// The untyped part of submission: where a task runs, what must travel for it, and its hand-over to StarPU.
#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "codelets/registry/codelet.hpp"
#include "data/dense/tile_store.hpp"
#include "startile/tasks/binding.hpp"
#include "tasks/submit/task_clock.hpp"

namespace startile::detail {

/// The tiles of one task.
class TaskOperands {
 public:
  static constexpr int capacity = 20;

  void add(const TileId& tile, Access access) { operands_.at(count_++) = {tile, access}; }

  [[nodiscard]] const TaskOperand* begin() const { return operands_.data(); }
  [[nodiscard]] const TaskOperand* end() const { return begin() + count_; }

  /// Submits the transfers that the task needs, and says whether this rank runs it: the one that owns the tiles it
  /// writes, or failing those its first tile.
  [[nodiscard]] bool route() const;

 private:
  std::array<TaskOperand, capacity> operands_{};
  int count_ = 0;
};

/// A kernel with its arguments bound, on its way through StarPU.
class Task : public Invocation {
 public:
  /// Hands a routed task to StarPU. `name` and `choice` must outlive the runtime.
  static void insert(std::unique_ptr<Task> task, const char* name, const Choice& choice, ScalarType type,
                     std::span<const TaskOperand> operands);

  /// An exception goes to the next Runtime::wait.
  void run(Device device, int slot, void** buffers) noexcept final;

 private:
  friend class TaskLoop;

  void run_here(std::span<const TaskOperand> operands);
  [[nodiscard]] bool is_dropped() const;
  void execute(Device device, int slot, const Block<char>* tiles);
  /// The same, and it adds the call to the totals of the trace.
  void execute_metered(Device device, int slot, std::span<const Block<char>> tiles, void** buffers);
  /// `kernel` is null for a host task.
  virtual void call(AnyKernel kernel, const Block<char>* tiles) = 0;

  Context* context_ = nullptr;
  const Choice* choice_ = nullptr;
  std::size_t tile_count_ = 0;
  ScalarType type_ = ScalarType::f64;
  std::shared_ptr<const std::atomic<bool>> needless_;
  TaskClock::Bill bill_;
};

/// Submits the transfers that a task needs, and on the rank that runs it, a call of body(kernel, memory of its tiles).
template <class Body>
void submit_task(const char* name, const Choice& choice, ScalarType type, const TaskOperands& operands, Body body) {
  class BoundTask final : public Task {
   public:
    explicit BoundTask(Body bound) : body_(std::move(bound)) {}

   private:
    void call(AnyKernel kernel, const Block<char>* tiles) override { body_(kernel, tiles); }
    Body body_;
  };
  if (!operands.route()) return;
  // std::make_unique would compile a unique_ptr for each of the hundreds of bodies.
  Task::insert(std::unique_ptr<Task>(new BoundTask(std::move(body))), name, choice, type, operands);
}

/// Tasks that one task runs over and over, for work so brief that scheduling its tasks would cost more than running
/// them. They call the same kernels in an order that the graph allows, so the bits are the same.
class TaskLoop {
 public:
  /// Keeps the tasks that `body` submits, instead of running them. It must neither wait for one nor involve another
  /// rank. `name` must outlive the runtime.
  ///
  /// On a GPU all their tiles must fit at once, and a host task may only read one small record. It sees that record
  /// late, when the next host task's turn has come, so that the GPU always has work in hand.
  TaskLoop(Context& context, const char* name, Device device, const std::function<void()>& body);

  /// Submits a task that runs them `times` times, or until one of them sets `ended`. This object must outlast it.
  void submit(Index times, const std::atomic<bool>& ended) const;

 private:
  friend class Task;
  class Runner;
  struct Step {
    std::unique_ptr<Task> task;
    std::vector<std::size_t> operands;  // places in operands_
  };

  void keep(std::unique_ptr<Task> task, std::span<const TaskOperand> operands);

  const char* name_;
  Device device_;
  std::vector<Step> steps_;
  std::vector<TaskOperand> operands_;
};

}  // namespace startile::detail
