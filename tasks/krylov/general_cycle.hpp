// What the methods other than CG are written with: host tasks that advance their scalars, and one vector pass that
// takes its coefficients from those tasks.
#pragma once

#include "codelets/krylov/cg_recurrences.hpp"
#include "codelets/krylov/update.hpp"
#include "tasks/krylov/cycle.hpp"
#include "tasks/vector/entrywise.hpp"

namespace startile::detail {

struct GeneralProgress : Progress {
  /// The squared residual when it last gained a digit, and the iterations then.
  double milestone = 0;
  double milestone_iterations = 0;

  /// Takes the new squared residual, and ends the cycle if the limits say so.
  void judge(double squared, const CycleLimits& limits) {
    squared_residual = squared;
    const auto now = static_cast<double>(iterations);
    if (iterations == 0 || 100 * squared <= milestone) milestone = squared, milestone_iterations = now;
    const bool is_slow = limits.patience > 0 && now - milestone_iterations >= static_cast<double>(limits.patience);
    ending = !is_finite(squared)                   ? Ending::out_of_range
             : squared <= limits.squared_target    ? Ending::reached_target
             : iterations >= limits.iterations     ? Ending::out_of_iterations
             : squared > limits.squared_divergence ? Ending::diverged
             : is_slow                             ? Ending::stalled
                                                   : Ending::none;
  }
};

/// The totals of a reduction, numbered through its records.
struct Sums {
  In<Totals> totals;

  double operator[](int k) const { return totals(0, k / sums_per_reduction)[k % sums_per_reduction]; }
  /// From dot(u, v) or an update of v: uᴴv, and the squared norm that came with it.
  [[nodiscard]] Coefficient product() const { return {(*this)[0], (*this)[2]}; }
  [[nodiscard]] double square() const { return (*this)[1]; }
};

/// Column `pass` holds what update(pass, y, {x, ...}) multiplies y and each x by.
struct Passes {
  Out<Coefficient> table;

  void set(int pass, std::initializer_list<Coefficient> factors) const { std::ranges::copy(factors, &table(0, pass)); }
};

/// Where a decision stands in a cycle. Those of a step do nothing once the cycle has ended.
enum class Moment { outside_step, start_of_step, within_step };

/// For a single column. `State` derives from GeneralProgress.
template <Scalar T, class State>
class GeneralCycle : protected Cycle<T, State> {
 public:
  /// The table of passes has this shape.
  GeneralCycle(const CycleRequest<T>& request, Index factors, Index passes)
      : Cycle<T, State>(request, std::nullopt),
        row_weights_(request.row_weights),
        table_(request.r.tiles().shared_context(),
               {Axis(factors, factors), Axis(passes, passes), one_per_rank().owner}) {
    this->scalar("milestone", &State::milestone);
    this->scalar("milestone_iterations", &State::milestone_iterations);
  }

 protected:
  /// Submits choose(Sums, limits, state, Passes) on each rank. A pass that it does not set leaves its vector alone.
  template <class Choose>
  void decide(Moment moment, const Tile<Totals>& totals, Choose choose) {
    const auto task = [moment, choose, limits = this->limits().front()](In<Totals> sums, InOut<State> record,
                                                                        Out<Coefficient> table) {
      for (int pass = 0; pass < table.cols; ++pass) {
        for (int k = 0; k < table.rows; ++k) table(k, pass) = k == 0 ? 1 : 0;
      }
      State& state = *record;
      if (moment == Moment::start_of_step) {
        state.frozen = state.ending != Ending::none;
        if (!state.frozen) ++state.iterations;
      }
      if (moment == Moment::outside_step || state.ending == Ending::none)
        choose(Sums{sums}, limits, state, Passes{table});
    };
    submit_on_host<In<Totals>, InOut<State>, Out<Coefficient>>("decide", task, totals, this->state(), table());
  }

  /// What an update of y does in the same pass. Each part may be null.
  struct Also {
    /// z = weights ∘ y.
    const Matrix<T>* weights = nullptr;
    Matrix<T>* z = nullptr;
    /// uᴴy and yᴴy go to sums(), with z for a missing u.
    bool sums = false;
    const Matrix<T>* u = nullptr;
  };

  /// y = c₀ y + c₁ others[0] + ..., with the factors of that pass.
  void update(int pass, Matrix<T>& y, const std::vector<const Matrix<T>*>& others, const Also& also = {}) {
    const auto submit_block = [&](Index i, Index /*j*/) {
      std::vector<Tile<T>> sources;
      sources.reserve(others.size());
      for (const Matrix<T>* source : others) sources.push_back(block(source, i));
      submit<T>(update_codelet(), {pass}, table(), sources, block(also.weights, i), block(also.u, i), block(&y, i),
                block(also.z, i), also.sums ? this->sums().terms(i) : Tile<Terms>());
    };
    TileStore::write_locally({&y.tiles(), also.z != nullptr ? &also.z->tiles() : nullptr},
                             [&] { y.tiles().for_each_local(submit_block); });
  }

  Tile<Totals> summed_dot(const Matrix<T>& u, const Matrix<T>& v) {
    dot(u, v, this->sums());
    return this->sums().sum();
  }

  /// u = W v, for the request's row weights W.
  void weigh_rows(const Matrix<T>& v, Matrix<T>& u) { this->for_blocks(cg_weigh_codelet(), {}, row_weights_, v, u); }
  [[nodiscard]] const Matrix<T>* row_weights() const { return row_weights_.get(); }

  /// Returns the last state.
  State repeat(const Recurrence& recurrence) {
    return Cycle<T, State>::run(recurrence, [](Index /*column*/, const State& /*now*/) {}).front();
  }

  Tile<Coefficient> table() { return table_(0); }
  static Tile<T> block(const Matrix<T>* vector, Index i) { return vector != nullptr ? vector->tiles()(i) : Tile<T>(); }

 private:
  std::shared_ptr<const Matrix<T>> row_weights_;
  Tiles<Coefficient> table_;
};

/// For a method that solves (W A) (M W⁻¹) y = W r, with the row weights W and the preconditioner M. The residual that
/// it sees is then the one that the driver judges.
template <Scalar T, class State>
class RightPreconditioned : public GeneralCycle<T, State> {
 public:
  RightPreconditioned(const CycleRequest<T>& request, Index factors, Index passes)
      : GeneralCycle<T, State>(request, factors, passes), diagonal_(request.system.weights.get()) {
    if (this->row_weights() == nullptr) return;
    Matrix<T>& quotient = this->scratch();
    diagonal_ != nullptr ? combine<T>(1, *diagonal_, 0, quotient) : set_all(quotient, T(1));
    change_entries("weights", *this->row_weights(), quotient,
                   [](T weight, T entry) { return entry / real_part(weight); });
    diagonal_ = &quotient;
    if (this->scope().resumes()) return;
    this->weigh_rows(this->r, spare_);
    combine<T>(1, spare_, 0, this->r);
  }

 protected:
  /// v = W A z.
  void multiply(const Matrix<T>& z, Matrix<T>& v) {
    this->system.a->apply(z, this->row_weights() != nullptr ? spare_ : v);
    if (this->row_weights() != nullptr) this->weigh_rows(spare_, v);
  }

  /// The part of M W⁻¹ that a vector pass can apply; null for ones. The system's preconditioner comes after it.
  [[nodiscard]] const Matrix<T>* diagonal() const { return diagonal_; }

 private:
  const Matrix<T>* diagonal_;
  Matrix<T>& spare_ = this->scratch();
};

}  // namespace startile::detail
