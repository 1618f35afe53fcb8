#include "config/runtime/context.hpp"

#include <starpu.h>
#include <starpu_mpi.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <thread>
#include <utility>

#include "config/gpu/gpu_worker.hpp"
#include "config/runtime/cpu_type.hpp"
#include "config/starpu/core_sharing.hpp"
#include "config/timeline/timeline.hpp"
#include "startile/config/error.hpp"

namespace startile::detail {
namespace {

Index bytes_of(Handle handle) { return static_cast<Index>(starpu_data_get_size(handle)); }

void transfer_ended(void* pending) { static_cast<Window*>(pending)->leave(1); }

/// The two directions between a pair of ranks need different tags: StarPU-MPI keeps both in one table.
/// So do all senders to one rank: StarPU's trace converter pairs sends with receives by tag alone.
starpu_mpi_tag_t tag(Index sequence, int from, int ranks) { return sequence * ranks + from; }

bool wants_cpus(const Settings& settings) {
  return settings.cpu_workers >= 0 || environment("STARPU_NCPU") || environment("STARPU_NCPUS");
}

}  // namespace

Context::Context(const Settings& settings, ScopedEnvironment&& variables)
    : world_(settings.communicator),
      node_(world_.on_this_node()),
      cap_(settings, world_, variables),
      starpu_(settings, world_, node_, cap_.bytes() > 0, variables),
      memory_(world_, node_, starpu_.cpu_workers(), cap_),
      pool_(world_, world_.max(starpu_.cpu_workers()), &interruption_),
      cpu_workers_(world_.sum(starpu_.cpu_workers())),
      cuda_workers_(world_.sum(starpu_.cuda_workers())),
      keeps_to_gpus_(starpu_.cuda_workers() > 0 && !wants_cpus(settings)),
      all_keep_to_gpus_(!world_.any(!keeps_to_gpus_)),
      is_unscheduled_(starpu_.cuda_workers() == 0 && settings.scheduler.empty() && !environment("STARPU_SCHED")) {
  const auto own_cpu = static_cast<int>(own_cpu_type());
  announce_cpu_type(world_.any(world_.max(own_cpu) != own_cpu) ? CpuType::other : own_cpu_type());
  Index room = std::numeric_limits<Index>::max();
  if (starpu_.cuda_workers() > 0)
    room = static_cast<Index>(gpu_capacity()) * starpu_memory_nodes_get_count_by_kind(STARPU_CUDA_RAM);
  if (cap_.bytes() > 0) {
    cache_.emplace(cap_.bytes(), cap_.scratch()->attach(), retiring_);
    room = std::min(room, cap_.bytes());
  } else if (keeps_to_gpus_) {
    cache_.emplace(room, STARPU_MAIN_RAM, retiring_);
  }
  room = world_.min(room);
  room_for_tiles_ = room == std::numeric_limits<Index>::max() ? 0 : TileCache::dependable(room);
}

Context::~Context() {
  CoreSharing::end_rest();
  retiring_.throttle(0, 0);
  for (const auto& [setting, undo] : undoings_) undo();
}

void Context::make_room(std::span<const Handle> tiles) {
  if (cache_) cache_->use(tiles);
}

void Context::forget(Handle handle) {
  if (cache_) cache_->forget(handle);
}

void Context::retire(Handle handle, bool counted) {
  if (cache_ ? cache_->forget(handle) : counted) {
    const auto bytes = bytes_of(handle);
    retiring_.enter(bytes);
    when_available(handle, STARPU_ACQUIRE_NO_NODE, Access::write, [this, bytes] { retiring_.leave(bytes); });
  }
  starpu_data_unregister_submit(handle);
}

std::optional<int> Context::home_worker(Index block) const {
  if (!is_unscheduled_ || starpu_.cpu_workers() == 1 || CoreSharing::is_crowded()) return std::nullopt;
  return static_cast<int>(block % starpu_.cpu_workers());
}

bool Context::works_on_caller() const {
  return submission_.is_brief && is_unscheduled_ && ranks() == 1 && !cache_ && !Tracing::is_on() &&
         starpu_task_nsubmitted() == 0;
}

void Context::clear(Handle handle, std::optional<int> cpu_worker) {
  static starpu_codelet codelet = [] {
    starpu_codelet made{};
    starpu_codelet_init(&made);
    made.name = "clear";
    made.nbuffers = 1;
    made.modes[0] = STARPU_W;
    made.cpu_funcs[0] = [](void** buffers, void* /*context*/) {
      const auto& tile = *static_cast<const starpu_matrix_interface*>(buffers[0]);
      std::memset(reinterpret_cast<void*>(tile.ptr), 0, tile.allocsize);  // NOLINT(performance-no-int-to-ptr)
    };
    made.cuda_flags[0] = STARPU_CUDA_ASYNC;
    made.cuda_funcs[0] = [](void** buffers, void* context) {
      const auto& tile = *static_cast<const starpu_matrix_interface*>(buffers[0]);
      try {
        GpuWorker::clear(reinterpret_cast<void*>(tile.ptr), tile.allocsize);  // NOLINT(performance-no-int-to-ptr)
      } catch (const Error&) {
        static_cast<Context*>(context)->record(std::current_exception());
      }
    };
    return made;
  }();
  make_room({&handle, 1});
  starpu_task* task = starpu_task_create();
  task->cl = &codelet;
  task->cl_arg = this;
  task->handles[0] = handle;
  task->where = cpu_worker ? STARPU_CPU : STARPU_CUDA;
  task->execute_on_a_specific_worker = cpu_worker ? 1 : 0;
  task->workerid = cpu_worker.value_or(0);
  if (starpu_task_submit(task) != 0) throw std::logic_error("no worker can clear a tile");
}

Index Context::retiring_limit(Index tile_bytes) const {
  constexpr Index least = Index{32} << 20U;
  return std::max(least, (starpu_.cpu_workers() + 4 * starpu_.cuda_workers() + 1) * tile_bytes);
}

void Context::throttle() {
  const Index limit = std::max(2048, 128 * (starpu_.cpu_workers() + starpu_.cuda_workers()));
  pending_.throttle(limit, limit / 2);
}

void Context::send(Handle handle, int to) {
  make_room({&handle, 1});
  bytes_sent_ += bytes_of(handle);
  // A large tile waits for its receive; if it arrived early, StarPU-MPI would buffer it outside any window.
  constexpr std::size_t large = std::size_t{256} << 10U;
  const auto post = starpu_data_get_size(handle) >= large ? starpu_mpi_issend_detached : starpu_mpi_isend_detached;
  if (transfer_log_ != nullptr) transfer_log_->push_back({to, true, sent_[to], bytes_of(handle)});
  pending_.enter(1);
  post(handle, to, tag(sent_[to]++, rank(), ranks()), starpu_.transfers(), transfer_ended, &pending_);
}

void Context::receive(Handle handle, int from) {
  make_room({&handle, 1});
  if (transfer_log_ != nullptr) transfer_log_->push_back({from, false, received_[from], bytes_of(handle)});
  pending_.enter(1);
  const starpu_mpi_tag_t next = tag(received_[from]++, from, ranks());
  starpu_mpi_irecv_detached(handle, from, next, starpu_.transfers(), transfer_ended, &pending_);
  Tracing::note_receive(handle, next);
}

void Context::submit_together(const std::function<void()>& submit) {
  if (world_.size() == 1) return submit();
  std::vector<Transfer> log;
  std::exception_ptr error;
  try {
    const ScopedValue logging(transfer_log_, &log);
    submit();
  } catch (...) {
    error = std::current_exception();
  }
  if (world_.patient_max(error ? 1 : 0) == 0) return;
  complete(log);
  ++disruptions_;
  world_.agree(error);
}

// A rank that threw has submitted the first transfers of each neighbour's list, and makes up the rest with zeros.
void Context::complete(const std::vector<Transfer>& own) {
  std::vector<Buffer<Transfer>> lists(world_.size());
  for (const Transfer& transfer : own) lists[transfer.peer].push_back(transfer);
  lists = world_.exchange(std::move(lists));
  for (int peer = 0; peer < world_.size(); ++peer) {
    for (const Transfer& theirs : lists[peer]) {
      if (theirs.sequence < (theirs.is_send ? received_ : sent_)[peer]) continue;
      Handle filler = nullptr;
      const auto bytes = static_cast<std::uint32_t>(theirs.bytes);
      starpu_matrix_data_register(&filler, -1, 0, bytes, bytes, 1, 1);
      make_room({&filler, 1});
      starpu_data_acquire(filler, STARPU_W);
      std::memset(starpu_data_handle_to_pointer(filler, STARPU_MAIN_RAM), 0, bytes);
      starpu_data_release(filler);
      theirs.is_send ? receive(filler, peer) : send(filler, peer);
      retire(filler, false);
    }
  }
}

void Context::record(const std::exception_ptr& error) {
  const std::lock_guard lock(error_mutex_);
  if (!error_) error_ = error;
}

void Context::wait() {
  const TracedWait waiting;
  // Waking a thread takes tens of microseconds, which is as long as a small solve. With more than one task, spinning
  // would take a worker's time.
  const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(world_.size() == 1 ? 200 : 0);
  while (std::chrono::steady_clock::now() < patience && pending_.level() == 1) std::this_thread::yield();
  starpu_mpi_wait_for_all(starpu_.transfers());
  retiring_.throttle(0, 0);
  std::unique_lock lock(error_mutex_);
  const std::exception_ptr error = std::exchange(error_, nullptr);
  lock.unlock();
  interruption_.check();
  // What a task made of a lost tile says less than the loss.
  if (cap_.scratch() != nullptr) world_.together([&] { cap_.scratch()->check(); });
  world_.agree(error);
}

}  // namespace startile::detail
