#include "data/io/intercept.hpp"

#include "data/io/entry_stream.hpp"

namespace startile::detail {
namespace {

class InterceptReader final : public EntryReader {
 public:
  InterceptReader(const Communicator& ranks, std::shared_ptr<const EntryReader> matrix)
      : ranks_(ranks), matrix_(std::move(matrix)), info_(with_intercept(matrix_->info())) {}

  [[nodiscard]] const MatrixInfo& info() const override { return info_; }
  [[nodiscard]] double bytes_held() const override { return matrix_->bytes_held(); }

  Notes read(const EntrySink& sink, RoundedIntegers& rounded) const override {  // NOLINT(modernize-use-nodiscard)
    EntryStream::run(ranks_, sink, [&](EntryStream& stream) {
      for (Index row = 0; row < info_.rows; ++row) stream.add(row, 0, 1);
    });
    const auto shift = [&](std::span<Batch> batches) {
      for (Batch& batch : batches) {
        for (Entry& entry : batch) ++entry.col;
      }
      sink(batches);
    };
    return matrix_->read(shift, rounded);
  }

 private:
  const Communicator& ranks_;
  std::shared_ptr<const EntryReader> matrix_;
  MatrixInfo info_;
};

}  // namespace

MatrixInfo with_intercept(MatrixInfo info) {
  ++info.cols;
  info.flat = false;
  if (info.entries) *info.entries += info.rows;
  return info;
}

std::unique_ptr<EntryReader> with_intercept(const Communicator& ranks, std::shared_ptr<const EntryReader> matrix) {
  return std::make_unique<InterceptReader>(ranks, std::move(matrix));
}

}  // namespace startile::detail
