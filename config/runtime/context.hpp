#pragma once

#include <exception>
#include <mutex>
#include <unordered_map>

#include "config/memory/memory_budget.hpp"
#include "config/memory/tile_cache.hpp"
#include "config/memory/window.hpp"
#include "config/mpi/communicator.hpp"
#include "config/runtime/interruption.hpp"
#include "config/runtime/starpu_session.hpp"
#include "config/runtime/submission.hpp"
#include "config/runtime/worker_pool.hpp"

namespace startile::detail {

/// What a Runtime holds. Matrices share it, so StarPU stops only when the last of them is gone.
class Context {
 public:
  /// `variables` are the changes to the environment that the start needs.
  explicit Context(const Settings& settings, ScopedEnvironment&& variables = {});
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  [[nodiscard]] const Communicator& world() const { return world_; }
  [[nodiscard]] const Communicator& node() const { return node_; }
  [[nodiscard]] int rank() const { return world_.rank(); }
  [[nodiscard]] int ranks() const { return world_.size(); }
  [[nodiscard]] const StarpuSession& starpu() const { return starpu_; }
  [[nodiscard]] MemoryBudget& memory() { return memory_; }
  [[nodiscard]] const WorkerPool& pool() const { return pool_; }
  /// Workers summed over all ranks.
  [[nodiscard]] int cpu_workers() const { return cpu_workers_; }
  [[nodiscard]] int cuda_workers() const { return cuda_workers_; }

  /// This rank has a GPU, and nobody named a number of CPU workers. Its CPUs then get only tasks that no
  /// GPU can run: learning how long a core takes for a GPU's tile costs more than the cores would ever give back.
  [[nodiscard]] bool keeps_to_gpus() const { return keeps_to_gpus_; }
  /// So tiles can be as large as GPUs like them.
  [[nodiscard]] bool all_keep_to_gpus() const { return all_keep_to_gpus_; }
  /// The CPU worker for one of consecutive blocks, unless the user has chosen a scheduler to decide that. Work stealing
  /// alone moves a block from core to core, which takes twice as long where the cores share no cache.
  /// But it is the better way while other programs take a core, so there is none then.
  [[nodiscard]] std::optional<int> home_worker(Index block) const;
  /// Whether the next task should run at once on the submitting thread: it is brief, and no other is pending. That
  /// takes one rank with no GPU, memory cap, trace or named scheduler.
  [[nodiscard]] bool works_on_caller() const;
  /// Submits a task that zeroes a tile: on that CPU worker, or else in a GPU's memory.
  void clear(Handle handle, std::optional<int> cpu_worker);

  [[nodiscard]] Submission& submission() { return submission_; }
  [[nodiscard]] Interruption& interruption() { return interruption_; }
  /// Tasks and transfers that were submitted and have not ended.
  [[nodiscard]] Window& pending() { return pending_; }
  /// Bytes of received and temporary tiles whose last use was submitted and has not ended.
  [[nodiscard]] Window& retiring() { return retiring_; }
  /// How far `retiring` may grow with tiles of this size.
  [[nodiscard]] Index retiring_limit(Index tile_bytes) const;
  /// Waits while too much is pending.
  void throttle();

  /// The bytes of tiles that every rank can keep at hand, under its memory cap and on its GPUs; 0 for no limit.
  [[nodiscard]] Index room_for_tiles() const { return room_for_tiles_; }
  /// Null without a memory cap.
  [[nodiscard]] const Scratch* scratch() const { return cap_.scratch(); }
  /// Collective. Whether any rank's scratch disk has failed, so that the next wait() will throw.
  [[nodiscard]] bool has_lost_tiles() const {
    return scratch() != nullptr && world_.patient_max(scratch()->has_failed() ? 1 : 0) != 0;
  }
  /// Precedes any task on these tiles. It may wait until others have left for the disk or the host.
  void make_room(std::span<const Handle> tiles);
  /// Frees a tile after its last submitted use. If `counted`, it is in `retiring` until then.
  void retire(Handle handle, bool counted);
  /// For a tile in a caller's array, before that is taken back.
  void forget(Handle handle);

  /// Moves a handle's contents through StarPU-MPI, once earlier tasks allow. The nth send from one rank to another
  /// meets the nth receive, so both must be submitted in the same order.
  void send(Handle handle, int to);
  void receive(Handle handle, int from);
  /// Collective. Runs a user's code that submits tasks. If that throws on some ranks, this sends or receives what the
  /// others would wait for in vain, and then throws on all.
  void submit_together(const std::function<void()>& submit);
  /// Grows when that has happened: the ranks may then disagree on which copies of tiles they hold.
  [[nodiscard]] Index disruptions() const { return disruptions_; }
  /// The bytes in all sends that this rank has submitted.
  [[nodiscard]] Index bytes_sent() const { return bytes_sent_; }
  /// Counts bytes that travel in another way.
  void note_sent(Index bytes) { bytes_sent_ += bytes; }

  /// Has a setting that lives outside this object end with it. A second call for one setting replaces the first.
  void undo_at_end(const void* setting, std::function<void()> undo) { undoings_[setting] = std::move(undo); }

  /// Keeps the first error of any task for wait(). May be called from any thread.
  void record(const std::exception_ptr& error);
  /// Collective; see Runtime::wait.
  void wait();

 private:
  struct Transfer {
    int peer;
    bool is_send;
    Index sequence;
    Index bytes;
  };
  void complete(const std::vector<Transfer>& own);

  Communicator world_;
  Communicator node_;
  Submission submission_;
  Interruption interruption_;
  Window pending_;
  Window retiring_;
  std::mutex error_mutex_;
  std::exception_ptr error_;
  MemoryCap cap_;
  StarpuSession starpu_;
  MemoryBudget memory_;
  WorkerPool pool_;
  int cpu_workers_;
  int cuda_workers_;
  bool keeps_to_gpus_;
  bool all_keep_to_gpus_;
  bool is_unscheduled_;  // no GPU and no named scheduler
  std::optional<TileCache> cache_;
  Index room_for_tiles_ = 0;
  std::unordered_map<int, Index> sent_;
  std::unordered_map<int, Index> received_;
  Index bytes_sent_ = 0;
  std::vector<Transfer>* transfer_log_ = nullptr;
  Index disruptions_ = 0;
  std::unordered_map<const void*, std::function<void()>> undoings_;
};

}  // namespace startile::detail
