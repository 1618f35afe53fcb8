// Paige and Saunders's minimal residual method, for a Hermitian A and a positive definite preconditioner M.
//
// The Lanczos vectors v and z = M v are not normalised: γ² = zᴴv. The method minimises rᴴM r, which may be far from
// rᴴr, so r itself is carried along to decide when to stop.
#include "tasks/krylov/general_cycle.hpp"
#include "tasks/krylov/methods.hpp"

namespace startile::detail {
namespace {

struct MinresState : GeneralProgress {
  double gamma = 0;
  double old_gamma = 0;
  double delta = 0;
  /// The last two rotations, and what they have left of the right side.
  double c = 0;
  double s = 0;
  double old_c = 0;
  double old_s = 0;
  double eta = 0;
  /// The largest column of the tridiagonal matrix.
  double size = 0;
};

template <Scalar T>
class Minres : GeneralCycle<T, MinresState> {
  using State = MinresState;
  using Base = GeneralCycle<T, State>;
  using Base::decide, Base::r, Base::sums, Base::system, Base::update, Base::vector, Base::x;
  enum Pass { of_v, of_w, of_x, of_r, passes };

 public:
  explicit Minres(const CycleRequest<T>& request) : Base(request, 3, passes) {
    this->scalar("gamma", &State::gamma);
    this->scalar("old_gamma", &State::old_gamma);
    this->scalar("c", &State::c);
    this->scalar("s", &State::s);
    this->scalar("old_c", &State::old_c);
    this->scalar("old_s", &State::old_s);
    this->scalar("eta", &State::eta);
    this->scalar("size", &State::size);
  }

  CycleResult run() {
    // Of each pair, step k takes the latest from k, and overwrites the other with the next.
    using Pair = std::array<Matrix<T>*, 2>;
    const Pair v{&vector("v0"), &vector("v1")};
    const Pair w{&vector("w0"), &vector("w1")};
    const Pair z = system.weights || system.preconditioner ? Pair{&vector("z0"), &vector("z1")} : v;
    Matrix<T>& q = this->scratch();

    const auto judge = [&] {
      if (this->row_weights() != nullptr) this->weigh_rows(r, q), dot(q, q, sums());
      decide(Moment::within_step, sums().sum(), [](Sums rr, const CycleLimits& limits, State& state, Passes /*next*/) {
        state.judge(rr.square(), limits);
      });
    };
    const auto opening = [&] {
      decide(Moment::outside_step, {}, [](Sums /*none*/, const CycleLimits& /*limits*/, State& /*state*/, Passes next) {
        next.set(of_v, {0, 1});
      });
      decide(Moment::outside_step, extend(*v[0], {&r}, *z[0]), open);
      dot(r, r, sums());
      judge();
    };
    const auto step = [&](int k) {
      system.a->apply_and_dot(*z[k], q, sums());  // q = A z
      decide(Moment::start_of_step, sums().sum(), choose_delta);
      decide(Moment::within_step, extend(*v[1 - k], {&q, v[k]}, *z[1 - k]), rotate);
      update(of_w, *w[1 - k], {z[k], w[k]});
      update(of_x, x, {w[1 - k]});
      update(of_r, r, {v[1 - k]}, {.sums = true});
      judge();
    };
    return {this->repeat({opening, step, 2})};
  }

 private:
  /// Makes the next v and z = M v, and returns the totals of zᴴv.
  Tile<Totals> extend(Matrix<T>& v, const std::vector<const Matrix<T>*>& others, Matrix<T>& z) {
    update(of_v, v, others, {system.weights.get(), system.weights ? &z : nullptr, !system.preconditioner});
    if (system.preconditioner) system.preconditioner->apply_and_dot(v, z, sums());
    return sums().sum();
  }

  static void open(Sums zv, const CycleLimits& /*limits*/, State& state, Passes /*next*/) {
    if (zv[0] <= 0) state.ending = Ending::bad_preconditioner;
    state.eta = state.gamma = std::sqrt(zv[0]);
    state.c = state.old_c = 1;
  }

  /// δ = zᴴA z / γ²; v' = (q − δ v) / γ − (γ / γ₋) v₋.
  static void choose_delta(Sums zq, const CycleLimits& /*limits*/, State& state, Passes next) {
    const double gamma = state.gamma;
    state.delta = zq[0] / gamma / gamma;
    next.set(of_v, {state.old_gamma > 0 ? -gamma / state.old_gamma : 0, 1 / gamma, -state.delta / gamma});
  }

  /// Reduces the new column (γ, δ, γ') of the tridiagonal matrix to (α₃, α₂, α₁).
  static void rotate(Sums zv, const CycleLimits& /*limits*/, State& state, Passes next) {
    const double gamma = state.old_gamma > 0 ? state.gamma : 0;
    const double next_gamma = std::sqrt(std::abs(zv[0]));
    const double alpha_0 = state.c * state.delta - state.old_c * state.s * gamma;
    const double alpha_1 = std::hypot(alpha_0, next_gamma);
    const double alpha_2 = state.s * state.delta + state.old_c * state.c * gamma;
    const double alpha_3 = state.old_s * gamma;
    state.size = std::max(state.size, std::hypot(gamma, state.delta, next_gamma));
    const double rounding = 4 * epsilon<T> * state.size;
    state.ending = !is_finite(alpha_1)                                     ? Ending::out_of_range
                   : zv[0] < 0 && next_gamma > rounding                    ? Ending::bad_preconditioner
                   : std::hypot(alpha_0, state.c * next_gamma) <= rounding ? Ending::singular  // that is ‖A r‖ / ‖r‖
                                                                           : Ending::none;
    if (state.ending != Ending::none) return;

    state.old_c = std::exchange(state.c, alpha_0 / alpha_1);
    state.old_s = std::exchange(state.s, next_gamma / alpha_1);
    const double length = state.c * state.eta;
    next.set(of_w, {-alpha_3 / alpha_1, 1 / state.gamma / alpha_1, -alpha_2 / alpha_1});
    next.set(of_x, {1, length});
    next.set(of_r, {state.s * state.s, -length / alpha_1});
    state.eta *= -state.s;
    state.old_gamma = std::exchange(state.gamma, next_gamma);
  }
};

}  // namespace

const KrylovMethod& minres_method() {
  static constexpr KrylovMethod method = method_of<Minres>();
  return method;
}

}  // namespace startile::detail
