#include "tasks/cg_cycle.hpp"

#include <deque>
#include <future>

#include "codelets/cg_vectors.hpp"
#include "tasks/submit.hpp"
#include "tasks/vectors.hpp"

namespace startile::detail {
namespace {

/// Follows the state from a distance, so that the workers never wait for the host.
class Watch {
 public:
  Watch(const Tile<CgState>& state, const std::function<void(const CgState&)>& report)
      : state_(state), report_(report) {}

  /// Asks for the state as the tasks so far will leave it, and waits for the one asked for `lag` calls ago.
  /// All ranks see the same states, so they stop submitting at the same iteration.
  bool has_ended() {
    const auto promise = std::make_shared<std::promise<CgState>>();
    awaited_.push_back(promise->get_future());
    state_.store->read_later(state_.i, state_.j, [promise, ended = ended_](const void* data) {
      const auto& state = *static_cast<const CgState*>(data);
      if (state.ending != CgEnding::none) *ended = true;
      promise->set_value(state);
    });
    if (awaited_.size() <= lag) return false;
    last_ = awaited_.front().get();
    awaited_.pop_front();
    if (!last_.frozen) report_(last_);
    return last_.ending != CgEnding::none;
  }

  [[nodiscard]] const CgState& last() const { return last_; }
  /// Set as soon as this rank knows the end, which is before the host does.
  [[nodiscard]] std::shared_ptr<const std::atomic<bool>> ended() const { return ended_; }

 private:
  static constexpr std::size_t lag = 2;

  Tile<CgState> state_;
  const std::function<void(const CgState&)>& report_;
  std::deque<std::future<CgState>> awaited_;
  std::shared_ptr<std::atomic<bool>> ended_ = std::make_shared<std::atomic<bool>>(false);
  CgState last_;
};

}  // namespace

template <Scalar T>
CgState run_cg_cycle(const System<T>& system, Matrix<T>& r, Matrix<T>& x, const CgLimits& limits,
                     const std::function<void(const CgState&)>& report) {
  Matrix<T> p = vector_like(r);
  Matrix<T> q = vector_like(r);
  Matrix<T> preconditioned = vector_like(r);
  const Matrix<T>& z = system.preconditioner ? preconditioned : r;
  Reduction sums(r.tiles());
  Tiles<CgState> states(r.tiles().shared_context(), one_per_rank());
  const Tile<CgState> state = states(0);
  Watch watch(state, report);

  const Index blocks = r.tiles().rows().count();
  const auto weights = [&](Index i) { return system.weights ? system.weights->tiles()(i) : Tile<T>(); };
  const auto apply_and_dot = [&](Operator<T>& map, const Matrix<T>& from, Matrix<T>& to) {
    const SkipWhen surplus(watch.ended());
    map.apply(from, to);
    dot(from, to, sums);
  };
  const auto step = [&](CgPhase phase) { submit<T>(cg_step_codelet(), {phase, limits}, sums.sum(), state); };

  // The loop starts in mid-iteration: alpha, beta, p and q are zero at first, which makes p = z.
  for (;;) {
    for (Index i = 0; i < blocks; ++i) {
      submit<T>(cg_residual_codelet(), {}, state, q.tiles()(i), weights(i), r.tiles()(i), sums.terms(i));
    }
    if (system.preconditioner) apply_and_dot(*system.preconditioner, r, preconditioned);
    step(CgPhase::turn);
    for (Index i = 0; i < blocks; ++i) {
      submit<T>(cg_direction_codelet(), {}, state, z.tiles()(i), weights(i), p.tiles()(i), x.tiles()(i));
    }
    if (watch.has_ended()) return watch.last();
    apply_and_dot(*system.a, p, q);
    step(CgPhase::length);
  }
}

#define INSTANTIATE(T)                                                                     \
  template CgState run_cg_cycle(const System<T>&, Matrix<T>&, Matrix<T>&, const CgLimits&, \
                                const std::function<void(const CgState&)>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
