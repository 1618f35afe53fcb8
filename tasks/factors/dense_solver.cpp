#include "tasks/factors/dense_solver.hpp"

#include "tasks/checkpoint/fingerprint.hpp"
#include "tasks/dense/dense_symmetry.hpp"
#include "tasks/krylov/columns.hpp"

namespace startile::detail {
namespace {

void keep_stage(CheckpointScope& scope, Stage& stage) {
  scope.keep("method", stage.method);
  scope.keep("scaling", stage.scaling);
  scope.keep("in_single", stage.in_single);
}

/// What saved factors must share with the matrix that they are used for.
template <Scalar T>
std::map<std::string, std::string> identity_of(const Matrix<T>& a) {
  return {{"type", std::string(name_of(scalar_type<T>))},
          {"shape", fmt::format("{}x{}", a.rows(), a.cols())},
          {"tile", std::to_string(a.tiles().rows().edge())},
          {"fingerprint", fingerprint(a)}};
}

std::string growth_ending(double growth) { return fmt::format("the entries grew {:.1g} times", growth); }

SolveResult refusal_with(Status status, std::string message) { return {status, 0, NAN, std::move(message)}; }

}  // namespace

template <Scalar T>
DenseSolver<T>::DenseSolver(View<T> a, SolveOptions options, CheckpointStore* saved)
    : a_(a), options_(std::move(options)), largest_(largest_entries(a)) {
  if (options_.mixed_precision) check_mixed_precision<T>();
  const DenseTraits traits = examine();
  stages_ = stages_for(traits, options_);
  if (refusal_ || order() == 0) return;
  saved != nullptr ? read_factors(traits, *saved) : factor();
}

template <Scalar T>
DenseTraits DenseSolver<T>::examine() {
  const auto is_moderate = [](double size) {
    return size == 0 || std::abs(std::log2(size)) < std::numeric_limits<Real<T>>::max_exponent / 3.0;
  };
  DenseTraits traits{a_.rows(), a_.cols(), scalar_type<T>, false,
                     std::ranges::all_of(a_.rows() < a_.cols() ? largest_.rows : largest_.cols, is_moderate)};
  if (std::ranges::any_of(largest_.cols, [](double size) { return std::isinf(size); }))
    refusal_ = with_plain_a([](const Matrix<T>& a) { return find_not_finite(a, "A"); });
  if (refusal_ || a_.rows() != a_.cols() || order() == 0) return traits;
  if (options_.method == Method::cholesky) {
    if (find_asymmetry(a_.matrix()).serious)
      refusal_ = with_plain_a([](const Matrix<T>& a) { return find_asymmetry(a).refusal; });
  } else if (options_.method == Method::automatic) {
    traits.may_be_definite =
        std::ranges::all_of(diagonal_entries(a_.matrix()), [](T entry) { return real_part(entry) > 0; }) &&
        is_nearly_hermitian(a_.matrix());
  }
  return traits;
}

template <Scalar T>
void DenseSolver<T>::read_factors(DenseTraits traits, CheckpointStore& saved) {
  for (const auto& [name, value] : with_plain_a(identity_of<T>)) {
    if (const std::string theirs = saved.recorded_text(name).value_or("missing"); theirs != value) {
      refuse("the factors in {} are of another matrix: their {} is {}, and A's is {}", saved.place(), name,
             quote(theirs), quote(value));
    }
  }
  CheckpointScope scope(&saved, "factors");
  if (!scope.resumes()) refuse("the factors in {} have served another solver; open the file again", saved.place());
  Stage own{};
  keep_stage(scope, own);
  scope.keep("weak_column", weak_column_);
  SolveOptions like = options_;
  like.method = a_.rows() != a_.cols() && own.method == Method::cholesky ? Method::automatic : own.method;
  like.mixed_precision = own.in_single;
  like.right_hand_sides = 1;
  if (options_.method != Method::automatic && options_.method != like.method)
    refuse("the factors in {} are not those of the method {}; take auto", saved.place(), to_string(options_.method));
  stages_ = stages_for(traits, like);
  place_ = std::ranges::find_if(stages_, [&](const Stage& other) { return own.is_like(other); }) - stages_.begin();
  if (place_ == std::ssize(stages_))
    refuse("the factors in {} are of a kind that this Startile does not know", saved.place());
  stages_[place_].reason = "its factors were saved";
  factor(&scope);
}

template <Scalar T>
void DenseSolver<T>::save(const std::string& path) {
  if (refusal_ || !factored_) refuse("there are no factors to save: {}", refusal_ ? refusal_->message : "A is empty");
  CheckpointStore file(a_.matrix().tiles().shared_context());
  file.expect("command", "factors");
  for (const auto& [name, value] : with_plain_a(identity_of<T>)) file.expect(name, value);
  CheckpointScope scope(&file, "factors");
  keep_stage(scope, stages_[place_]);
  scope.keep("weak_column", weak_column_);
  factored_->factors->keep(scope);
  file.write(path);
}

template <Scalar T>
void DenseSolver<T>::factor(CheckpointScope* saved) {
  CheckpointStore* checkpoint = saved != nullptr ? nullptr : store_of(options_.checkpoint);
  CheckpointScope scope(checkpoint, "factors");
  scope.keep("stage", place_);
  scope.keep("weak_column", weak_column_);
  if (place_ < 0 || place_ >= std::ssize(stages_)) refuse("the checkpoint has a method that this run does not know");
  for (;; saved = nullptr) {
    const Clock::time_point start = Clock::now();
    factored_.reset();
    factored_.emplace(a_, largest_, stage(), checkpoint, saved);
    const std::optional<std::string> why = obstacle();
    spent_ = Clock::now() - start;
    if (!why || !has_next()) return conclude_factoring();
    give_up(*why, 0);
  }
}

template <Scalar T>
std::optional<std::string> DenseSolver<T>::obstacle() {
  const Factored<T>& found = *factored_;
  const bool is_exact = !stage().in_single && a_.rows() == a_.cols();
  if (found.bad_pivot) {
    if (stage().method != Method::lu) return fmt::format("pivot {} was not positive", *found.bad_pivot + 1);
    if (is_exact) weak_column_ = *found.bad_pivot;
    return fmt::format("column {} had no pivot", *found.bad_pivot + 1);
  }
  if (found.is_too_coarse) return fmt::format("the condition number is {:.1g} or more", found.condition);
  if (found.growth) return growth_ending(*found.growth);
  if (!found.is_singular) return std::nullopt;
  if (stage().method != Method::qr || weak_column_ < 0) weak_column_ = found.factors->weakest_column();
  if (stage().method != Method::qr) return fmt::format("column {} had next to no pivot", weak_column_ + 1);
  if (spread_of_sizes(found.scaled.row_weights) == 1) return std::nullopt;
  return "A is singular, and scaled rows would change its fit";
}

template <Scalar T>
void DenseSolver<T>::give_up(const std::string& ending, Index iterations) {
  attempts_.push_back({stage().method, Preconditioner::none,
                       (stage().in_single ? "in single precision, " : "") + ending, iterations,
                       std::chrono::duration<double>(spent_).count()});
  ++place_;
}

template <Scalar T>
void DenseSolver<T>::conclude_factoring() {
  const Factored<T>& found = *factored_;
  if (found.bad_pivot) {
    refusal_ = stage().method == Method::cholesky
                   ? bad_pivot(*found.bad_pivot, scalar_type<T>)
                   : refusal_with(Status::singular, zero_pivot_message(*found.bad_pivot));
    return;
  }
  determinant_ = found.is_singular ? std::nullopt : found.factors->determinant();
  for (Index k = 0; determinant_ && k < order(); ++k)
    determinant_->log_magnitude -= std::log(found.scaled.row_weights[k]) + std::log(found.scaled.col_weights[k]);

  // The side that could not be scaled may hide some of the rank.
  const double spread = spread_of_sizes(found.scaled.is_wide() ? largest_.cols : largest_.rows);
  if (stage().scaling == Scaling::both || found.rank.value_or(order()) == order() || spread * doubtful_error<T> < 1)
    return;
  if (Factored<T>(a_, largest_, {Method::qr, Scaling::both}, nullptr, nullptr).rank <= found.rank) return;
  refusal_ = refusal_with(
      Status::singular,
      fmt::format(
          "A's {0} differ {1:.1g} times in size, so the small ones are lost in rounding; bring the {0} closer in size",
          found.scaled.is_wide() ? "columns" : "rows", spread));
}

template <Scalar T>
bool DenseSolver<T>::is_fit() const {
  if (a_.rows() == a_.cols() && options_.method != Method::qr) return false;
  return factored_->rank.value_or(order()) < a_.rows();
}

template <Scalar T>
FactorFindings DenseSolver<T>::findings() const {
  const Factored<T>& found = *factored_;
  return {.type = scalar_type<T>,
          .epsilon = epsilon<T>,
          .stable_error = rounding_level(a_) * (found.rank.value_or(order()) < order() ? 4 : 1),
          .doubtful_error = doubtful_error<T>,
          .condition = found.condition,
          .is_fit = is_fit(),
          .order = order(),
          .rank = found.rank,
          .singular_column = found.is_singular ? std::optional(weak_column_) : std::nullopt,
          .growth = found.growth};
}

template <Scalar T>
SolveResult DenseSolver<T>::solve(const Matrix<T>& b, Matrix<T>& x) {
  if (options_.history != nullptr) options_.history->clear();
  if (!factored_ && !refusal_ && order() > 0) factor();  // an earlier solve moved on, and found no memory for that
  if (const std::optional<SolveResult> refusal = refusal_ ? refusal_ : refuse_not_finite(b, x)) return *refusal;
  if (order() == 0 || b.cols() == 0) {
    scale<T>(0, x);
    return {};
  }
  SolveOptions recording = options_;
  recording.monitor = [&](Index column, Index iteration, double residual) {
    if (options_.history != nullptr) options_.history->push_back({column, iteration, residual});
    if (options_.monitor) options_.monitor(column, iteration, residual);
  };
  for (Index iterations = 0;;) {
    const Clock::time_point start = Clock::now();
    const Refined refined = refine_together(*factored_, largest_, is_fit(), b, x, recording, iterations);
    spent_ += Clock::now() - start;
    FactorFindings known = findings();
    const bool is_stable = std::ranges::all_of(
        refined.columns, [&](const ColumnError& error) { return error.backward_error <= known.stable_error; });
    if (!is_stable && !known.singular_column) known.growth = factored_->excessive_growth();
    if (!is_stable && has_next() && refined.ending == Status::converged && !factored_->is_singular) {
      give_up(known.growth ? growth_ending(*known.growth) : "refinement stalled",
              refined.iterations - std::exchange(iterations, refined.iterations));
      factor();
      if (refusal_) return *refusal_;
      continue;
    }
    SolveResult worst;
    residual_norm_ = 0;
    for (Index j = 0; j < b.cols(); ++j) {
      SolveResult result = verdict_on(refined.columns[j], refined, known, options_);
      // A warning is about A, so it names no column.
      take_worst(worst, result, j, result.status == Status::converged ? 1 : b.cols());
      residual_norm_ = std::max(*residual_norm_, refined.columns[j].residual_norm);
    }
    if (options_.history != nullptr) std::ranges::stable_sort(*options_.history, {}, &HistoryEntry::column);
    b.tiles().context().wait();
    return worst;
  }
}

template <Scalar T>
SolverSummary DenseSolver<T>::summary() const {
  SolverSummary summary{.method = stage().method, .attempts = attempts_};
  if (refusal_ && !factored_) return summary;
  summary.storage = "dense";
  summary.reason = stage().reason;
  if (std::ranges::any_of(stages_.begin(), stages_.begin() + place_ + 1, &Stage::in_single))
    summary.stayed_in_single = stage().in_single;
  summary.rank = order() == 0 ? 0 : factored_ ? factored_->rank : std::nullopt;
  if (!factored_ || refusal_) return summary;
  summary.is_fit = is_fit();
  if (summary.is_fit || a_.rows() != a_.cols()) summary.residual_norm = residual_norm_;
  if (determinant_) {
    summary.log_determinant = determinant_->log_magnitude;
    summary.determinant_sign = determinant_->sign;
  }
  return summary;
}

#define INSTANTIATE(T) template class DenseSolver<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
