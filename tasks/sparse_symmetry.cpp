#include "tasks/sparse_symmetry.hpp"

#include <bit>
#include <cmath>

#include <mutex>

#include "codelets/compare_mirror.hpp"
#include "tasks/diagnosis.hpp"

namespace startile::detail {
namespace {

/// The finaliser of SplitMix64: every bit of the result depends on every bit of x.
std::uint64_t mixed(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

/// The same for an entry and for its conjugated mirror.
template <class T>
std::uint64_t fingerprint(Index row, Index col, T value) {
  const auto bits = [](double part) { return std::bit_cast<std::uint64_t>(part + 0.0); };  // -0 becomes 0
  const std::uint64_t place =
      mixed(static_cast<std::uint64_t>(std::max(row, col)) * 0x9e3779b97f4a7c15U + std::min(row, col));
  const std::uint64_t real = mixed(place ^ bits(real_part(value)));
  return is_complex<T> ? mixed(real ^ bits(row > col ? imaginary_part(value) : -imaginary_part(value))) : real;
}

template <class T>
class Examination {
 public:
  Examination(const SparseBlocks<T>& a, Buffer<T>& diagonal)
      : a_(a), own_(a.own), world_(a.context->world()), diagonal_(diagonal) {}

  SparseVerdict run() {
    const bool exact = survey();
    if (!exact) {
      if (const auto where = find([](Index, Index, T value) { return !is_finite(value); })) {
        return {not_finite("A", *where, at(*where))};
      }
      if (const std::optional<Position> where = find_asymmetry()) {
        const bool below = find([](Index row, Index col, T value) { return row > col && value != T(0); }).has_value();
        const bool above = find([](Index row, Index col, T value) { return row < col && value != T(0); }).has_value();
        const T value = at(*where);
        return {not_symmetric(*where, value, at({where->col, where->row}), below != above)};
      }
    }
    const auto bad = std::find_if(diagonal_.begin(), diagonal_.end(), [](T value) { return !(real_part(value) > 0); });
    const Index row = world_.min(bad == diagonal_.end() ? a_.rows : own_.first_row + (bad - diagonal_.begin()));
    if (row < a_.rows) return {bad_diagonal(row, at({row, row}))};
    return {std::nullopt, exact};
  }

 private:
  /// Collective. Calls work(first, end) on the workers, for runs of this rank's rows counted from its first.
  void for_each_run(const std::function<void(Index, Index)>& work) const {
    const Index count = ceil_div<Index>(own_.entries() + own_.rows(), 1 << 18);
    a_.context->crew().together("examine", count,
                                [&](Index k) { work(own_.rows() * k / count, own_.rows() * (k + 1) / count); });
  }

  /// Reads the diagonal, and says whether A is finite and exactly Hermitian. The fingerprints of the two triangles
  /// are then equal; otherwise they are so once in 2⁶⁴. That needs one pass, with no search and no halo.
  bool survey() {
    diagonal_.resize(own_.rows());
    std::atomic<std::uint64_t> difference = 0;
    std::atomic<bool> suspect = false;
    for_each_run([&](Index first, Index end) {
      std::uint64_t sum = 0;
      bool odd = false;
      for (Index r = first; r < end; ++r) {
        const Index row = own_.first_row + r;
        T on_diagonal = 0;
        for (Index k = own_.starts[r]; k < own_.starts[r + 1]; ++k) {
          const Index col = own_.columns[k];
          const T value = own_.values[k];
          const std::uint64_t print = value == T(0) ? 0 : fingerprint(row, col, value);
          sum += print * ((col < row ? 1 : 0) - (col > row ? 1 : 0));
          on_diagonal = col == row ? value : on_diagonal;
          odd |= !is_finite(value);
        }
        diagonal_[r] = on_diagonal;
        odd |= imaginary_part(on_diagonal) != 0;
      }
      difference += sum;
      if (odd) suspect = true;
    });
    return world_.sum(difference.load()) == 0 && !world_.any(suspect);
  }

  /// Collective. This rank's first entry for which test(row, col, value) holds. With `lower`, one above the
  /// diagonal counts as its mirror.
  template <class Test>
  std::optional<Position> find_own(const Test& test, bool lower) const {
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
  std::optional<Position> find(const Test& test) const {
    return first_position(*a_.context, find_own(test, false));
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
    T value = owner == world_.rank() ? own_.at(where.row, where.col) : T(0);
    const std::string bytes = world_.broadcast(std::string(reinterpret_cast<const char*>(&value), sizeof value), owner);
    bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  const SparseBlocks<T>& a_;
  const Csr<T>& own_;
  const Communicator& world_;
  Buffer<T>& diagonal_;
};

}  // namespace

template <Scalar T>
SparseVerdict examine(const SparseBlocks<T>& a, Buffer<T>& diagonal) {
  return Examination<T>(a, diagonal).run();
}

#define INSTANTIATE(T) template SparseVerdict examine(const SparseBlocks<T>&, Buffer<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
