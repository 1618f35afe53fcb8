#include "learning/network/chunk.hpp"

#include "learning/data/refuse.hpp"

namespace startile::learning {
namespace {

/// A tile is under 2 GiB, also in double precision.
Index largest_tile(const Architecture& architecture, const Samples& samples) {
  constexpr Index most_entries = (Index{1} << 28U) - 1;
  Index rows = 0;
  for (const Layer& layer : architecture.layers)
    rows = std::max({rows, Index{layer.inputs} + 1, Index{layer.outputs} * (layer.is_lstm ? lstm_state_parts : 1)});
  return most_entries / rows / samples.longest();
}

}  // namespace

Index default_tile(const Runtime& runtime, const Architecture& architecture, const Samples& samples, Index batch) {
  // Each chunk has a gradient of its own, so a large batch gets larger chunks rather than more.
  constexpr Index most_chunks = 64;
  const Index for_cpus = std::max<Index>(architecture.is_lstm() ? 16 : 256, parts_needed(batch, most_chunks));
  return std::max<Index>(
      1, std::min(runtime.cuda_workers() > 0 ? batch : for_cpus, largest_tile(architecture, samples) / 2));
}

void check_tile(const Architecture& architecture, const Samples& samples, Index tile) {
  const Index most = largest_tile(architecture, samples);
  if (most == 0) {
    refuse("{}: a sequence of {} steps is too long for layers of this size; cut it into shorter ones", samples.name(),
           samples.longest());
  }
  if (tile > most)
    refuse("{} samples of {} are too many for one task; use --tile {} or less", tile, samples.name(), most);
}

}  // namespace startile::learning
