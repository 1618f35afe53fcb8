#include "data/io/entry_stream.hpp"

namespace startile::detail {

// Before each round the ranks agree on whether there is one, and after the last on how the reading went.
void EntryStream::run(const Communicator& ranks, const EntrySink& sink,
                      const std::function<void(EntryStream&)>& produce) {
  EntryStream stream(ranks, sink);
  std::exception_ptr error;
  if (ranks.rank() == 0) {
    try {
      produce(stream);
      stream.hand_over();
    } catch (...) {
      if (stream.in_sink_) throw;  // as the other ranks do
      error = std::current_exception();
    }
  }
  while (ranks.any(false)) sink(stream.batches_);
  ranks.agree(error);
}

void EntryStream::hand_over() {
  in_sink_ = ranks_.any(true);
  sink_(batches_);
  in_sink_ = false;
  for (Batch& batch : batches_) batch.clear();
  filling_ = 0;
}

}  // namespace startile::detail
