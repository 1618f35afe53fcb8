#include "tasks/krylov/watch.hpp"

#include <deque>
#include <future>

#include "tasks/submit/submit.hpp"

namespace startile::detail {
namespace {

using Report = std::function<void(const CgState&)>;

/// Has checkpoints hold the state, as rank `source` has it.
class CheckpointedState {
 public:
  CheckpointedState(const Tile<CgState>& state, int source, CheckpointStore* checkpoint)
      : state_(state), source_(source), checkpoint_(checkpoint), scope_(checkpoint, "step") {
    scope_.keep("rho", copy_.rho);
    scope_.keep("squared_residual", copy_.squared_residual);
    scope_.keep("alpha", copy_.alpha);
    scope_.keep("beta", copy_.beta);
    scope_.keep("iterations", copy_.iterations);
    scope_.keep("ending", copy_.ending);
    scope_.keep("frozen", copy_.frozen);
    if (scope_.can_keep("curvature")) scope_.keep("curvature", copy_.curvature);
    if (!scope_.resumes()) return;
    state.store->changed(state.i, state.j);
    state.access(Access::write, [&](Block<CgState> record) { *record = copy_; });
  }

  [[nodiscard]] bool resumes() const { return scope_.resumes(); }
  [[nodiscard]] bool may_be_saved() const { return checkpoint_ != nullptr; }
  [[nodiscard]] bool is_due() const { return may_be_saved() && checkpoint_->is_due(); }

  void save() {
    const Communicator& world = state_.store->context().world();
    state_.store->bring(state_.i, state_.j, world.rank());
    copy_ = world.broadcast(std::vector{world.rank() == source_ ? state_.value() : CgState()}, source_).front();
    checkpoint_->save();
  }

 private:
  Tile<CgState> state_;
  int source_;
  CheckpointStore* checkpoint_;
  CgState copy_;
  CheckpointScope scope_;
};

/// Follows the state from a distance, so that the workers never wait for the host: it asks for the state as the tasks
/// so far will leave it, and waits for the one that it asked for `lag` iterations ago. All ranks see the same states,
/// so they stop submitting at the same iteration.
CgState iterate_ahead(const Tile<CgState>& state, const CgIterations& iterations, const Report& report,
                      CheckpointedState& saved) {
  constexpr std::size_t lag = 2;
  std::deque<std::future<CgState>> awaited;
  auto& needless = state.store->context().submission().needless;
  const ScopedValue surplus(needless, nullptr);
  CgState last;
  TracedIteration iteration;
  const auto ends_within = [&](std::size_t distance) {
    for (; awaited.size() > distance && last.ending == Ending::none; awaited.pop_front()) {
      last = awaited.front().get();
      report(last);
    }
    return last.ending != Ending::none;
  };
  const auto has_ended = [&] {
    iteration.next();
    const auto promise = std::make_shared<std::promise<CgState>>();
    awaited.push_back(promise->get_future());
    // The workers learn of the end before the host. Tasks from before this point must still run.
    const auto ended = std::make_shared<std::atomic<bool>>(false);
    needless = ended;
    state.store->read_later(state.i, state.j, [promise, ended](const void* data) {
      const auto& seen = *static_cast<const CgState*>(data);
      if (seen.ending != Ending::none) *ended = true;
      promise->set_value(seen);
    });
    return ends_within(lag);
  };
  const auto pause = [&] {
    if (!saved.is_due()) return false;
    if (ends_within(0)) return true;
    saved.save();
    return false;
  };
  do iterations(has_ended, pause);
  while (last.ending == Ending::none && !pause());
  return last;
}

CgState iterate_in_one_task(const Tile<CgState>& state, LoneWorker worker, const CgIterations& iterations,
                            const Report& report, CheckpointedState& saved) {
  constexpr Index iterations_per_task = 500;
  Context& context = state.store->context();
  std::vector<CgState> seen;
  std::atomic<bool> ended = false;
  Index marks = 0;
  const auto note = [&](In<CgState> now) { ended = seen.emplace_back(*now).ending != Ending::none; };
  const auto mark = [&] {
    submit_on_host<In<CgState>>("note", note, state);
    ++marks;
    return false;
  };
  std::optional<TaskLoop> loop;
  if (context.rank() == worker.rank)
    loop.emplace(context, "cg_iterations", worker.device, [&] { iterations(mark, [] { return false; }); });
  // A checkpoint waits for the task's end, so with those it starts short and grows only while it stays brief.
  for (Index length = saved.may_be_saved() ? 1 : iterations_per_task;;) {
    seen.clear();
    const auto brief = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
    if (loop) loop->submit(ceil_div(length, marks), ended);
    context.wait();
    if (std::chrono::steady_clock::now() < brief) length = std::min(2 * length, iterations_per_task);
    seen = context.world().broadcast(std::move(seen), worker.rank);
    std::for_each(seen.begin(), seen.end(), report);
    if (seen.back().ending != Ending::none) return seen.back();
    if (saved.is_due()) saved.save();
  }
}

}  // namespace

CgState iterate(const Tile<CgState>& state, std::optional<LoneWorker> alone, const CgIterations& iterations,
                const Report& report, CheckpointStore* checkpoint) {
  const Report live = [&](const CgState& seen) {
    if (!seen.frozen) report(seen);
  };
  CheckpointedState saved(state, alone ? alone->rank : 0, checkpoint);
  if (!saved.resumes() && saved.is_due()) saved.save();  // a cycle may end before its first pause
  return alone ? iterate_in_one_task(state, *alone, iterations, live, saved)
               : iterate_ahead(state, iterations, live, saved);
}

}  // namespace startile::detail
