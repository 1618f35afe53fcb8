#pragma once

#include <algorithm>
#include <vector>

#include "learning/codelets/blocks.hpp"

namespace startile::learning {

/// How sequences lie in the columns of a tile, without padding: the first step of each, then the second step of those
/// that have one, and so on. The longest sequence comes first, so those that go on are the first columns of a step.
class Steps {
 public:
  Steps() = default;
  /// The lengths must not rise.
  explicit Steps(const std::vector<int>& lengths) {
    auto width = static_cast<int>(lengths.size());
    for (int step = 0; width > 0 && step < lengths[0]; ++step) {
      while (lengths[width - 1] <= step) --width;
      starts_.push_back(starts_.back() + width);
    }
  }

  [[nodiscard]] int count() const { return static_cast<int>(starts_.size()) - 1; }
  [[nodiscard]] int start(int step) const { return starts_[std::min(step, count())]; }
  /// How many sequences have that step.
  [[nodiscard]] int width(int step) const { return start(step + 1) - start(step); }
  [[nodiscard]] int columns() const { return starts_.back(); }

  /// The columns of one step, or the first `most` of them.
  template <class T>
  [[nodiscard]] Block<T> at(Block<T> block, int step, int most) const {
    return columns_of(block, start(step), most);
  }
  template <class T>
  [[nodiscard]] Block<T> at(Block<T> block, int step) const {
    return at(block, step, width(step));
  }
  /// The columns from that step on.
  template <class T>
  [[nodiscard]] Block<T> from(Block<T> block, int step) const {
    return columns_of(block, start(step), columns() - start(step));
  }

 private:
  std::vector<int> starts_{0};
};

/// Takes each sequence's last column.
struct GatherEnds {
  static constexpr const char* name = "gather_ends";

  template <class Backend, class T>
  static void run(const Steps& steps, In<T> all, Out<T> ends) {
    for (int t = 0; t < steps.count(); ++t) {
      const int first = steps.width(t + 1);
      const int count = steps.width(t) - first;
      Backend::each(all.rows, count,
                    CopyEntry<T>{columns_of(all, steps.start(t) + first, count), columns_of(ends, first, count)});
    }
  }
};

/// The reverse, with zeros in the other columns.
struct ScatterEnds {
  static constexpr const char* name = "scatter_ends";

  template <class Backend, class T>
  static void run(const Steps& steps, In<T> ends, Out<T> all) {
    fill<Backend>(steps.from(all, 0), 0);
    for (int t = 0; t < steps.count(); ++t) {
      const int first = steps.width(t + 1);
      const int count = steps.width(t) - first;
      Backend::each(all.rows, count,
                    CopyEntry<T>{columns_of(ends, first, count), columns_of(all, steps.start(t) + first, count)});
    }
  }
};

}  // namespace startile::learning
