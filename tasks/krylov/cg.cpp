#include "tasks/krylov/cg.hpp"

#include <deque>

#include "codelets/krylov/cg_recurrences.hpp"
#include "codelets/krylov/cg_vectors.hpp"
#include "codelets/registry/registry.hpp"
#include "tasks/krylov/watch.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

/// The worker that can run the iterations inside one task: a CPU if the system is one block, or the only GPU if the
/// system fits into it.
template <Scalar T>
std::optional<LoneWorker> lone_worker(const System<T>& system, const TileStore& vector) {
  if (Tracing::is_on()) return std::nullopt;  // a trace shows each task, and cannot hold one with that many tiles
  const Context& context = vector.context();
  const Index blocks = vector.rows().count();
  const Device device = context.cuda_workers() > 0 ? Device::cuda : Device::cpu;
  if (!system.repeatable || !selections_allow(device)) return std::nullopt;
  if (device == Device::cpu) return blocks == 1 ? std::optional(LoneWorker{vector.owner(0, 0), device}) : std::nullopt;
  // Dense tiles on the diagonal are held whole, and each block has its products with the others.
  constexpr Index most_blocks = 16;
  const auto vectors = static_cast<double>(solver_vectors(CgVariant::pipelined) + blocks);
  const double bytes = 2 * system.matrix_bytes + vectors * static_cast<double>(vector.rows().size()) * sizeof(T);
  const bool fits = blocks >= 1 && blocks <= most_blocks && bytes < static_cast<double>(context.room_for_tiles());
  const bool alone = context.ranks() == 1 && context.cuda_workers() == 1 && context.keeps_to_gpus();
  return alone && fits ? std::optional(LoneWorker{0, device}) : std::nullopt;
}

template <Scalar T>
class Cycle {
 public:
  Cycle(const System<T>& system, Matrix<T>& r, Matrix<T>& x, const CycleLimits& limits,
        const std::function<void(const CgState&)>& report, CheckpointStore* checkpoint)
      : system_(system),
        r_(r),
        x_(x),
        limits_(limits),
        report_(report),
        checkpoint_(checkpoint),
        scope_(checkpoint, "cycle"),
        alone_(start()),
        sums_(r.tiles(), 1, alone_.has_value(), system.queue.get()),
        states_(r.tiles().shared_context(), one_per_rank()) {}

  /// With Jacobi, an iteration moves A once and 12 vectors: 4 for the residual, 6 for the direction, 2 for the product.
  CgState classic() {
    Matrix<T>& p = vector("p");
    Matrix<T>& q = vector("q");
    Matrix<T> preconditioned = vector_like(r_);
    const Matrix<T>& z = system_.preconditioner ? preconditioned : r_;
    // The pass over r also finds its scaled norms. With Jacobi they travel with the other sums.
    const bool measures_apart = limits_.has_weights() && !system_.weights;
    const bool measures_in_turn = limits_.has_weights() && system_.weights;
    // It starts in mid-iteration: alpha, beta, p and q are zero at first, which makes p = z.
    return repeat([&](const auto& has_ended, const auto& /*pause*/) {
      for_blocks(cg_residual_codelet(), {}, state(), q, measures_apart ? system_.inverse_diagonal : system_.weights, r_,
                 sums_);
      if (measures_apart) step(CgPhase::measure, sums_.sum());
      if (system_.preconditioner && needs_direction()) system_.preconditioner->apply(r_, preconditioned);
      if (system_.preconditioner || measures_apart) dot(r_, z, sums_);
      step(measures_in_turn ? CgPhase::measure_and_turn : CgPhase::turn, sums_.sum());
      for_blocks(cg_direction_codelet(), {}, state(), z, system_.weights, p, x_);
      if (has_ended()) return;
      system_.a->apply_and_dot(p, q, sums_);
      step(CgPhase::length, sums_.sum());
    });
  }

  /// Chronopoulos and Gear's form, with u = M r, w = A u and s = A p.
  CgState single_reduction() {
    Matrix<T>& u = vector("u");
    Matrix<T>& w = vector("w");
    Matrix<T>& p = vector("p");
    Matrix<T>& s = vector("s");
    return repeat([&](const auto& has_ended, const auto& /*pause*/) {
      if (needs_direction()) precondition_and_multiply(r_, u, w);
      if (!choose_step(dots(u, w), has_ended)) return;
      advance(u, p, +1, x_);
      advance(w, s, -1, r_);
    });
  }

  /// Ghysels and Vanroose's form, which also carries m = M w, n = A m, q = M s and z = A q. Its recurrences drift from
  /// what they stand for, so each period ends by computing them afresh.
  CgState pipelined() {
    constexpr int period = 50;
    Matrix<T>& b = vector("b");
    Matrix<T>& u = vector("u");
    Matrix<T>& w = vector("w");
    Matrix<T>& m = vector("m");
    Matrix<T>& n = vector("n");
    Matrix<T>& p = vector("p");
    Matrix<T>& s = vector("s");
    Matrix<T>& q = vector("q");
    Matrix<T>& z = vector("z");
    if (!scope_.resumes()) {
      combine<T>(1, r_, 0, b);
      precondition_and_multiply(r_, u, w);
    }
    return repeat([&](const auto& has_ended, const auto& pause) {
      while (within_period_ < period) {
        const Tile<Totals> totals = dots(u, w);
        precondition_and_multiply(w, m, n);
        if (!choose_step(totals, has_ended)) return;
        advance(u, p, +1, x_);
        advance(w, s, -1, r_);
        advance(m, q, -1, u);
        advance(n, z, -1, w);
        if (++within_period_ < period && pause()) return;
      }
      within_period_ = 0;
      replace_residual(b, n);
      precondition_and_multiply(r_, u, w);
      system_.a->apply(p, s);
      precondition_and_multiply(s, q, z);
    });
  }

 private:
  /// Resumes if there is a checkpoint, and returns the worker that can go on alone. That repeats whole periods only.
  std::optional<LoneWorker> start() {
    scope_.keep("within_period", within_period_);
    scope_.keep("r", r_);
    scope_.keep("x", x_);
    return within_period_ == 0 ? lone_worker(system_, r_.tiles()) : std::nullopt;
  }

  /// Zeros, or what a checkpoint has under that name.
  Matrix<T>& vector(const std::string& name) {
    scope_.keep(name, vectors_.emplace_back(vector_like(r_)));
    return vectors_.back();
  }

  Tile<CgState> state() { return states_(0); }

  CgState repeat(const CgIterations& iterations) { return iterate(state(), alone_, iterations, report_, checkpoint_); }

  static Tile<T> block_of(const Matrix<T>& vector, Index i) { return vector.tiles()(i); }
  static Tile<T> block_of(const std::shared_ptr<const Matrix<T>>& vector, Index i) {
    return vector ? vector->tiles()(i) : Tile<T>();
  }
  static Tile<Terms> block_of(Reduction& sums, Index i) { return sums.terms(i); }
  static Tile<CgState> block_of(const Tile<CgState>& state, Index /*i*/) { return state; }

  /// Submits a task for each of this rank's blocks of the vectors.
  template <template <class> class Signature, class... Operands>
  void for_blocks(TypedCodelet<Signature>& codelet, const typename SignatureOf<Signature<T>>::Arguments& arguments,
                  Operands&&... operands) {
    SignatureOf<Signature<T>>::write_locally(
        [&] {
          r_.tiles().for_each_local(
              [&](Index i, Index /*j*/) { submit<T>(codelet, arguments, block_of(operands, i)...); });
        },
        block_of(operands, 0)...);
  }

  void step(CgPhase phase, const Tile<Totals>& totals) {
    submit<T>(cg_step_codelet(), {phase, limits_}, totals, state());
  }

  /// Asked once in each iteration. After the last that is allowed only the residual's norm matters, which saves a
  /// preconditioner, provided that the host can count the iterations as it submits them.
  bool needs_direction() { return alone_ || checkpoint_ != nullptr || directions_++ < limits_.iterations; }

  /// u = M r; w = A u.
  void precondition_and_multiply(const Matrix<T>& r, Matrix<T>& u, Matrix<T>& w) {
    if (system_.preconditioner) return system_.preconditioner->apply_and_multiply(r, u, *system_.a, w);
    if (system_.weights) {
      for_blocks(cg_weigh_codelet(), {}, system_.weights, r, u);
    } else {
      combine<T>(1, r, 0, u);
    }
    system_.a->apply(u, w);
  }

  Tile<Totals> dots(const Matrix<T>& u, const Matrix<T>& w) {
    for_blocks(cg_dots_codelet(), {}, r_, u, w, sums_);
    return sums_.sum();
  }

  /// Returns whether to go on.
  bool choose_step(const Tile<Totals>& totals, const std::function<bool()>& has_ended) {
    step(CgPhase::turn, totals);
    if (has_ended()) return false;
    step(CgPhase::derived_length, totals);
    return true;
  }

  void advance(const Matrix<T>& v, Matrix<T>& direction, double sign, Matrix<T>& y) {
    for_blocks(cg_advance_codelet(), {sign}, state(), v, direction, y);
  }

  /// r = b − A x. The cycle ends if that is far from what r was.
  void replace_residual(const Matrix<T>& b, Matrix<T>& scratch) {
    system_.a->apply(x_, scratch);
    combine<T>(1, b, -1, scratch);
    combine<T>(-1, scratch, 1, r_);
    dot(r_, r_, sums_);
    step(CgPhase::drift, sums_.sum());
    combine<T>(1, scratch, 0, r_);
  }

  const System<T>& system_;
  Matrix<T>& r_;
  Matrix<T>& x_;
  CycleLimits limits_;
  const std::function<void(const CgState&)>& report_;
  CheckpointStore* checkpoint_;
  Index directions_ = 0;
  int within_period_ = 0;  // of the pipelined form
  std::deque<Matrix<T>> vectors_;
  CheckpointScope scope_;
  std::optional<LoneWorker> alone_;
  Reduction sums_;
  Tiles<CgState> states_;
};

}  // namespace

template <Scalar T>
CgState run_cg_cycle(const System<T>& system, CgVariant variant, Matrix<T>& r, Matrix<T>& x, const CycleLimits& limits,
                     const std::function<void(const CgState&)>& report, CheckpointStore* checkpoint) {
  Cycle<T> cycle(system, r, x, limits, report, checkpoint);
  if (variant == CgVariant::single_reduction) return cycle.single_reduction();
  return variant == CgVariant::pipelined ? cycle.pipelined() : cycle.classic();
}

#define INSTANTIATE(T)                                                                                   \
  template CgState run_cg_cycle(const System<T>&, CgVariant, Matrix<T>&, Matrix<T>&, const CycleLimits&, \
                                const std::function<void(const CgState&)>&, CheckpointStore*);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
