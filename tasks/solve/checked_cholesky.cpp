#include "startile/tasks/checked_cholesky.hpp"

#include <cmath>

#include "config/message.hpp"
#include "startile/tasks/plan.hpp"
#include "tasks/check/check.hpp"
#include "tasks/checkpoint/fingerprint.hpp"
#include "tasks/dense/cholesky.hpp"
#include "tasks/dense/dense_symmetry.hpp"
#include "tasks/dense/least_eigenvalue.hpp"
#include "tasks/solve/dense_system.hpp"

namespace startile {
namespace detail {
namespace {

template <Scalar T>
class CheckedCholesky {
 public:
  /// `b` is null for the factor alone.
  CheckedCholesky(const Runtime& runtime, const MatrixSource<T>& a, const MatrixSource<T>* b,
                  const CholeskyOptions& options, CholeskyTiming& timing)
      : context_(runtime.context()),
        source_(a),
        sides_(b),
        options_(options),
        timing_(timing),
        layout_(plan(runtime)),
        a_(blank(a.rows)),
        x_(blank(b != nullptr ? b->cols : 0)) {
    if (!a.load_tile) return;
    loader_ = [&a](const Tile<T>& tile) {
      a.load_tile({tile.store->rows().start(tile.i), tile.store->cols().start(tile.j), tile});
    };
  }

  CholeskyResult<T> run() {
    phase("load", [&] { load(); });
    std::optional<SolveResult> refusal;
    phase("setup", [&] { refusal = examine(); });
    if (refusal) return failure(refusal->status, refusal->message);
    std::function<CheckResult(const Matrix<T>&)> check_factor;
    if (options_.check && sides_ == nullptr) phase("check", [&] { check_factor = prepare_factor_check(a_); });

    phase(
        "compute", [&] { factor_and_solve(); }, [&] { load(); });
    if (result_.pivot) return failure(Status::not_positive_definite, bad_pivot(*result_.pivot, scalar_type<T>).message);
    phase("check", [&] { eigenvalue_ = least_scaled_eigenvalue(a_, *inverse_diagonal_); });
    if (eigenvalue_ <= singular_eigenvalue<T>) {
      return singular(
          fmt::format("with its diagonal scaled to ones, it has an eigenvalue of {:.1g} or less", eigenvalue_));
    }
    result_.log_determinant = cholesky_log_determinant(a_);
    if (sides_ != nullptr) return conclude_solve();
    if (check_factor) phase("check", [&] { result_.check = check_factor(a_); });
    result_.matrix = std::move(a_);
    return std::move(result_);
  }

 private:
  [[nodiscard]] Layout plan(const Runtime& runtime) const {
    const Index n = source_.rows;
    if (source_.cols != n) refuse("Cholesky needs a square matrix, not {}x{}", n, source_.cols);
    if (sides_ != nullptr && sides_->rows != n)
      refuse("A has {} rows, but the right-hand side has {}", n, sides_->rows);
    if (!source_.load || (sides_ != nullptr && !sides_->load)) refuse("a source needs a function that loads it");
    Layout wish = options_.layout;
    if (wish.tile == 0 && options_.checkpoint != nullptr) wish.tile = options_.checkpoint->tile();
    const Index columns = sides_ != nullptr ? sides_->cols : 0;
    const auto [layout, bytes] = plan_cholesky<T>(runtime, n, columns, wish, !source_.load_tile);
    context_->memory().require_tiles(bytes, tile_entries(n, std::max(n, columns), layout), sizeof(T),
                                     "this factorisation");
    return layout;
  }

  /// Its tiles take memory only once they are written.
  [[nodiscard]] Matrix<T> blank(Index cols) const {
    return make_matrix<T>(context_, block_cyclic(source_.rows, cols, layout_));
  }

  void phase(std::string_view name, const std::function<void()>& work, const std::function<void()>& reset = {}) const {
    timing_.run_phase ? timing_.run_phase(name, work, reset) : work();
  }

  void load_matrix() { loader_ ? load_tiles(a_.tiles(), loader_, true) : source_.load(a_); }

  void load() {
    load_matrix();
    if (sides_ != nullptr) sides_->load(x_);
  }

  std::optional<SolveResult> examine() {
    if (CheckpointStore* checkpoint = store_of(options_.checkpoint)) {
      checkpoint->begin("cholesky", scalar_type<T>);
      checkpoint->expect("tile", std::to_string(layout_.tile));
      checkpoint->expect("order", std::to_string(a_.rows()));
      checkpoint->expect("A", fingerprint(a_, true));
    }
    Asymmetry asymmetry = find_asymmetry(a_, loader_);
    is_hermitian_ = !asymmetry.any;
    inverse_diagonal_ = inverse_diagonal_of(a_.tiles());
    if (!asymmetry.serious && !is_hermitian_ && sides_ != nullptr) {
      const Index n = a_.rows();
      const double bytes = loader_ ? 0 : local_bytes(n, n, layout_, sizeof(T), context_->rank());
      context_->memory().require_tiles(1.5 * bytes, tile_entries(n, n, layout_), sizeof(T), "A beside its factor");
      whole_ = blank(n);
    }
    if (!asymmetry.serious) return find_not_finite(x_, "b");
    if (asymmetry.refusal.status == Status::not_finite) {
      result_.pivot = std::max(asymmetry.serious->row, asymmetry.serious->col);
      asymmetry.refusal.message += fmt::format(", which spoils pivot {}", *result_.pivot + 1);
    }
    return asymmetry.refusal;
  }

  void factor_and_solve() {
    SweepProgress progress{timing_.progress};
    result_.pivot = factor_cholesky(a_, store_of(options_.checkpoint), progress);
    timing_.resumed_part = progress.resumed_part;
    if (sides_ != nullptr && !result_.pivot) cholesky_solve(a_, x_);
  }

  CholeskyResult<T> failure(Status status, const std::string& message) {
    result_.status = status;
    result_.message = message;
    return std::move(result_);
  }

  CholeskyResult<T> singular(const std::string& evidence) {
    return failure(Status::singular,
                   fmt::format("A is singular in {}: its pivots are positive, but {}; fix its free unknowns, shift its "
                               "diagonal{}, or use a least-squares method such as cgls",
                               type_, evidence, sizeof(Real<T>) == sizeof(float) ? ", take a wider type" : ""));
  }

  /// The factor has taken A's place, so A is loaded again. If it is exactly Hermitian, that ends the factor.
  GivenMatrix<T> load_as_given() {
    if (is_hermitian_) {
      load_matrix();
      return {a_, true};
    }
    if (!loader_) source_.load(*whole_);
    return {*whole_, false, loader_};
  }

  /// The factor is of A's lower triangle. Where the upper one differs, x is corrected for as long as that helps.
  DirectResidual refine(const GivenMatrix<T>& a, Matrix<T>& r) {
    for (double before = HUGE_VAL;;) {
      sides_->load(r);
      const DirectResidual residual = take_residual(a, *inverse_diagonal_, x_, r);
      const double error = residual.backward_error;
      if (is_hermitian_ || !(error > 4 * epsilon<T> && error < std::exchange(before, error) / 2)) return residual;
      cholesky_solve(a_, r);
      combine<T>(1, r, 1, x_);
    }
  }

  CholeskyResult<T> conclude_solve() {
    Matrix<T> b = blank(x_.cols());
    DirectResidual residual;
    phase("check", [&] {
      const GivenMatrix<T> a = load_as_given();
      residual = refine(a, b);
      if (!options_.check) return;
      sides_->load(b);
      result_.check = check_direct_solution(a, *inverse_diagonal_, b, x_);
    });
    result_.relative_residual = residual.relative;
    const auto is_normal = [](T value, Index /*row*/, Index /*col*/) { return std::isnormal(magnitude(value)); };
    if (std::isnan(residual.relative) || (residual.relative >= 0.5 && !find_entry<T>(x_, is_normal))) {
      return failure(Status::not_finite,
                     fmt::format("the solution or its product with A leaves the range of {}; rescale A and b", type_));
    }
    if (!is_hermitian_ && residual.backward_error > (64 + static_cast<double>(x_.rows())) * epsilon<T>) {
      return failure(Status::not_symmetric,
                     "A differs little from its mirror image, but too much for a matrix so ill-conditioned or unevenly "
                     "scaled; average the two, or use solve");
    }
    if (residual.least_relative >= 0.5)
      return singular(fmt::format("the relative residual is {:.2g}", residual.relative));
    if (residual.least_relative > std::sqrt(epsilon<T>)) {
      result_.message =
          fmt::format("the relative residual is {:.2g}, since A is ill-conditioned for {}", residual.relative, type_);
    } else if (eigenvalue_ < 100 * epsilon<T>) {
      result_.message = fmt::format("A is nearly singular in {}, so x may have only a digit or two right", type_);
    }
    result_.matrix = std::move(x_);
    return std::move(result_);
  }

  const std::string_view type_ = name_of(scalar_type<T>);
  std::shared_ptr<Context> context_;
  const MatrixSource<T>& source_;
  const MatrixSource<T>* sides_;
  const CholeskyOptions& options_;
  CholeskyTiming& timing_;
  Layout layout_;
  TileLoader<T> loader_;
  Matrix<T> a_;
  Matrix<T> x_;
  bool is_hermitian_ = true;
  std::optional<Matrix<T>> inverse_diagonal_;
  /// For both triangles of an A that is not exactly Hermitian, beside the factor.
  std::optional<Matrix<T>> whole_;
  double eigenvalue_ = 0;
  CholeskyResult<T> result_;
};

}  // namespace

template <Scalar T>
CholeskyResult<T> timed_cholesky(const Runtime& runtime, const MatrixSource<T>& a, const MatrixSource<T>* b,
                                 const CholeskyOptions& options, CholeskyTiming& timing) {
  return CheckedCholesky<T>(runtime, a, b, options, timing).run();
}

}  // namespace detail

template <Scalar T>
CholeskyResult<T> checked_cholesky(const Runtime& runtime, const MatrixSource<T>& a, const CholeskyOptions& options) {
  detail::CholeskyTiming none;
  return detail::timed_cholesky<T>(runtime, a, nullptr, options, none);
}

template <Scalar T>
CholeskyResult<T> checked_cholesky(const Runtime& runtime, const MatrixSource<T>& a, const MatrixSource<T>& b,
                                   const CholeskyOptions& options) {
  detail::CholeskyTiming none;
  return detail::timed_cholesky(runtime, a, &b, options, none);
}

#define INSTANTIATE(T)                                                                                              \
  template CholeskyResult<T> checked_cholesky(const Runtime&, const MatrixSource<T>&, const CholeskyOptions&);      \
  template CholeskyResult<T> checked_cholesky(const Runtime&, const MatrixSource<T>&, const MatrixSource<T>&,       \
                                              const CholeskyOptions&);                                              \
  template CholeskyResult<T> detail::timed_cholesky(const Runtime&, const MatrixSource<T>&, const MatrixSource<T>*, \
                                                    const CholeskyOptions&, detail::CholeskyTiming&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
