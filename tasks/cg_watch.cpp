#include "tasks/cg_watch.hpp"

#include <deque>
#include <future>

#include "tasks/submit.hpp"

namespace startile::detail {
namespace {

using Report = std::function<void(const CgState&)>;

/// Follows the state from a distance, so that the workers never wait for the host: it asks for the state as the tasks
/// so far will leave it, and waits for the one that it asked for `lag` iterations ago. All ranks see the same states,
/// so they stop submitting at the same iteration.
CgState iterate_ahead(const Tile<CgState>& state, const CgIterations& iterations, const Report& report) {
  constexpr std::size_t lag = 2;
  std::deque<std::future<CgState>> awaited;
  std::optional<SkipWhen> surplus;
  CgState last;
  TracedIteration iteration;
  const auto has_ended = [&] {
    iteration.next();
    const auto promise = std::make_shared<std::promise<CgState>>();
    awaited.push_back(promise->get_future());
    // The workers learn of the end before the host. Tasks from before this point must still run.
    const auto ended = std::make_shared<std::atomic<bool>>(false);
    surplus.reset();
    surplus.emplace(ended);
    state.store->read_later(state.i, state.j, [promise, ended](const void* data) {
      const auto& seen = *static_cast<const CgState*>(data);
      if (seen.ending != CgEnding::none) *ended = true;
      promise->set_value(seen);
    });
    if (awaited.size() <= lag) return false;
    last = awaited.front().get();
    awaited.pop_front();
    report(last);
    return last.ending != CgEnding::none;
  };
  while (last.ending == CgEnding::none) iterations(has_ended);
  return last;
}

CgState iterate_in_one_task(const Tile<CgState>& state, LoneWorker worker, const CgIterations& iterations,
                            const Report& report) {
  constexpr Index iterations_per_task = 500;
  Context& context = state.store->context();
  std::vector<CgState> seen;
  std::atomic<bool> ended = false;
  Index marks = 0;
  const auto note = [&](In<CgState> now) { ended = seen.emplace_back(*now).ending != CgEnding::none; };
  const auto mark = [&] {
    submit_on_host<In<CgState>>("note", note, state);
    ++marks;
    return false;
  };
  std::optional<TaskLoop> loop;
  if (context.rank() == worker.rank) loop.emplace("cg_iterations", worker.device, [&] { iterations(mark); });
  while (seen.empty() || seen.back().ending == CgEnding::none) {
    seen.clear();
    if (loop) loop->submit(ceil_div(iterations_per_task, marks), ended);
    context.wait();
    seen = context.world().broadcast(std::move(seen), worker.rank);
    std::for_each(seen.begin(), seen.end(), report);
  }
  return seen.back();
}

}  // namespace

CgState iterate(const Tile<CgState>& state, std::optional<LoneWorker> alone, const CgIterations& iterations,
                const Report& report) {
  const Report live = [&](const CgState& seen) {
    if (!seen.frozen) report(seen);
  };
  return alone ? iterate_in_one_task(state, *alone, iterations, live) : iterate_ahead(state, iterations, live);
}

}  // namespace startile::detail
