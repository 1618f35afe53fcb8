// The untyped part of submission: where a task runs, what must travel for it, and its hand-over to StarPU.
#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "codelets/codelet.hpp"
#include "data/tile_store.hpp"

namespace startile::detail {

/// The tiles of one task.
class TaskOperands {
 public:
  struct Operand {
    TileId tile;
    Access access = Access::read;
  };

  void add(const TileId& tile, Access access) { operands_.at(count_++) = {tile, access}; }
  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] const Operand* begin() const { return operands_.data(); }
  [[nodiscard]] const Operand* end() const { return begin() + count_; }

  /// Submits the transfers that the task needs, and says whether this rank runs it: the one that owns the tiles it
  /// writes, or failing those its first tile.
  [[nodiscard]] bool route() const;

 private:
  std::array<Operand, 20> operands_{};
  int count_ = 0;
};

/// A kernel with its arguments bound, on its way through StarPU.
class Task : public Invocation {
 public:
  /// Hands a routed task to StarPU. `name` must outlive the runtime.
  static void insert(std::unique_ptr<Task> task, const char* name, const Choice& choice, ScalarType type,
                     const TaskOperands& operands);

  /// An exception goes to the next Runtime::wait.
  void run(Device device, void** buffers) noexcept final;

 protected:
  /// The memory behind one of StarPU's buffers.
  static Block<char> memory_of(void* buffer);

 private:
  /// `kernel` is null for a host task.
  virtual void call(AnyKernel kernel, void** buffers) = 0;

  Context* context_ = nullptr;
  Choice choice_;
  ScalarType type_ = ScalarType::f64;
  std::shared_ptr<const std::atomic<bool>> needless_;
};

/// Tasks submitted while this object lives do nothing if `needless` is set by the time they start.
class SkipWhen {
 public:
  explicit SkipWhen(std::shared_ptr<const std::atomic<bool>> needless);
  SkipWhen(const SkipWhen&) = delete;
  SkipWhen& operator=(const SkipWhen&) = delete;
  ~SkipWhen();

 private:
  std::shared_ptr<const std::atomic<bool>> outer_;
};

}  // namespace startile::detail
