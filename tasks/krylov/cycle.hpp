#pragma once

#include <cstring>
#include <deque>

#include "codelets/registry/registry.hpp"
#include "tasks/krylov/method.hpp"
#include "tasks/krylov/watch.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {

/// What a Krylov method is written with. It names its vectors and scalars here, so that checkpoints hold them, and
/// hands its step to run(). `State` has its scalars for one column, and derives from Progress. Each rank keeps the
/// states and advances them from exact sums, so all hold the same bits. All calls are collective.
template <Scalar T, std::derived_from<Progress> State>
class Cycle {
 public:
  /// `vectors_on_gpu` is what a solve by this method needs, if a GPU can run all of its tasks.
  Cycle(const CycleRequest<T>& request, std::optional<int> vectors_on_gpu)
      : system(request.system),
        r(request.r),
        x(request.x),
        request_(request),
        scope_(request.checkpoint, "cycle"),
        alone_(resume(vectors_on_gpu)),
        sums_(r.tiles(), r.cols(), alone_.has_value(), system.queue.get()),
        states_(r.tiles().shared_context(), {Axis(), Axis(r.cols(), r.cols()), one_per_rank().owner}) {}

  /// Zeros of r's shape, or what a checkpoint has under that name.
  Matrix<T>& vector(const std::string& name) {
    scope_.keep(name, scratch());
    return vectors_.back();
  }
  /// One that carries nothing from step to step.
  Matrix<T>& scratch() { return vectors_.emplace_back(make_matrix<T>(r.tiles().shared_context(), r.tiles().tiling())); }
  /// Has checkpoints hold one of the state's scalars.
  void scalar(const std::string& name, double State::*member) { scalars_.emplace_back(name, member); }
  void scalar(const std::string& name, std::complex<double> State::*member) {
    complex_scalars_.emplace_back(name, member);
  }
  /// For what else they must hold.
  CheckpointScope& scope() { return scope_; }

  Tile<State> state() { return states_(0); }
  Reduction& sums() { return sums_; }
  /// For more sums at once than sums() carries.
  Reduction long_sums(Index records) { return Reduction(r.tiles(), records, alone_.has_value(), system.queue.get()); }
  [[nodiscard]] const std::vector<CycleLimits>& limits() const { return request_.limits; }

  /// Submits a task for each of this rank's blocks. An operand is a vector, which may be null, state() or sums().
  template <template <class> class Signature, class... Operands>
  void for_blocks(TypedCodelet<Signature>& codelet, const typename SignatureOf<Signature<T>>::Arguments& arguments,
                  Operands&&... operands) {
    const auto submit_block = [&](Index i, Index /*j*/) {
      submit_by_column<T>(codelet, std::vector(r.cols(), arguments), block_of(operands, i)...);
    };
    SignatureOf<Signature<T>>::write_locally([&] { r.tiles().for_each_local(submit_block); }, block_of(operands, 0)...);
  }

  /// Submits codelet({phase, limits}, totals, state) for each column.
  template <template <class> class Signature, class Phase>
  void advance_state(TypedCodelet<Signature>& codelet, Phase phase, const Tile<Totals>& totals) {
    std::vector<typename SignatureOf<Signature<T>>::Arguments> arguments;
    for (const CycleLimits& own : limits()) arguments.push_back({phase, own});
    submit_by_column<T>(codelet, std::move(arguments), totals, state());
  }

  /// Whether the part that is being submitted is surely the last one allowed. Only its residual's norm matters then.
  [[nodiscard]] bool is_last() const {
    const auto is_over = [&](const CycleLimits& own) { return steps_ >= own.iterations; };
    return !alone_ && request_.checkpoint == nullptr && std::ranges::all_of(limits(), is_over);
  }

  /// Within run(): those that a checkpoint supplied.
  [[nodiscard]] Index resumed_iterations() const { return resumed_iterations_; }

  /// Repeats the step until each column has ended, and returns their last states. `hear` is told of each state that
  /// the request's monitor hears of. A further call opens again.
  std::vector<State> run(const Recurrence& recurrence, const std::function<void(Index column, const State&)>& hear) {
    State saved;
    CheckpointScope scope(request_.checkpoint, "step");
    scope.keep("iterations", saved.iterations);
    scope.keep("ending", saved.ending);
    scope.keep("frozen", saved.frozen);
    scope.keep("squared_residual", saved.squared_residual);
    for (const auto& [name, member] : scalars_) scope.keep(name, saved.*member);
    for (const auto& [name, member] : complex_scalars_) {
      auto* both = reinterpret_cast<double*>(&(saved.*member));
      scope.keep(name, both[0]);
      scope.keep(name + "_imaginary", both[1]);
    }
    resumed_iterations_ = saved.iterations;
    if (scope.resumes()) {
      states_.changed(0, 0);
      state().access(Access::write, [&](Block<State> record) { *record = saved; });
    }
    const auto save = [&, source = alone_ ? alone_->rank : 0] {
      const Communicator& world = states_.context().world();
      states_.bring(0, 0, world.rank());
      saved = world.broadcast(std::vector{world.rank() == source ? state().value() : State()}, source).front();
      request_.checkpoint->save();
    };
    // A cycle may end before its first pause.
    if (request_.checkpoint != nullptr && !scope.resumes() && request_.checkpoint->is_due()) save();

    const auto tell = [&](Index column, const Progress& seen) {
      hear(column, static_cast<const State&>(seen));
      return request_.monitor && request_.monitor(column, seen);
    };
    const auto step = [&](int k) { ++steps_, recurrence.step(k); };
    const std::vector<char> bytes = iterate({recurrence.opening, step, recurrence.period}, place_,
                                            {state(), limits(), alone_, tell, request_.may_stop,
                                             recurrence.can_be_saved ? request_.checkpoint : nullptr, save});
    place_ = {};
    std::vector<State> last(r.cols());
    std::memcpy(last.data(), bytes.data(), bytes.size());
    return last;
  }

  const System<T>& system;
  Matrix<T>& r;
  Matrix<T>& x;

 private:
  /// Resumes if there is a checkpoint. Returns the worker that can then run the iterations inside one task: a CPU if
  /// the system is one block, or the only GPU if the system fits into it.
  std::optional<LoneWorker> resume(std::optional<int> vectors_on_gpu) {
    scope_.keep("opened", place_.is_opened);
    scope_.keep("within_period", place_.within_period);
    scope_.keep("r", r);
    scope_.keep("x", x);
    if (place_.within_period != 0 || r.cols() > 1 || request_.may_stop) return std::nullopt;
    if (Tracing::is_on()) return std::nullopt;  // a trace shows each task, and cannot hold one with that many tiles
    const Context& context = r.tiles().context();
    const Index blocks = r.tile_rows();
    const Device device = context.cuda_workers() > 0 ? Device::cuda : Device::cpu;
    if (!system.repeatable || !selections_allow(device)) return std::nullopt;
    if (device == Device::cpu)
      return blocks == 1 ? std::optional(LoneWorker{r.tiles().owner(0, 0), device}) : std::nullopt;
    if (!vectors_on_gpu) return std::nullopt;
    // Dense tiles on the diagonal are held whole, and each block has its products with the others.
    constexpr Index most_blocks = 16;
    const double bytes =
        2 * system.matrix_bytes + static_cast<double>((*vectors_on_gpu + blocks) * r.rows()) * sizeof(T);
    const bool fits = blocks >= 1 && blocks <= most_blocks && bytes < static_cast<double>(context.room_for_tiles());
    const bool is_alone = context.ranks() == 1 && context.cuda_workers() == 1 && context.keeps_to_gpus();
    return is_alone && fits ? std::optional(LoneWorker{0, device}) : std::nullopt;
  }

  static Tile<T> block_of(const Matrix<T>& vector, Index i) { return vector.tiles()(i); }
  static Tile<T> block_of(const std::shared_ptr<const Matrix<T>>& vector, Index i) {
    return vector ? vector->tiles()(i) : Tile<T>();
  }
  static Tile<Terms> block_of(Reduction& sums, Index i) { return sums.terms(i); }
  static Tile<State> block_of(const Tile<State>& state, Index /*i*/) { return state; }

  const CycleRequest<T>& request_;
  Place place_;
  Index resumed_iterations_ = 0;
  Index steps_ = 0;  // submitted in this run
  std::deque<Matrix<T>> vectors_;
  std::vector<std::pair<std::string, double State::*>> scalars_;
  std::vector<std::pair<std::string, std::complex<double> State::*>> complex_scalars_;
  CheckpointScope scope_;
  std::optional<LoneWorker> alone_;
  Reduction sums_;
  Tiles<State> states_;
};

}  // namespace startile::detail
