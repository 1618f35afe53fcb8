// Restarted flexible GMRES, with two reductions and two passes over the basis V in each iteration.
//
// The first pass finds Vᴴw, and with it the last row of the Gram matrix VᴴV. Solving with that matrix, and not taking
// it for diagonal, does the work of a second round of Gram-Schmidt. The columns of V are not normalised.
#include "codelets/krylov/basis.hpp"
#include "tasks/krylov/general_cycle.hpp"
#include "tasks/krylov/methods.hpp"

namespace startile::detail {
namespace {

/// The small matrices of the Arnoldi process, for one basis.
class Arnoldi {
 public:
  using Numbers = std::vector<Coefficient>;

  void start(double residual) {
    gram_.clear();
    triangle_.clear();
    rotations_.clear();
    norms_ = {residual};
    right_side_ = {residual};
  }

  /// Returns the h for which w − V h is orthogonal to V, from Vᴴw and Vᴴv for the last column v.
  const Numbers& project(const Numbers& with_w, Numbers with_v, double norm_w) {
    gram_.push_back(std::move(with_v));
    norm_w_ = norm_w;
    const std::size_t count = gram_.size();
    h_.assign(count, 0);
    for (int sweep = 0; sweep < 2; ++sweep) {  // of Gauss-Seidel
      for (std::size_t i = 0; i < count; ++i) {
        Coefficient rest = with_w[i];
        for (std::size_t j = 0; j < count; ++j) rest -= times(j >= i ? gram_[j][i] : std::conj(gram_[i][j]), h_[j]);
        h_[i] += rest / gram_[i][i].real();
      }
    }
    return h_;
  }

  /// Adds the column of the Hessenberg matrix for a new v = (w − V h) / ‖w‖ of this norm, and rotates it away. Returns
  /// false instead if it depends on the others, within `rounding`.
  bool extend(double norm, double rounding) {
    Numbers column = h_;
    for (std::size_t i = 0; i < column.size(); ++i) column[i] *= norms_[i];
    for (std::size_t i = 0; i < rotations_.size(); ++i) rotations_[i].apply(column[i], column[i + 1]);
    const double below = norm * norm_w_;
    const double length = std::hypot(std::abs(column.back()), below);
    if (length <= rounding * norm_w_) return false;
    const Rotation& rotation = rotations_.emplace_back(Rotation{column.back() / length, below / length});
    column.back() = length;
    triangle_.push_back(std::move(column));
    norms_.push_back(norm);
    right_side_.emplace_back(0);
    rotation.apply(right_side_[right_side_.size() - 2], right_side_.back());
    return true;
  }

  [[nodiscard]] double squared_residual() const { return std::norm(right_side_.back()); }

  /// The factors of the best combination of the preconditioned basis.
  [[nodiscard]] Numbers solve() const {
    Numbers y(right_side_.begin(), right_side_.end() - 1);
    for (std::size_t j = y.size(); j-- > 0;) {
      y[j] /= triangle_[j][j].real();
      for (std::size_t i = 0; i < j; ++i) y[i] -= times(triangle_[j][i], y[j]);
    }
    return y;
  }

 private:
  struct Rotation {
    Coefficient c;
    double s;

    void apply(Coefficient& upper, Coefficient& lower) const {
      std::tie(upper, lower) = std::pair{times(std::conj(c), upper) + s * lower, times(c, lower) - s * upper};
    }
  };

  std::vector<Numbers> gram_;  // by columns, down to the diagonal
  std::vector<Numbers> triangle_;
  std::vector<Rotation> rotations_;
  std::vector<double> norms_;
  Numbers right_side_;
  Numbers h_;
  double norm_w_ = 0;
};

struct GmresState : GeneralProgress {
  /// Of the basis, which x does not have yet.
  int columns = 0;
  double squared_at_restart = 0;
};

template <Scalar T>
class Gmres : RightPreconditioned<T, GmresState> {
  using State = GmresState;
  using Base = RightPreconditioned<T, State>;
  using Base::block, Base::decide, Base::r, Base::sums, Base::system, Base::x;
  static constexpr int batch = Many<T>::capacity;

 public:
  explicit Gmres(const CycleRequest<T>& request)
      : Gmres(request, static_cast<int>(std::min(request.system.restart, request.r.rows()))) {}

  CycleResult run() {
    Matrix<T>& b = this->vector("b");
    Matrix<T>& w = this->scratch();
    if (!this->scope().resumes()) combine<T>(1, r, 0, b);

    const auto opening = [&] {
      decide(Moment::outside_step, this->summed_dot(r, r), std::bind_front(open, arnoldi_));
      combine_basis(0, &r, false);  // v = r
    };
    const auto step = [&](int k) {
      if (k >= most_) return;
      if (system.preconditioner) system.preconditioner->apply(z_, *flexible_[k]);
      this->multiply(system.preconditioner ? *flexible_[k] : z_, w);
      w.tiles().for_each_local([&](Index i, Index /*j*/) {
        submit<T>(basis_dots_codelet(), {k + 1}, basis_(i), block(&w, i), products_.terms(i));
      });
      decide(Moment::start_of_step, products_.sum(), std::bind_front(orthogonalise, arnoldi_));
      combine_basis(k + 1, &w, true);  // v = (w − V h) / ‖w‖
      decide(Moment::within_step, sums().sum(), std::bind_front(rotate, arnoldi_, most_));
    };
    for (;;) {
      const State last = this->repeat({opening, step, most_ + surplus_steps, false});
      add_to_x(last.columns);
      if (last.ending != Ending::basis_full) return {last};
      this->multiply(x, r);
      combine<T>(1, b, -1, r);
    }
  }

 private:
  using Shared = std::shared_ptr<Arnoldi>;

  Gmres(const CycleRequest<T>& request, int most)
      : Base(request, std::max(most, batch) + 1, ceil_div(most, batch)),
        most_(most),
        basis_(r.tiles().shared_context(), with_columns(r.tiles().tiling(), most + 1)),
        products_(this->long_sums(ceil_div(first_basis_term<T>(most), sums_per_reduction))) {
    this->scalar("squared_at_restart", &State::squared_at_restart);
    while (system.preconditioner && std::ssize(flexible_) < most) flexible_.push_back(&this->scratch());
  }

  static Tiling with_columns(Tiling tiling, Index columns) {
    tiling.cols = Axis(columns, columns);
    return tiling;
  }

  /// Makes that column of the basis from w and the columns before it, and z from the column.
  void combine_basis(int column, const Matrix<T>* w, bool with_norm) {
    const auto submit_block = [&](Index i, Index /*j*/) {
      submit<T>(basis_update_codelet(), {column}, this->table(), block(w, i), block(this->diagonal(), i),
                basis_(i).overwritten_if(column == 0), block(&z_, i), with_norm ? sums().terms(i) : Tile<Terms>());
    };
    TileStore::write_locally({&basis_, &z_.tiles()}, [&] { basis_.for_each_local(submit_block); });
  }

  /// x = x + Z y. A diagonal preconditioner needs no Z of its own.
  void add_to_x(int columns) {
    if (columns == 0) return;
    const int each = system.preconditioner ? batch : columns;
    decide(Moment::outside_step, {},
           [arnoldi = arnoldi_, each](Sums /*none*/, const CycleLimits& /*limits*/, State& state, Passes next) {
             const Arnoldi::Numbers y = state.columns > 0 ? arnoldi->solve() : Arnoldi::Numbers();
             for (int k = 0; k < std::ssize(y); ++k) next.table(1 + k % each, k / each) = y[k];
           });
    if (!system.preconditioner) return combine_basis(columns, nullptr, false), combine<T>(1, z_, 1, x);
    for (int k = 0; k < columns; k += batch)
      this->update(k / batch, x, {flexible_.begin() + k, flexible_.begin() + std::min(k + batch, columns)});
  }

  /// After a restart the monitor has heard of this iteration, and a whole basis must have gained something.
  static void open(const Shared& arnoldi, Sums rr, const CycleLimits& limits, State& state, Passes /*next*/) {
    const double before = std::exchange(state.squared_at_restart, rr.square());
    state.judge(rr.square(), limits);
    state.frozen = state.iterations > 0;
    if (state.ending == Ending::none && state.frozen && rr.square() > 0.9999 * before && !limits.is_fixed)
      state.ending = Ending::stalled;
    state.columns = 0;
    arnoldi->start(std::sqrt(rr.square()));
  }

  static void orthogonalise(const Shared& arnoldi, Sums sums, const CycleLimits& /*limits*/, State& state,
                            Passes next) {
    const double norm_w = std::sqrt(sums[0]);
    if (norm_w == 0 || !is_finite(norm_w)) {
      state.ending = norm_w == 0 ? Ending::singular : Ending::out_of_range;
      return;
    }
    const auto products = [&](int first) {
      Arnoldi::Numbers numbers;
      for (int k = 0; k <= state.columns; ++k) {
        const int term = first_basis_term<T>(k) + first;
        numbers.emplace_back(sums[term], is_complex<T> ? sums[term + 1] : 0);
      }
      return numbers;
    };
    const Arnoldi::Numbers& h = arnoldi->project(products(0), products(parts<T>), norm_w);
    next.table[0] = 1 / norm_w;
    for (int k = 0; k <= state.columns; ++k) next.table[k + 1] = -h[k] / norm_w;
  }

  /// A new column that is only rounding cannot be built on.
  static void rotate(const Shared& arnoldi, int most, Sums vv, const CycleLimits& limits, State& state,
                     Passes /*next*/) {
    constexpr double rounding = 4 * epsilon<T>;
    const double norm = std::sqrt(vv[0]);
    if (!is_finite(norm) || !arnoldi->extend(norm, rounding)) {
      state.ending = is_finite(norm) ? Ending::singular : Ending::out_of_range;
      return;
    }
    state.judge(arnoldi->squared_residual(), limits);
    if ((++state.columns == most || norm <= rounding) && state.ending == Ending::none)
      state.ending = Ending::basis_full;
  }

  int most_;
  /// The tasks that decide have it to themselves, one after another.
  Shared arnoldi_ = std::make_shared<Arnoldi>();
  Tiles<T> basis_;
  Reduction products_;
  /// The last column of the basis, times the diagonal part of the preconditioner.
  Matrix<T>& z_ = this->scratch();
  std::vector<Matrix<T>*> flexible_;
};

}  // namespace

const KrylovMethod& gmres_method() {
  static constexpr KrylovMethod method = method_of<Gmres>();
  return method;
}

}  // namespace startile::detail
