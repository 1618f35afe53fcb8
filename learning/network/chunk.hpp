#pragma once

#include <span>

#include "learning/codelets/steps.hpp"
#include "learning/network/model.hpp"

namespace startile::learning {

/// The samples that go through a network together, as one chain of tasks.
struct Chunk {
  Chunk(const Samples& all, std::span<const Index> numbers, bool per_step)
      : samples(numbers.begin(), numbers.end()), is_per_step(per_step) {
    std::ranges::stable_sort(samples, std::greater(), [&](Index sample) { return all.length(sample); });
    std::vector<int> lengths(samples.size());
    std::ranges::transform(samples, lengths.begin(), [&](Index sample) { return all.length(sample); });
    steps = Steps(lengths);
  }

  /// How many columns of logits it gives.
  [[nodiscard]] int answers() const { return is_per_step ? steps.columns() : steps.width(0); }

  /// Calls visit(column, sample, step) for each of those. An answer for a whole sequence counts as that of step 0.
  template <class Visit>
  void for_each_answer(const Visit& visit) const {
    for (int t = 0; t < (is_per_step ? steps.count() : 1); ++t) {
      for (int k = 0; k < steps.width(t); ++k) visit(steps.start(t) + k, samples[k], t);
    }
  }

  /// The longest first.
  std::vector<Index> samples;
  bool is_per_step;
  Steps steps;
};

/// Part k of so many, which are as equal as can be.
inline std::span<const Index> part_of(std::span<const Index> all, Index k, Index parts) {
  const auto start = [&](Index part) {
    return part * (std::ssize(all) / parts) + std::min(part, std::ssize(all) % parts);
  };
  return all.subspan(start(k), start(k + 1) - start(k));
}

inline Index parts_needed(Index count, Index most) { return count == 0 ? 0 : (count - 1) / most + 1; }

/// How many samples a chunk has at most, unless the user says, of a batch of so many. On CPUs that depends on neither
/// ranks nor workers, since the bits depend on it.
Index default_tile(const Runtime& runtime, const Architecture& architecture, const Samples& samples, Index batch);

/// Throws InputError if a chunk of so many samples would need a tile too large.
void check_tile(const Architecture& architecture, const Samples& samples, Index tile);

}  // namespace startile::learning
