#include "config/starpu/core_sharing.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <starpu.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>

#include "config/starpu/time_slice.hpp"

namespace startile::detail {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;

constexpr microseconds spin_before_sleeping{5000};
constexpr microseconds longest_sleep{1000};
constexpr microseconds empty_poll{3};        // a poll that takes longer has moved data
constexpr microseconds progress_slice{100};  // the least that Linux grants
constexpr unsigned polls_per_yield = 3;  // a message takes several polls, and a yield to an idle worker two switches
constexpr unsigned polls_per_yield_at_work = 128;
constexpr int empty_polls_before_sleeping = 24;

std::atomic<int> free_workers;
std::atomic<bool> poller_sleeps;
std::mutex poller_mutex;
std::condition_variable poller_wakes;
thread_local Clock::time_point last_task_end = Clock::now();

thread_local bool is_at_work = false;

std::atomic<Clock::time_point> crowded_until;
thread_local bool was_held_up = false;  // in its last yield

/// A worker starts a task straight after it was held up. The submitting thread causes that only now and then.
void note_late_start() {
  thread_local Clock::time_point first;
  thread_local int count = 0;
  const Clock::time_point now = Clock::now();
  if (now - first > std::chrono::milliseconds(100)) std::tie(first, count) = std::pair{now, 0};
  if (++count >= 8) crowded_until = now + std::chrono::seconds(1);
}

std::mutex rest_mutex;
constexpr Clock::time_point no_rest = Clock::time_point::max();
std::atomic<Clock::time_point> rest_from = no_rest;
bool is_resting = false;

void rest_if_allowed() {
  if (Clock::now() < rest_from.load() || starpu_task_nsubmitted() > 0) return;
  const std::lock_guard lock(rest_mutex);
  if (rest_from.load() != no_rest && !std::exchange(is_resting, true)) starpu_pause();
}

unsigned when_worker_idles(void* /*unused*/) {
  if (poller_sleeps.exchange(false)) {
    { const std::lock_guard lock(poller_mutex); }
    poller_wakes.notify_one();
  }
  // Sleeping for a small part of the time already spent idle bounds the delay to the next task in proportion.
  const Clock::time_point start = Clock::now();
  const Clock::duration idle = start - last_task_end;
  was_held_up = false;
  if (idle < spin_before_sleeping) {
    std::this_thread::yield();
    was_held_up = Clock::now() - start > longest_sleep;
  } else {
    rest_if_allowed();
    std::this_thread::sleep_for(std::min<Clock::duration>(idle / 64, longest_sleep));
  }
  return 1;
}

bool is_progress_thread() {
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  return std::string_view(name.data()) == "MPI";
}

/// Run once by each thread that polls. With a worker's slice, the progress thread would wake and then wait out the
/// rest of that worker's, for up to 4 ms, while a neighbour waits for the message.
bool adopt_if_progress_thread() {
  if (!is_progress_thread()) return false;
  ask_for_time_slice(progress_slice);
  return true;
}

/// Open MPI calls this each time any thread polls for messages.
int when_mpi_polls() {
  thread_local const bool progress_thread = adopt_if_progress_thread();
  thread_local Clock::time_point last_poll;
  thread_local int empty_polls = 0;
  thread_local unsigned polls = 0;

  if (!progress_thread && rest_from.load() != no_rest) return 0;  // the program's own messages, during a pause
  if (!progress_thread || free_workers > 0) {
    if (++polls % (progress_thread ? polls_per_yield : is_at_work ? polls_per_yield_at_work : 1) == 0)
      std::this_thread::yield();
    return 0;
  }
  empty_polls = Clock::now() - last_poll < empty_poll ? empty_polls + 1 : 0;
  if (empty_polls >= empty_polls_before_sleeping) {
    std::unique_lock lock(poller_mutex);
    poller_sleeps = true;
    poller_wakes.wait_for(lock, longest_sleep, [] { return !poller_sleeps; });
    poller_sleeps = false;
    empty_polls = 0;
  }
  last_poll = Clock::now();
  return 0;
}

/// Open MPI exports these two, but declares them in no installed header.
using PollRegistration = int (*)(int (*)());
PollRegistration find_in_mpi(const char* name) { return reinterpret_cast<PollRegistration>(dlsym(RTLD_DEFAULT, name)); }
PollRegistration add_poll_callback() { return find_in_mpi("opal_progress_register"); }
PollRegistration remove_poll_callback() { return find_in_mpi("opal_progress_unregister"); }

}  // namespace

CoreSharing::CoreSharing(int cpu_workers) : idle_hook_(starpu_idle_hook_register(when_worker_idles, nullptr)) {
  free_workers = std::max(cpu_workers, 1);
  if (can_pace_mpi()) add_poll_callback()(when_mpi_polls);
}

CoreSharing::~CoreSharing() {
  if (can_pace_mpi()) remove_poll_callback()(when_mpi_polls);
  starpu_idle_hook_deregister(idle_hook_);
}

bool CoreSharing::can_pace_mpi() { return add_poll_callback() != nullptr && remove_poll_callback() != nullptr; }

bool CoreSharing::is_crowded() { return Clock::now() < crowded_until.load(); }

void CoreSharing::allow_rest() { rest_from = Clock::now() + spin_before_sleeping; }

void CoreSharing::end_rest() {
  const std::lock_guard lock(rest_mutex);
  rest_from = no_rest;
  if (std::exchange(is_resting, false)) starpu_resume();
}

CoreSharing::PollingAtWork::PollingAtWork() { is_at_work = true; }

CoreSharing::PollingAtWork::~PollingAtWork() { is_at_work = false; }

CoreSharing::Busy::Busy() {
  --free_workers;
  if (std::exchange(was_held_up, false)) note_late_start();
}

CoreSharing::Busy::~Busy() {
  ++free_workers;
  last_task_end = Clock::now();
}

}  // namespace startile::detail
