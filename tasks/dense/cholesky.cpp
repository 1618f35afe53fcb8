// Tile (i, j) takes one update from each column k < j, in that order, and then its own potrf or trsm: j + 1 operations.
// So any order of the tiles gives the same bits, and a count for each tile says where a run stands.
#include "tasks/dense/cholesky.hpp"

#include <cmath>
#include <numeric>

#include "codelets/dense/cholesky.hpp"
#include "codelets/dense/gemm.hpp"
#include "config/message.hpp"
#include "tasks/dense/pruning.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile {
namespace detail {
namespace {

// The next panel goes before the rest of an update, so that it is ready and sent when that ends.
constexpr int next_column_priority = 1;
constexpr int panel_priority = 2;

template <Scalar T>
class Factorisation {
 public:
  Factorisation(Matrix<T>& a, Checkpoint* checkpoint, CholeskyProgress& progress)
      : a_(a.tiles()),
        count_(a_.rows().count()),
        checkpoint_(checkpoint),
        progress_(progress),
        bad_pivots_(a_.shared_context(),
                    {Axis(count_), Axis(), [this](Index k, Index /*j*/) { return a_.owner(k, k); }}),
        scope_(checkpoint, "cholesky") {
    progress.all = count_ * (count_ + 1) * (count_ + 2) / 6;
    progress.submitted = progress.resumed = progress.resumed_steps = 0;
    if (checkpoint == nullptr) return;
    done_.resize(count_ * (count_ + 1) / 2);
    scope_.keep("done", done_);
    if (std::ssize(done_) != count_ * (count_ + 1) / 2) refuse("the checkpoint does not fit this run's tiles");
    scope_.keep("a", a, [this](Index i, Index j) { return i >= j && done(i, j) > 0; });
    progress.submitted = progress.resumed = std::accumulate(done_.begin(), done_.end(), Index{0});
    Index& steps = progress.resumed_steps;
    for (steps = 0; steps < count_ && done(count_ - 1, steps) > steps;) ++steps;
  }

  /// Right-looking within a block, and left-looking from block to block.
  std::optional<Index> run() {
    const Blocks blocks = blocks_of(a_, a_.cols().longest());
    for (const TileRange& cols : blocks.cols) {
      for (const TileRange& rows : blocks.rows) {
        for (Index k = 0; k < std::min(cols.end, rows.end) && rows.end > cols.begin; ++k) {
          if (k >= cols.begin) factor_panel(k, rows);
          update(k, rows, {std::max(k + 1, cols.begin), cols.end});
          // Dropping waits for the last use. Where there is room it lags, so that the next step is on its way by then.
          drop_column(blocks.is_whole() ? k - 1 : k);
          if (!end_step()) return finish();
        }
      }
    }
    return finish();
  }

 private:
  static constexpr Index no_pivot = std::numeric_limits<Index>::max();

  int& done(Index i, Index j) { return done_[i * (i + 1) / 2 + j]; }

  /// Whether tile (i, j) still needs operation k, which it is then taken to get.
  bool takes(Index k, Index i, Index j) {
    if (checkpoint_ != nullptr && std::exchange(done(i, j), std::max<Index>(done(i, j), k + 1)) > k) return false;
    ++progress_.submitted;
    return true;
  }

  void factor_panel(Index k, TileRange rows) {
    const ScopedValue priority(a_.context().submission().priority, panel_priority);
    if (k >= rows.begin && takes(k, k, k)) {
      submit<T>(potrf_codelet(), {}, a_(k, k), bad_pivots_(k));
      const auto note = [first = first_bad_, top = a_.rows().start(k)](In<int> bad) {
        for (Index known = *first; *bad != 0 && top < known && !first->compare_exchange_weak(known, top + *bad - 1);) {
        }
      };
      submit_on_host<In<int>>("pivot", note, bad_pivots_(k));
    }
    for (Index i = std::max(k + 1, rows.begin); i < rows.end; ++i) {
      if (takes(k, i, k)) submit<T>(trsm_codelet(), Substitution::panel, a_(k, k), a_(i, k));
    }
  }

  /// A checkpoint needs every tile's count on every rank, so nothing is left out then.
  void update(Index k, TileRange rows, TileRange cols) {
    PrunedStep tasks(
        a_, rows, cols.begin, [&](Index i) { return a_.is_local(i, k); }, checkpoint_ == nullptr);
    for (Index j = cols.begin; j < cols.end; ++j) {
      const Index top = std::max(j, rows.begin);
      const std::vector<Index>& concerned = tasks.rows_in(j, a_.is_local(j, k), top);
      progress_.submitted += std::max<Index>(rows.end - top, 0) - std::ssize(concerned);
      update_column(k, j, concerned);
    }
  }

  void update_column(Index k, Index j, const std::vector<Index>& rows) {
    const ScopedValue priority(a_.context().submission().priority, j == k + 1 ? next_column_priority : 0);
    for (const Index i : rows) {
      if (!takes(k, i, j)) continue;
      if (i == j) {
        submit<T>(herk_codelet(), {}, a_(j, k), a_(j, j));
      } else {
        submit<T>(gemm_codelet(), {-1, 1, Op::none, Op::adjoint}, a_(i, k), a_(j, k), a_(i, j));
      }
    }
  }

  void drop_column(Index k) {
    for (Index i = k; k >= 0 && i < count_; ++i) a_(i, k).drop_copies();
  }

  /// Keeps submission within a few steps of the workers, so that a bad pivot or a signal is heard of soon.
  /// Returns whether to go on.
  bool end_step() {
    Context& context = a_.context();
    step_.next();
    const Index recent = context.pending().entered() - step_starts_.front();
    context.pending().throttle(recent, recent);
    std::shift_left(step_starts_.begin(), step_starts_.end(), 1);
    step_starts_.back() = context.pending().entered();
    const bool lost = context.scratch() != nullptr && context.scratch()->has_failed();
    if (context.world().patient_max(*first_bad_ != no_pivot || lost ? 1 : 0) != 0) return false;
    return progress_.submitted == saved_ || save_if_due();
  }

  /// Returns false if it finds a bad pivot instead.
  bool save_if_due() {
    if (checkpoint_ == nullptr || !checkpoint_->is_due()) return true;
    if (first_bad_pivot()) return false;
    checkpoint_->save();
    saved_ = progress_.submitted;
    return true;
  }

  /// Waits for all tasks.
  std::optional<Index> first_bad_pivot() {
    a_.context().wait();
    const Index first = a_.context().world().min(first_bad_->load());
    return first != no_pivot ? std::optional(first) : std::nullopt;
  }

  std::optional<Index> finish() {
    a_.drop_copies();
    const std::optional<Index> bad = first_bad_pivot();
    if (!bad) save_if_due();  // a signal may have come during the last steps
    return bad;
  }

  Tiles<T>& a_;
  Index count_;
  Checkpoint* checkpoint_;
  CholeskyProgress& progress_;
  Tiles<int> bad_pivots_;
  std::shared_ptr<std::atomic<Index>> first_bad_ = std::make_shared<std::atomic<Index>>(no_pivot);
  std::vector<int> done_;
  CheckpointScope scope_;
  Index saved_ = 0;
  TracedIteration step_;
  std::array<Index, 3> step_starts_{};  // what had entered the window of pending tasks when the last steps began
};

template <Scalar T>
void clear_upper_tiles(Tiles<T>& a) {
  const bool wrapped = a.is_wrapped();
  a.drop_copies();
  a.for_each_local([&](Index i, Index j) {
    if (i < j) wrapped ? combine<T>(0, {}, 0, a(i, j)) : a.discard(i, j);
  });
}

/// b = L⁻¹ b or L⁻ᴴ b. The backward one counts the tiles from the end, which makes Lᴴ a lower triangle too.
template <Scalar T>
void substitute(Substitution form, Tiles<T>& l, Tiles<T>& b) {
  const bool forward = form == Substitution::forward;
  const TileView<T> triangle(l, forward ? Op::none : Op::adjoint);
  const auto at = [&](Index i) { return forward ? i : l.rows().count() - 1 - i; };
  const Blocks blocks = blocks_of(b, l.cols().longest());
  for (const TileRange& cols : blocks.cols) {
    for (const TileRange& rows : blocks.rows) {
      for (Index k = 0; k < rows.end; ++k) {
        for (Index i = std::max(k, rows.begin); i < rows.end; ++i) {
          const Tile<T> factor = triangle(at(i), at(k));
          const ScopedValue priority(b.context().submission().priority, i <= k + 1 ? panel_priority : 0);
          for (Index j = cols.begin; j < cols.end; ++j) {
            i == k ? submit<T>(trsm_codelet(), form, factor, b(at(k), j))
                   : submit<T>(gemm_codelet(), {-1, 1, factor.op, Op::none}, factor, b(at(k), j), b(at(i), j));
          }
          factor.drop_copies();
        }
        for (Index j = cols.begin; j < cols.end; ++j) b(at(k), j).drop_copies();
      }
    }
  }
}

template <Scalar T>
void check_square(const Matrix<T>& a) {
  if (a.rows() != a.cols()) refuse("Cholesky needs a square matrix, not {}x{}", a.rows(), a.cols());
  if (a.tiles().rows() != a.tiles().cols()) refuse("Cholesky needs square tiles, which wrap_rows does not give");
}

}  // namespace

template <Scalar T>
std::optional<Index> factor_cholesky(Matrix<T>& a, Checkpoint* checkpoint, CholeskyProgress& progress) {
  check_square(a);
  clear_upper_tiles(a.tiles());
  return Factorisation<T>(a, checkpoint, progress).run();
}

Index cholesky_tile(const Runtime& runtime, Index n, std::size_t element_size) {
  const bool on_gpus = runtime.context()->all_keep_to_gpus();
  // Large tiles multiply faster, but the tasks that can run at once grow with the square of the tiles to a side.
  const double per_side = on_gpus ? 4 * std::sqrt(runtime.cuda_workers()) : 5.6 * std::sqrt(runtime.cpu_workers());
  const Index largest = tile_that_fits(*runtime.context(), on_gpus ? 8192 : 2048, element_size);
  const Index edge =
      std::min(largest, std::max<Index>(on_gpus ? 2048 : 256, std::lround(static_cast<double>(n) / per_side)));
  return n <= edge
             ? edge
             : std::min(largest,
                        ceil_div<Index>(ceil_div(n, std::max(ceil_div(n, largest), (n + edge / 2) / edge)), 32) * 32);
}

double cholesky_bytes(const Runtime& runtime, Index n, const Layout& layout, std::size_t element_size) {
  const double square = local_bytes(n, n, layout, element_size, runtime.rank());
  const double column = static_cast<double>(n) * static_cast<double>(std::min(n, layout.tile) * element_size);
  return std::min(square, square / 2 + column) + (runtime.ranks() > 1 ? 3 * column : 0);
}

}  // namespace detail

template <Scalar T>
std::optional<Index> cholesky(Matrix<T>& a) {
  detail::CholeskyProgress unheard;
  return detail::factor_cholesky(a, nullptr, unheard);
}

template <Scalar T>
void cholesky_solve(const Matrix<T>& l, Matrix<T>& b) {
  detail::check_square(l);
  if (b.rows() != l.rows()) detail::refuse("L has {} rows, but the right-hand side has {}", l.rows(), b.rows());
  if (b.tiles().rows() != l.tiles().rows()) detail::refuse("L and the right-hand side need the same tile edge");
  if (&b == &l) detail::refuse("L and the right-hand side must be two matrices");
  if (b.rows() == 0) return;
  detail::substitute(detail::Substitution::forward, l.tiles(), b.tiles());
  detail::substitute(detail::Substitution::backward, l.tiles(), b.tiles());
}

#define INSTANTIATE(T)                                                                                               \
  template std::optional<Index> detail::factor_cholesky(Matrix<T>&, detail::Checkpoint*, detail::CholeskyProgress&); \
  template std::optional<Index> cholesky(Matrix<T>&);                                                                \
  template void cholesky_solve(const Matrix<T>&, Matrix<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
