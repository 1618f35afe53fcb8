#include "tasks/sparse/sparse_symmetry.hpp"

#include <cmath>
#include <mutex>

#include "codelets/dense/compare_mirror.hpp"
#include "data/sparse/entry_hash.hpp"
#include "tasks/vector/diagnosis.hpp"

namespace startile::detail {
namespace {

template <class T>
class Examination {
 public:
  Examination(const SparseBlocks<T>& a, Buffer<T>& diagonal)
      : a_(a), own_(a.own), world_(a.context->world()), diagonal_(diagonal) {}

  SparseVerdict run(bool explains) {
    const bool exact = survey();
    SparseVerdict verdict{std::nullopt, exact, {}, pattern_, row_sums_, true};
    if (!exact) {
      if (const auto where = find([](Index, Index, T value) { return !is_finite(value); })) {
        return {not_finite("A", *where, at(*where))};
      }
      if (!explains && is_plainly_unsymmetric()) {
        verdict.refusal = {Status::not_symmetric};
      } else if (const std::optional<Position> where = find_asymmetry()) {
        const bool below = find([](Index row, Index col, T value) { return row > col && value != T(0); }).has_value();
        const bool above = find([](Index row, Index col, T value) { return row < col && value != T(0); }).has_value();
        const T value = at(*where);
        verdict.refusal = not_symmetric(*where, value, at({where->col, where->row}), below != above);
      }
    }
    const auto is_positive = [](T value) { return real_part(value) > 0; };
    if (!world_.any(!std::all_of(diagonal_.begin(), diagonal_.end(), is_positive))) return verdict;

    Index bad = a_.rows;
    std::vector<int> zero_rows(a_.rows);
    for (Index row = own_.first_row + own_.rows() - 1; row >= own_.first_row; --row) {
      const Index r = row - own_.first_row;
      if (is_positive(diagonal_[r])) continue;
      const auto is_zero = [](T value) { return value == T(0); };
      zero_rows[row] =
          std::all_of(own_.values.begin() + own_.starts[r], own_.values.begin() + own_.starts[r + 1], is_zero) ? 1 : 0;
      if (zero_rows[row] == 0) bad = row;
    }
    bad = world_.min(bad);
    const bool has_positive = world_.any(std::any_of(diagonal_.begin(), diagonal_.end(), is_positive));
    verdict.has_positive_diagonal = bad == a_.rows;
    if (bad < a_.rows && !verdict.refusal) verdict.refusal = bad_diagonal(bad, at({bad, bad}), has_positive);
    if (!world_.any(std::ranges::max(zero_rows) > 0)) return verdict;
    world_.sum_each(std::span(zero_rows));
    verdict.zero_rows = std::move(zero_rows);
    return verdict;
  }

  /// Reads the diagonal, and says whether A is finite and exactly Hermitian. The fingerprints of the two triangles
  /// are then equal; otherwise they are so once in 2⁶⁴. That needs one pass, with no search and no halo.
  bool survey() {
    diagonal_.resize(own_.rows());
    std::atomic<std::uint64_t> difference = 0;
    std::atomic<std::uint64_t> pattern = 0;
    std::atomic<Index> balanced_rows = 0;
    std::atomic<Index> all_shares = 0;  // in fixed point, so that their order does not matter
    constexpr int unit = 1 << 12;
    std::atomic<bool> suspect = false;
    for_each_run([&](Index first, Index end) {
      std::uint64_t sum = 0;
      std::uint64_t places = 0;
      Index balanced = 0;
      Index shares = 0;
      bool odd = false;
      const Index* columns = own_.columns.data();
      const T* values = own_.values.data();
      for (Index r = first; r < end; ++r) {
        const Index row = own_.first_row + r;
        const Index last = own_.starts[r + 1];
        Index k = own_.starts[r];
        T row_sum = 0;
        std::uint64_t squares = 0;
        const auto note = [&](Index entry) {
          squares += static_cast<std::uint64_t>(columns[entry]) * columns[entry];
          row_sum += values[entry];
        };
        // A NaN or infinity above the diagonal either has its like below, or shows in the fingerprints.
        for (; k < last && columns[k] < row; ++k) {
          sum += entry_hash(row, columns[k], values[k]);
          odd |= !is_finite(values[k]);
          note(k);
        }
        const T on_diagonal = diagonal_[r] = k < last && columns[k] == row ? values[k++] : T(0);
        odd |= !is_finite(on_diagonal) || imaginary_part(on_diagonal) != 0;
        for (; k < last; ++k) sum -= entry_hash(columns[k], row, conjugate(values[k])), note(k);
        places += mixed_bits(mixed_bits(row * 0x9e3779b97f4a7c15U + (last - own_.starts[r])) + squares);
        const double share = unit * (magnitude(row_sum + on_diagonal) / real_part(on_diagonal));
        balanced += 256 * share < unit ? 1 : 0;
        shares += row_sum != T(0) && share > 0 ? static_cast<int>(std::min<double>(share, unit)) : 0;
      }
      difference += sum;
      pattern += places;
      balanced_rows += balanced;
      all_shares += shares;
      if (odd) suspect = true;
    });
    pattern_ = world_.sum(pattern.load());
    const auto per_row = [&](Index own) {
      return static_cast<double>(world_.sum(own)) / static_cast<double>(std::max<Index>(a_.rows, 1));
    };
    row_sums_ = {per_row(balanced_rows), per_row(all_shares) / unit};
    return world_.sum(difference.load()) == 0 && !world_.any(suspect);
  }

 private:
  /// Collective. Calls work(first, end) on the workers, for runs of this rank's rows counted from its first.
  void for_each_run(const std::function<void(Index, Index)>& work) const {
    const Index count = ceil_div<Index>(own_.entries() + own_.rows(), 1 << 18);
    a_.context->pool().together("examine", count,
                                [&](Index k) { work(own_.rows() * k / count, own_.rows() * (k + 1) / count); });
  }

  /// Collective. This rank's first entry for which test(row, col, value) holds. With `lower`, one above the
  /// diagonal counts as its mirror.
  template <class Test>
  [[nodiscard]] std::optional<Position> find_own(const Test& test, bool lower) const {
    std::mutex mutex;
    std::optional<Position> first;
    for_each_run([&](Index begin, Index end) {
      std::optional<Position> found;
      for (Index row = own_.first_row + begin; row < own_.first_row + end; ++row) {
        for (Index k = own_.starts[row - own_.first_row]; k < own_.starts[row - own_.first_row + 1]; ++k) {
          const Index col = own_.columns[k];
          if (test(row, col, own_.values[k]))
            found = earlier(found, lower && row < col ? Position{col, row} : Position{row, col});
        }
      }
      const std::lock_guard lock(mutex);
      if (found) first = earlier(first, *found);
    });
    return first;
  }

  template <class Test>
  [[nodiscard]] std::optional<Position> find(const Test& test) const {
    return first_position(*a_.context, find_own(test, false));
  }

  /// Collective. Whether a few hundred rows show what find_asymmetry() would find.
  [[nodiscard]] bool is_plainly_unsymmetric() const {
    const auto root = [&](Index r) { return std::sqrt(std::abs(diagonal_[r])); };
    bool differs = false;
    for (Index r = 0; r < own_.rows() && !differs; r += own_.rows() / 509 + 1) {
      for (Index k = own_.starts[r]; k < own_.starts[r + 1]; ++k) {
        const Index c = own_.columns[k] - own_.first_row;
        differs |= c >= 0 && c < own_.rows() &&
                   differs_seriously(own_.values[k], own_.at(own_.columns[k], own_.first_row + r), root(r) * root(c));
      }
    }
    return world_.any(differs);
  }

  /// Entries whose mirrors are another rank's go to that rank.
  [[nodiscard]] std::optional<Position> find_asymmetry() const {
    struct Question {
      Position place;
      T value;
      Real<T> scale;
    };
    const auto is_own = [&](Index row) { return row >= own_.first_row && row < own_.first_row + own_.rows(); };
    std::vector<Real<T>> scales(own_.rows());
    std::transform(diagonal_.begin(), diagonal_.end(), scales.begin(),
                   [](T value) { return std::sqrt(std::abs(value)); });
    const auto differs = [&](Index row, Index col, T value, Real<T> row_scale) {
      return differs_seriously(value, own_.at(col, row), row_scale * scales[col - own_.first_row]);
    };
    std::optional<Position> first =
        find_own([&](Index row, Index col,
                     T value) { return is_own(col) && differs(row, col, value, scales[row - own_.first_row]); },
                 true);

    std::vector<Buffer<Question>> questions(world_.size());
    for (Index r = 0; world_.size() > 1 && r < own_.rows(); ++r) {
      for (Index k = own_.starts[r]; k < own_.starts[r + 1]; ++k) {
        const Index col = own_.columns[k];
        if (!is_own(col))
          questions[a_.owner_of_row(col)].push_back({{own_.first_row + r, col}, own_.values[k], scales[r]});
      }
    }
    for (const Buffer<Question>& received : world_.exchange(std::move(questions))) {
      for (const auto& [place, value, scale] : received) {
        if (!differs(place.row, place.col, value, scale)) continue;
        first = earlier(first, {std::max(place.row, place.col), std::min(place.row, place.col)});
      }
    }
    return first_position(*a_.context, first);
  }

  /// Collective.
  [[nodiscard]] T at(Position where) const {
    const int owner = a_.owner_of_row(where.row);
    return world_.broadcast(std::vector{owner == world_.rank() ? own_.at(where.row, where.col) : T(0)}, owner).front();
  }

  const SparseBlocks<T>& a_;
  const Csr<T>& own_;
  const Communicator& world_;
  Buffer<T>& diagonal_;
  std::uint64_t pattern_ = 0;
  RowSums row_sums_;
};

}  // namespace

template <Scalar T>
SparseVerdict examine(const SparseBlocks<T>& a, Buffer<T>& diagonal, bool explains) {
  return Examination<T>(a, diagonal).run(explains);
}

template <Scalar T>
std::pair<double, double> diagonal_range(const Communicator& world, const Buffer<T>& diagonal) {
  double least = HUGE_VAL;
  double most = 0;
  for (const T entry : diagonal) {
    const double value = real_part(entry);
    least = std::min(least, value > 0 ? value : HUGE_VAL);
    most = std::max(most, value);
  }
  most = world.max(most);
  return most > 0 ? std::pair{world.min(least), most} : std::pair{1.0, 1.0};
}

template <Scalar T>
bool is_exactly_hermitian(const SparseBlocks<T>& a) {
  Buffer<T> diagonal;
  return a.rows == a.cols && Examination<T>(a, diagonal).survey();
}

#define INSTANTIATE(T)                                                                      \
  template SparseVerdict examine(const SparseBlocks<T>&, Buffer<T>&, bool);                 \
  template std::pair<double, double> diagonal_range(const Communicator&, const Buffer<T>&); \
  template bool is_exactly_hermitian(const SparseBlocks<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
