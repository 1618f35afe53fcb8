// Preconditioned conjugate gradients, in three forms.
#include "tasks/krylov/cg.hpp"

#include "codelets/krylov/cg_recurrences.hpp"
#include "codelets/krylov/cg_vectors.hpp"
#include "tasks/krylov/cycle.hpp"
#include "tasks/krylov/lanczos.hpp"

namespace startile::detail {
namespace {

template <Scalar T>
class ConjugateGradients : Cycle<T, CgState> {
  using Base = Cycle<T, CgState>;
  using Base::for_blocks, Base::r, Base::state, Base::sums, Base::system, Base::vector, Base::x;

 public:
  ConjugateGradients(const CycleRequest<T>& request, CgVariant variant) : Base(request, solver_vectors(variant)) {
    this->scalar("rho", &CgState::rho);
    this->scalar("alpha", &CgState::alpha);
    this->scalar("beta", &CgState::beta);
    this->scalar("z_curvature", &CgState::z_curvature);
    this->scalar("curvature", &CgState::curvature);
  }

  /// With Jacobi, an iteration moves A once and 12 vectors: 2 for the product, 4 for the residual, 6 for the direction.
  std::vector<CycleResult> classic() {
    Matrix<T>& p = vector("p");
    Matrix<T>& q = vector("q");
    Matrix<T>& z = system.preconditioner ? this->scratch() : r;  // Jacobi's is never stored
    // The pass over r also finds its scaled norms. With Jacobi they travel with the other sums.
    const bool measures = std::ranges::any_of(this->limits(), &CycleLimits::has_weights);
    const bool measures_apart = measures && !system.weights;
    const CgPhase turn = measures && !measures_apart ? CgPhase::measure_and_turn : CgPhase::turn;
    const auto descend = [&] {
      // r = r − α q
      for_blocks(cg_residual_codelet(), {}, state(), q, measures_apart ? system.inverse_diagonal : system.weights, r,
                 sums());
      if (measures_apart) choose(CgPhase::measure, sums().sum());
      // z = M r; ρ' = rᴴz; β = ρ' / ρ
      if (system.preconditioner && !this->is_last()) system.preconditioner->apply(r, z);
      if (system.preconditioner || measures_apart) dot(r, z, sums());
      choose(turn, sums().sum());
      // x = x + α p; p = z + β p
      for_blocks(cg_direction_codelet(), {}, state(), z, system.weights, p, x);
    };
    const auto step = [&](int /*k*/) {
      // q = A p; α = ρ / pᴴq
      system.a->apply_and_dot(p, q, sums());
      choose(CgPhase::length, sums().sum());
      descend();
    };
    // p = z = M r; ρ = rᴴz. With α = β = 0 that is what descend() does, but a diagonal M needs half its passes.
    // A checkpoint of version 1 opens in mid-iteration.
    const auto opening = [&] {
      if (system.preconditioner || measures_apart || this->resumed_iterations() > 0) return descend();
      weigh(r, p);
      choose(turn, dots(p, p));
    };
    return run({opening, step});
  }

  /// Chronopoulos and Gear's form, with u = M r, w = A u and s = A p.
  std::vector<CycleResult> single_reduction() {
    Matrix<T>& u = vector("u");
    Matrix<T>& w = vector("w");
    Matrix<T>& p = vector("p");
    Matrix<T>& s = vector("s");
    const auto turn = [&] {
      // ρ' = rᴴu; δ = wᴴu; β = ρ' / ρ
      if (!this->is_last()) precondition_and_multiply(r, u, w);
      choose(CgPhase::turn, dots(u, w));
    };
    const auto step = [&](int /*k*/) {
      choose(CgPhase::derived_length, {});  // α' = ρ' / (δ − β ρ' / α)
      advance(u, p, +1, x);                 // p = u + β p; x = x + α p
      advance(w, s, -1, r);                 // s = w + β s; r = r − α s
      turn();
    };
    return run({turn, step});
  }

  /// Ghysels and Vanroose's form, which also carries m = M w, n = A m, q = M s and z = A q. Its recurrences drift from
  /// what they stand for, so each period ends by computing them afresh.
  std::vector<CycleResult> pipelined() {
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
    if (!this->scope().resumes()) {
      combine<T>(1, r, 0, b);
      precondition_and_multiply(r, u, w);
    }
    const auto turn = [&] {
      const Tile<Totals> totals = dots(u, w);
      precondition_and_multiply(w, m, n);  // while the sums travel
      choose(CgPhase::turn, totals);
    };
    const auto step = [&](int k) {
      choose(CgPhase::derived_length, {});
      advance(u, p, +1, x);
      advance(w, s, -1, r);
      advance(m, q, -1, u);
      advance(n, z, -1, w);
      if (k + 1 == period) {
        replace_residual(b, n);
        precondition_and_multiply(r, u, w);
        system.a->apply(p, s);
        precondition_and_multiply(s, q, z);
      }
      turn();
    };
    return run({turn, step, period});
  }

 private:
  std::vector<CycleResult> run(const Recurrence& recurrence) {
    this->scope().keep("coefficients", lanczos_.front().coefficients);
    const std::vector<CgState> last =
        Base::run(recurrence, [&](Index column, const CgState& now) { lanczos_[column].add(now); });
    std::vector<CycleResult> results;
    for (Index j = 0; j < r.cols(); ++j) {
      results.push_back(
          {last[j], lanczos_[j].condition(), lanczos_[j].best_before_null_direction(last[j], system.flatness)});
    }
    return results;
  }

  void choose(CgPhase phase, const Tile<Totals>& totals) { this->advance_state(cg_step_codelet(), phase, totals); }

  /// u = M v, for a diagonal M or none.
  void weigh(const Matrix<T>& v, Matrix<T>& u) {
    system.weights ? for_blocks(cg_weigh_codelet(), {}, system.weights, v, u) : combine<T>(1, v, 0, u);
  }

  /// u = M v; w = A u.
  void precondition_and_multiply(const Matrix<T>& v, Matrix<T>& u, Matrix<T>& w) {
    if (system.preconditioner) return system.preconditioner->apply_and_multiply(v, u, *system.a, w);
    weigh(v, u);
    system.a->apply(u, w);
  }

  Tile<Totals> dots(const Matrix<T>& u, const Matrix<T>& w) {
    for_blocks(cg_dots_codelet(), {}, r, u, w, sums());
    return sums().sum();
  }

  /// direction = v + β direction; y = y + sign α direction.
  void advance(const Matrix<T>& v, Matrix<T>& direction, double sign, Matrix<T>& y) {
    for_blocks(cg_advance_codelet(), {sign}, state(), v, direction, y);
  }

  /// r = b − A x. The cycle ends if that is far from what r was.
  void replace_residual(const Matrix<T>& b, Matrix<T>& scratch) {
    system.a->apply(x, scratch);
    combine<T>(1, b, -1, scratch);
    combine<T>(-1, scratch, 1, r);
    dot(r, r, sums());
    choose(CgPhase::drift, sums().sum());
    combine<T>(1, scratch, 0, r);
  }

  std::vector<Lanczos> lanczos_ = std::vector<Lanczos>(r.cols());
};

template <Scalar T, CgVariant Variant>
std::vector<CycleResult> run_cg(const CycleRequest<T>& request) {
  ConjugateGradients<T> cg(request, Variant);
  return Variant == CgVariant::classic     ? cg.classic()
         : Variant == CgVariant::pipelined ? cg.pipelined()
                                           : cg.single_reduction();
}

template <CgVariant Variant>
constexpr KrylovMethod cg_form{{run_cg<float, Variant>, run_cg<double, Variant>, run_cg<std::complex<float>, Variant>,
                                run_cg<std::complex<double>, Variant>}};

}  // namespace

const KrylovMethod& cg_method(CgVariant variant) {
  static const KrylovMethod& classic = cg_form<CgVariant::classic>;
  static const KrylovMethod single_reduction{cg_form<CgVariant::single_reduction>.runs, &classic};
  static const KrylovMethod pipelined{cg_form<CgVariant::pipelined>.runs, &classic};
  return variant == CgVariant::classic ? classic : variant == CgVariant::pipelined ? pipelined : single_reduction;
}

}  // namespace startile::detail
