#include "data/io/triplets.hpp"

#include <algorithm>
#include <array>
#include <atomic>

namespace startile::detail {
namespace {

/// What the indices of a whole file show, on any number of threads.
struct IndexRange {
  /// Of the rows, and of the columns.
  std::array<std::atomic<Index>, 2> largest{};
  std::atomic<bool> has_zero = false;

  void add(Index side, std::string_view text, std::complex<double> value, int least) {
    const char* what = side == 0 ? "row" : "column";
    if (value != std::floor(value.real()) || value.real() < 0) refuse_line("{} is not a {} index", quote(text), what);
    if (value.real() >= longest_side) refuse_line("{} index {} is beyond the size of any matrix", what, quote(text));
    const auto index = static_cast<Index>(value.real());
    if (index < least) refuse_line("the {} index is 0, and --index-base is 1", what);
    if (index == 0 && !has_zero) has_zero = true;
    for (Index known = largest[side]; index > known && !largest[side].compare_exchange_weak(known, index);) {
    }
  }
};

class TripletReader final : public EntryReader {
 public:
  TripletReader(const WorkerPool& pool, TextFile file, const TableHints& hints, double memory)
      : pool_(pool), path_(file.path), knows_header_(hints.header.has_value()) {
    const Communicator& ranks = pool.ranks();
    IndexRange range;
    table_ = open_table(pool, std::move(file), hints, memory,
                        [&](Index col, std::string_view text, std::complex<double> value) {
                          if (col < 2) range.add(col, text, value, hints.index_base.value_or(0));
                          if (col > 2 && value.imag() != 0) refuse_line("{} is not an imaginary part", quote(text));
                        });
    const MatrixInfo& table = table_->info();
    base_ = hints.index_base.value_or(ranks.any(range.has_zero) ? 0 : 1);
    info_ = {ranks.max(range.largest[0].load()) + 1 - base_,
             ranks.max(range.largest[1].load()) + 1 - base_,
             table.cols == 4 ? ScalarType::c128 : table.type,
             false,
             table.rows,
             table.notes};
    if (base_ == 1 && !hints.index_base)
      info_.notes.push_back(path_ + ": counted indices from 1, since none is 0; --index-base says otherwise");
  }

  [[nodiscard]] const MatrixInfo& info() const override { return info_; }

  Notes read(const EntrySink& sink, RoundedIntegers& rounded) const override {  // NOLINT(modernize-use-nodiscard)
    const auto pass_on = [&](std::span<Batch> batches) {
      pool_.together("place", std::ssize(batches), [&](Index k) { join_cells(batches[k]); });
      sink(batches);
    };
    return table_->read(pass_on, rounded);
  }

 private:
  /// Turns the cells of whole rows of the table into entries.
  void join_cells(Batch& batch) const {
    const auto width = static_cast<std::size_t>(table_->info().cols);
    for (std::size_t k = 0; k < batch.size() / width; ++k) {
      const Entry* cells = &batch[k * width];
      Entry entry{index_in(cells[0], info_.rows), index_in(cells[1], info_.cols), cells[2].value};
      if (width == 4 && entry.value.imag() != 0)
        refuse("{}: entry {} has two imaginary parts", path_, cells[0].row + 1);
      if (width == 4) entry.value.imag(cells[3].value.real());
      if (cells[0].row == 0 && !knows_header_) check_first(entry);
      batch[k] = entry;
    }
    batch.resize(batch.size() / width);
  }

  [[nodiscard]] Index index_in(const Entry& cell, Index size) const {
    const double index = cell.value.real() - base_;
    if (!(index >= 0 && index < static_cast<double>(size)))
      refuse("{}: the file changed while it was being read", path_);
    return static_cast<Index>(index);
  }

  /// Many programs write the rows, the columns and the count of entries on a first line.
  void check_first(const Entry& entry) const {
    const Index others = *info_.entries - 1;
    if (entry.row + 1 != info_.rows || entry.col + 1 != info_.cols || entry.value != static_cast<double>(others) ||
        others == 0)
      return;
    refuse(
        "{}: ambiguous: the first row may give the shape and the count of entries; skip it with --header yes, or read "
        "it with --header no",
        path_);
  }

  const WorkerPool& pool_;
  std::string path_;
  bool knows_header_;
  std::unique_ptr<EntryReader> table_;
  int base_ = 1;
  MatrixInfo info_;
};

}  // namespace

std::unique_ptr<EntryReader> open_triplets(const WorkerPool& pool, TextFile file, const TableHints& hints,
                                           double memory) {
  return std::make_unique<TripletReader>(pool, std::move(file), hints, memory);
}

}  // namespace startile::detail
