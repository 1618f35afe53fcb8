#pragma once

#include <functional>
#include <vector>

#include "data/io/entry_reader.hpp"

namespace startile::detail {

/// The entries of a file that rank 0 alone reads, on their way to a sink that all ranks call.
class EntryStream {
 public:
  /// Collective. Calls produce(stream) on rank 0. What that throws is thrown on all ranks.
  static void run(const Communicator& ranks, const EntrySink& sink, const std::function<void(EntryStream&)>& produce);

  void add(Index row, Index col, std::complex<double> value) {
    constexpr std::size_t batch_size = std::size_t{1} << 14U;
    batches_[filling_].push_back({row, col, value});
    if (batches_[filling_].size() == batch_size && ++filling_ == batches_.size()) hand_over();
  }

 private:
  EntryStream(const Communicator& ranks, const EntrySink& sink)
      : ranks_(ranks), sink_(sink), batches_(ranks.rank() == 0 ? 32 : 0) {}
  void hand_over();

  const Communicator& ranks_;
  const EntrySink& sink_;
  std::vector<Batch> batches_;
  std::size_t filling_ = 0;
  bool in_sink_ = false;
};

}  // namespace startile::detail
