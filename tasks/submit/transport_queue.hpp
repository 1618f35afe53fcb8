#pragma once

#include "config/mpi/transport.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {

/// Has the workers call a Transport. Its tasks run one after another in the order of submission, and are never
/// skipped, so all ranks make the same calls and a task that waits for a neighbour is sure to be answered.
class TransportQueue {
 public:
  TransportQueue(const std::shared_ptr<Context>& context, std::unique_ptr<Transport> transport)
      : transport_(std::move(transport)), turn_(context, one_per_rank()) {}
  TransportQueue(const TransportQueue&) = delete;
  TransportQueue& operator=(const TransportQueue&) = delete;
  ~TransportQueue() { drain(); }

  /// Collective. Null where StarPU-MPI is to carry everything.
  static std::shared_ptr<TransportQueue> make(const std::shared_ptr<Context>& context, TransportKind kind) {
    std::unique_ptr<Transport> transport = make_transport(context->world(), kind);
    return transport ? std::make_shared<TransportQueue>(context, std::move(transport)) : nullptr;
  }

  [[nodiscard]] Transport& transport() const { return *transport_; }

  /// Like submit_on_host, for one of this rank's tiles.
  template <class Parameter, class Work>
  void submit(const char* name, Work work, const Given<Parameter>& tile) {
    Submission& submission = turn_.context().submission();
    const ScopedValue never_skipped(submission.needless, nullptr);
    const ScopedValue neighbours_wait(submission.priority, 1);
    submit_on_host<Parameter, InOut<char>>(
        name, [work = std::move(work)](Parameter operand, InOut<char> /*turn*/) { work(operand); }, tile, turn_(0));
  }

  /// Waits for its tasks.
  void drain() {
    if (!turn_.is_blank(0, 0)) static_cast<void>(turn_(0).value());
  }

 private:
  std::unique_ptr<Transport> transport_;
  Tiles<char> turn_;
};

}  // namespace startile::detail
