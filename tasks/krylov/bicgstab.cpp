// Van der Vorst's stabilised biconjugate gradients, preconditioned on the right.
#include "tasks/krylov/general_cycle.hpp"
#include "tasks/krylov/methods.hpp"

namespace startile::detail {
namespace {

struct BicgstabState : GeneralProgress {
  Coefficient rho = 0;  // r̂ᴴr
  Coefficient alpha = 0;
  Coefficient omega = 0;
  double shadow_norm = 0;  // ‖r̂‖
};

template <Scalar T>
class Bicgstab : RightPreconditioned<T, BicgstabState> {
  using State = BicgstabState;
  using Base = RightPreconditioned<T, State>;
  using Base::decide, Base::multiply, Base::r, Base::summed_dot, Base::sums, Base::system, Base::update, Base::x;
  enum Pass { of_r, of_x, of_p, of_shadow, passes };

 public:
  explicit Bicgstab(const CycleRequest<T>& request) : Base(request, 3, passes) {
    this->scalar("rho", &State::rho);
    this->scalar("shadow_norm", &State::shadow_norm);
  }

  CycleResult run() {
    const bool is_preconditioned = this->diagonal() != nullptr || system.preconditioner;
    Matrix<T>& shadow = this->vector("shadow");
    Matrix<T>& p = this->vector("p");
    Matrix<T>& y = is_preconditioned ? this->vector("y") : p;
    Matrix<T>& z = is_preconditioned ? this->scratch() : r;
    Matrix<T>& v = this->scratch();
    Matrix<T>& t = this->scratch();

    const auto turn = [&] {
      update(of_shadow, shadow, {&r});
      update_and_precondition(of_p, p, {&r, &v}, y);  // p = r + β (p − ω v); y = M p
    };
    const auto opening = [&] {
      decide(Moment::outside_step, summed_dot(r, r), open);
      turn();
    };
    const auto step = [&](int /*k*/) {
      multiply(y, v);
      decide(Moment::start_of_step, summed_dot(v, shadow), choose_alpha);
      update_and_precondition(of_r, r, {&v}, z);  // s = r − α v, in r's place; z = M s
      multiply(z, t);
      decide(Moment::within_step, summed_dot(t, r), choose_omega);
      update(of_x, x, {&y, &z});                            // x = x + α y + ω z
      update(of_r, r, {&t}, {.sums = true, .u = &shadow});  // r = s − ω t
      decide(Moment::within_step, sums().sum(), choose_beta);
      turn();
    };
    return {this->repeat({opening, step})};
  }

 private:
  void update_and_precondition(Pass pass, Matrix<T>& u, const std::vector<const Matrix<T>*>& others,
                               Matrix<T>& result) {
    Matrix<T>& weighted = system.preconditioner ? weighted_ : result;
    update(pass, u, others, {this->diagonal(), this->diagonal() != nullptr ? &weighted : nullptr});
    if (system.preconditioner) system.preconditioner->apply(this->diagonal() != nullptr ? weighted : u, result);
  }

  /// r̂ = p = r.
  static void start_from_residual(State& state, Passes next) {
    state.rho = state.squared_residual;
    state.shadow_norm = std::sqrt(state.squared_residual);
    next.set(of_shadow, {0, 1});
    next.set(of_p, {0, 1});
  }

  static void open(Sums rr, const CycleLimits& limits, State& state, Passes next) {
    state.judge(rr.square(), limits);
    start_from_residual(state, next);
  }

  /// α = ρ / r̂ᴴv.
  static void choose_alpha(Sums v_shadow, const CycleLimits& /*limits*/, State& state, Passes next) {
    const Coefficient pivot = std::conj(v_shadow.product());
    if (!is_finite(v_shadow.square())) {
      state.ending = Ending::out_of_range;
    } else if (std::abs(pivot) <= epsilon<T> * epsilon<T> * state.shadow_norm * std::sqrt(v_shadow.square())) {
      state.ending = Ending::zero_pivot;
    } else {
      state.alpha = state.rho / pivot;
      next.set(of_r, {1, -state.alpha});
    }
  }

  /// ω = tᴴs / tᴴt. If s is zero, the first half of the step has solved the system.
  static void choose_omega(Sums ts, const CycleLimits& /*limits*/, State& state, Passes next) {
    state.omega = ts.square() > 0 ? ts.product() / ts.square() : 0;
    next.set(of_x, {1, state.alpha, state.omega});
    next.set(of_r, {1, -state.omega});
  }

  /// β = (ρ' / ρ) (α / ω). Where ρ' is only rounding, a new shadow residual avoids the third kind of breakdown.
  static void choose_beta(Sums shadow_r, const CycleLimits& limits, State& state, Passes next) {
    state.judge(shadow_r.square(), limits);
    if (state.ending == Ending::none && state.omega == 0.0) state.ending = Ending::zero_step;
    if (state.ending != Ending::none) return;
    const Coefficient rho = shadow_r.product();
    if (std::abs(rho) <= epsilon<T> * state.shadow_norm * std::sqrt(state.squared_residual))
      return start_from_residual(state, next);
    const Coefficient beta = rho / std::exchange(state.rho, rho) * (state.alpha / state.omega);
    next.set(of_p, {beta, 1, -beta * state.omega});
  }

  Matrix<T>& weighted_ = this->scratch();
};

}  // namespace

const KrylovMethod& bicgstab_method() {
  static constexpr KrylovMethod method = method_of<Bicgstab>();
  return method;
}

}  // namespace startile::detail
