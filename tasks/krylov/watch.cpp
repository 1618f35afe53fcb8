#include "tasks/krylov/watch.hpp"

#include <cmath>
#include <deque>
#include <future>

#include "config/timeline/timeline.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {
namespace {

/// A copy of records that each begin with a Progress.
struct Records {
  std::vector<char> bytes;
  std::size_t each;

  [[nodiscard]] Index count() const { return static_cast<Index>(bytes.size() / each); }
  Progress& operator[](Index k) { return *reinterpret_cast<Progress*>(&bytes[k * each]); }

  bool have_ended() {
    for (Index k = 0; k < count(); ++k) {
      if ((*this)[k].ending == Ending::none) return false;
    }
    return count() > 0;
  }
};

Records await(std::future<Records>& asked) {
  const TracedWait waiting;
  return asked.get();
}

bool is_due(const Watch& watch) { return watch.checkpoint != nullptr && watch.checkpoint->is_due(); }

void tell_of(const Watch& watch, Index column, Progress& seen) {
  if (!seen.frozen && watch.hear(column, seen)) seen.ending = Ending::stopped;
}

/// Whether each column will have ended after `more` iterations, if its residual goes on falling as in the last one.
bool may_end_within(std::size_t more, Records& before, Records& last, std::span<const CycleLimits> limits) {
  for (Index k = 0; k < before.count(); ++k) {
    const Progress& now = last[k];
    const double expected = now.squared_residual * std::pow(now.squared_residual / before[k].squared_residual, more);
    const bool crosses =
        !limits[k].is_fixed && now.squared_residual > limits[k].squared_target && expected <= limits[k].squared_target;
    if (now.ending == Ending::none && !crosses && now.iterations + static_cast<Index>(more) < limits[k].iterations)
      return false;
  }
  return before.count() > 0;
}

/// Follows the states from a distance: it asks for them as the tasks so far will leave them, and waits for those that
/// it asked for `lag` iterations ago. All ranks see the same states, so they stop submitting at the same iteration.
/// Where the end is likely, it waits for the latest, since surplus steps still send their messages.
std::vector<char> iterate_ahead(const Recurrence& recurrence, Place& place, const Watch& watch) {
  const std::size_t lag = watch.may_stop ? 0 : surplus_steps;
  TileStore& states = *watch.states.store;
  std::deque<std::future<Records>> awaited;
  auto& needless = states.context().submission().needless;
  const ScopedValue surplus(needless, nullptr);
  TracedIteration iteration;
  const auto ask = [&] {
    iteration.next();
    const auto promise = std::make_shared<std::promise<Records>>();
    awaited.push_back(promise->get_future());
    // The workers learn of the end before the host. Tasks from before this point must still run.
    const auto ended = std::make_shared<std::atomic<bool>>(false);
    needless = ended;
    states.read_later(0, 0,
                      [promise, ended, size = states.bytes(0, 0), each = states.element_size()](const void* data) {
                        Records seen{{static_cast<const char*>(data), static_cast<const char*>(data) + size}, each};
                        *ended = seen.have_ended();
                        promise->set_value(std::move(seen));
                      });
  };
  Records last{{}, states.element_size()};
  Records before = last;
  const auto ends_within = [&](std::size_t distance) {
    for (; awaited.size() > distance && !last.have_ended(); awaited.pop_front()) {
      before = std::exchange(last, await(awaited.front()));
      states.context().interruption().check();
      for (Index column = 0; column < last.count(); ++column) tell_of(watch, column, last[column]);
    }
    return last.have_ended();
  };

  do {
    if (std::exchange(place.is_opened, true)) {
      recurrence.step(place.within_period);
      place.within_period = (place.within_period + 1) % recurrence.period;
    } else {
      recurrence.opening();
    }
    ask();
    ends_within(lag);
    while (!awaited.empty() && may_end_within(awaited.size(), before, last, watch.limits) &&
           !ends_within(awaited.size() - 1))
      continue;
    if (!last.have_ended() && is_due(watch) && !ends_within(0)) watch.save();
  } while (!last.have_ended());
  return last.bytes;
}

std::vector<char> iterate_in_one_task(const Recurrence& recurrence, Place& place, const Watch& watch) {
  constexpr Index iterations_per_task = 500;
  Context& context = watch.states.store->context();
  Records seen{{}, watch.states.store->element_size()};
  std::atomic<bool> ended = false;
  const auto note = [&](In<char> now) {
    seen.bytes.insert(seen.bytes.end(), now.data, now.data + seen.each);
    ended = seen[seen.count() - 1].ending != Ending::none;
  };
  const auto mark = [&] { submit_on_host<In<char>>("note", note, {watch.states}); };
  const auto [rank, device] = *watch.alone;
  std::optional<TaskLoop> opening;
  std::optional<TaskLoop> period;
  if (context.rank() == rank && !place.is_opened) {
    opening.emplace(context, "cg_iterations", device, [&] { recurrence.opening(), mark(); });
  }
  place.is_opened = true;
  if (context.rank() == rank) {
    period.emplace(context, "cg_iterations", device, [&] {
      for (int k = 0; k < recurrence.period; ++k) recurrence.step(k), mark();
    });
  }
  if (opening) opening->submit(1, ended);
  // A checkpoint waits for the task's end, so with those it starts short and grows only while it stays brief.
  for (Index length = watch.checkpoint != nullptr ? 1 : iterations_per_task;; seen.bytes.clear()) {
    const auto brief = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
    if (period) period->submit(ceil_div<Index>(length, recurrence.period), ended);
    context.wait();
    if (std::chrono::steady_clock::now() < brief) length = std::min(2 * length, iterations_per_task);
    seen.bytes = context.world().broadcast(std::move(seen.bytes), rank);
    for (Index k = 0; k < seen.count(); ++k) tell_of(watch, 0, seen[k]);
    if (seen[seen.count() - 1].ending != Ending::none) return {seen.bytes.end() - seen.each, seen.bytes.end()};
    if (is_due(watch)) watch.save();
  }
}

}  // namespace

std::vector<char> iterate(const Recurrence& recurrence, Place& place, const Watch& watch) {
  const TracedPhase phase("iterations");
  return watch.alone ? iterate_in_one_task(recurrence, place, watch) : iterate_ahead(recurrence, place, watch);
}

}  // namespace startile::detail
