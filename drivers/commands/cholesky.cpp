#include "tasks/dense/cholesky.hpp"

#include <cmath>

#include "drivers/commands/job.hpp"
#include "startile/tasks/plan.hpp"
#include "tasks/check/check.hpp"
#include "tasks/checkpoint/fingerprint.hpp"
#include "tasks/dense/dense_symmetry.hpp"
#include "tasks/dense/least_eigenvalue.hpp"
#include "tasks/dense/residual.hpp"
#include "tasks/solve/dense_system.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

template <Scalar T>
class CholeskyRun {
 public:
  /// `flat`: the solution has one dimension.
  CholeskyRun(Job& job, const Operand& a, const std::optional<Operand>& b, bool flat)
      : job_(job),
        source_(a),
        sides_(b),
        flat_(flat),
        n_(a.info().rows),
        columns_(b ? b->info().cols : 0),
        loader_(a.tile_loader<T>()),
        layout_(plan()),
        a_(make_matrix<T>(job.runtime().context(), block_cyclic(n_, n_, layout_))),
        x_(make_matrix<T>(job.runtime().context(), block_cyclic(n_, columns_, layout_))) {}

  int run() {
    job_.report().line("cholesky", fmt::format("{0}x{0}, {1}{2}", n_, name_of(scalar_type<T>),
                                               sides_ ? ", " + counted(columns_, "right-hand side") : ""));
    job_.phase("load", [&] { load(); });
    std::optional<SolveResult> refusal;
    job_.phase("setup", [&] { refusal = examine(); });
    if (refusal) {
      for (const char* field : {"seconds", "seconds_min", "seconds_max", "gflops"}) job_.report().field(field, 0.0);
      return job_.finish(layout_, std::string(to_string(refusal->status)), refusal->message);
    }
    std::function<CheckResult(const Matrix<T>&)> check_factor;
    if (job_.checks() && !sides_) job_.phase("check", [&] { check_factor = prepare_factor_check(a_); });

    if (const std::optional<Index> bad = factor_and_solve()) {
      job_.report().field("pivot", *bad + 1);
      return job_.finish(
          layout_, "not_positive_definite",
          fmt::format("A is not positive definite: pivot {0} is not positive (counting from 1), so its leading {0}x{0} "
                      "block is "
                      "indefinite, or singular in {1}; shift its diagonal, or use a least-squares method such as cgls",
                      *bad + 1, name_of(scalar_type<T>)));
    }
    job_.phase("check", [&] { eigenvalue_ = least_scaled_eigenvalue(a_, *inverse_diagonal_); });
    if (eigenvalue_ <= singular_eigenvalue<T>) {
      return singular(
          fmt::format("with its diagonal scaled to ones, it has an eigenvalue of {:.1g} or less", eigenvalue_));
    }
    if (sides_) return conclude_solve();
    if (check_factor && !job_.verify([&] { return check_factor(a_); }))
      return job_.finish(layout_, "check_failed", check_failure);
    job_.save(a_, false);
    return job_.finish(layout_, "ok");
  }

 private:
  Layout plan() {
    const Runtime& runtime = job_.runtime();
    const auto [layout, bytes] = plan_cholesky<T>(runtime, n_, columns_, job_.wished_layout());
    // A file that comes entry by entry is held whole until its triangles have been compared.
    const double whole = loader_ ? 0 : local_bytes(n_, n_ + 2 * columns_, layout, sizeof(T), runtime.rank());
    job_.require_memory(std::max(bytes, whole), tile_entries(n_, std::max(n_, columns_), layout),
                        "solve with cg, which keeps it sparse");
    return layout;
  }

  void load_matrix() { loader_ ? load_tiles(a_.tiles(), loader_, true) : source_.load_into(a_); }

  void load() {
    load_matrix();
    if (sides_) sides_->load_into(x_);
  }

  std::optional<SolveResult> examine() {
    if (CheckpointStore* checkpoint = store_of(job_.checkpoint())) {
      checkpoint->begin("cholesky", scalar_type<T>);
      checkpoint->expect("tile", std::to_string(layout_.tile));
      checkpoint->expect("order", std::to_string(n_));
      checkpoint->expect("A", fingerprint(a_, true));
    }
    Asymmetry asymmetry = find_asymmetry(a_, loader_);
    is_hermitian_ = !asymmetry.any;
    inverse_diagonal_ = inverse_diagonal_of(a_.tiles());
    if (!asymmetry.serious && !is_hermitian_ && sides_) {
      whole_ = loader_ ? make_matrix<T>(job_.runtime().context(), a_.tiles().tiling()) : source_.allocate<T>(layout_);
    }
    if (!asymmetry.serious) return find_not_finite(x_, "b");
    if (asymmetry.refusal.status == Status::not_finite) {
      const Index pivot = std::max(asymmetry.serious->row, asymmetry.serious->col) + 1;
      job_.report().field("pivot", pivot);
      asymmetry.refusal.message += fmt::format(", which spoils pivot {}", pivot);
    }
    return asymmetry.refusal;
  }

  /// Returns the row of a bad pivot.
  std::optional<Index> factor_and_solve() {
    SweepProgress progress;
    std::optional<Index> bad;
    const auto operation = [&] {
      bad = factor_cholesky(a_, store_of(job_.checkpoint()), progress);
      if (sides_ && !bad) cholesky_solve(a_, x_);
    };
    const auto part = [&](Index operations) {
      return static_cast<double>(operations) / static_cast<double>(std::max<Index>(progress.all, 1));
    };
    const double seconds =
        job_.measure([&] { load(); }, operation,
                     [&] { return fmt::format("{:.0f}%", std::min(99.0, 100 * part(progress.submitted))); });
    const auto n = static_cast<double>(n_);
    const double flops =
        n * n * (n / 3 * (1 - part(progress.resumed)) + 2 * static_cast<double>(columns_)) * parts<T> * parts<T>;
    job_.report().field("gflops", bad ? NAN : flops / seconds / 1e9);
    if (!bad) job_.report().line("rate", fmt::format("{:.4g} GFLOP/s", flops / seconds / 1e9));
    job_.report_resumption("step");
    return bad;
  }

  int singular(const std::string& evidence) {
    return job_.finish(
        layout_, "singular",
        fmt::format("A is singular in {}: its pivots are positive, but {}; fix its free unknowns, shift its "
                    "diagonal{}, or use a least-squares method such as cgls",
                    name_of(scalar_type<T>), evidence, sizeof(Real<T>) == sizeof(float) ? ", take a wider type" : ""));
  }

  /// The factor has taken A's place, so A is loaded again. If it is exactly Hermitian, that ends the factor.
  GivenMatrix<T> load_as_given() {
    if (is_hermitian_) {
      load_matrix();
      return {a_, true};
    }
    if (!loader_) source_.load_into(*whole_);
    return {*whole_, false, loader_};
  }

  /// The factor is of A's lower triangle. Where the upper one differs, x is corrected for as long as that helps.
  DirectResidual refine(const GivenMatrix<T>& a, Matrix<T>& r) {
    for (double before = HUGE_VAL;;) {
      sides_->load_into(r);
      const DirectResidual residual = take_residual(a, *inverse_diagonal_, x_, r);
      const double error = residual.backward_error;
      if (is_hermitian_ || !(error > 4 * epsilon<T> && error < std::exchange(before, error) / 2)) return residual;
      cholesky_solve(a_, r);
      combine<T>(1, r, 1, x_);
    }
  }

  int conclude_solve() {
    Matrix<T> b = make_matrix<T>(job_.runtime().context(), x_.tiles().tiling());
    std::optional<GivenMatrix<T>> a;
    DirectResidual residual;
    job_.phase("check", [&] { residual = refine(a.emplace(load_as_given()), b); });
    const bool passed = !job_.checks() || job_.verify([&] {
      sides_->load_into(b);
      return check_direct_solution(*a, *inverse_diagonal_, b, x_);
    });
    job_.report().field("relative_residual", residual.relative);
    job_.report().line("residual", fmt::format("{:.2e}, relative to b and recomputed", residual.relative));
    const std::string_view type = name_of(scalar_type<T>);
    const auto is_normal = [](T value, Index /*row*/, Index /*col*/) { return std::isnormal(magnitude(value)); };
    if (std::isnan(residual.relative) || (residual.relative >= 0.5 && !find_entry<T>(x_, is_normal))) {
      return job_.finish(
          layout_, "not_finite",
          fmt::format("the solution or its product with A leaves the range of {}; rescale A and b", type));
    }
    if (!is_hermitian_ && residual.backward_error > (64 + static_cast<double>(n_)) * epsilon<T>) {
      return job_.finish(
          layout_, "not_symmetric",
          "A differs little from its mirror image, but too much for a matrix so ill-conditioned or unevenly "
          "scaled; average the two, or use a least-squares method such as cgls");
    }
    if (!passed) return job_.finish(layout_, "check_failed", check_failure);
    if (residual.least_relative >= 0.5)
      return singular(fmt::format("the relative residual is {:.2g}", residual.relative));
    if (job_.runtime().rank() == 0 && residual.least_relative > std::sqrt(epsilon<T>)) {
      tell(fmt::format("warning: the relative residual is {:.2g}, since A is ill-conditioned for {}", residual.relative,
                       type));
    } else if (job_.runtime().rank() == 0 && eigenvalue_ < 100 * epsilon<T>) {
      tell(fmt::format("warning: A is nearly singular in {}, so x may have only a digit or two right", type));
    }
    job_.save(x_, flat_);
    return job_.finish(layout_, "ok");
  }

  Job& job_;
  const Operand& source_;
  const std::optional<Operand>& sides_;
  bool flat_;
  Index n_;
  Index columns_;
  TileLoader<T> loader_;
  Layout layout_;
  Matrix<T> a_;
  Matrix<T> x_;
  bool is_hermitian_ = true;
  std::optional<Matrix<T>> inverse_diagonal_;
  /// For both triangles of an A that is not exactly Hermitian, beside the factor.
  std::optional<Matrix<T>> whole_;
  double eigenvalue_ = 0;
};

int run_cholesky(const Options& options) {
  Job job(options, options.text("output"));
  const Operand a = job.open(options.operands()[0], 0);
  if (a.info().rows != a.info().cols) refuse("cholesky needs a square matrix, not {}", a.describe());
  std::optional<Operand> b;
  if (options.operands().size() > 1) b = job.open(options.operands()[1], 1);
  const bool flat = b && b->fit_to(a);
  return visit_scalar(job.choose_type({&a, b ? &*b : nullptr}),
                      [&](auto zero) { return CholeskyRun<decltype(zero)>(job, a, b, flat).run(); });
}

}  // namespace

Command cholesky_command() {
  return {"cholesky",
          {"A", "[b]"},
          "Factors a symmetric or Hermitian positive definite A as L L', or with b solves A x = b.\n"
          "The result is L, with zeros above its diagonal, or a solution for each column of b.",
          "startile cholesky a.npy b.npy -o x.npy",
          with_checkpoint_options({}),
          run_cholesky};
}

}  // namespace startile::detail
