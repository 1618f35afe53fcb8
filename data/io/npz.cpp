#include "data/io/npz.hpp"

#include <algorithm>
#include <list>

#include "config/message.hpp"
#include "data/io/entry_stream.hpp"
#include "data/io/npy.hpp"
#include "data/io/npz_archive.hpp"

namespace startile::detail {
namespace {

using Value = std::complex<double>;

/// One matrix of an archive, and how to go through its entries.
class Contents {
 public:
  /// The dense array of that name, or without one SciPy's sparse matrix.
  Contents(const std::string& path, const std::optional<std::string>& name, double most_bytes)
      : path_(path), archive_(path), room_(most_bytes) {
    if (!name) {
      describe_sparse();
      return;
    }
    data_ = &open(*name);
    info_ = describe_npy(data_->header(), data_->bytes(), data_->name());
  }

  [[nodiscard]] const MatrixInfo& info() const { return info_; }

  /// Calls take(row, col, value) for each entry. It can be called once.
  template <class Take>
  void for_each(RoundedIntegers& rounded, const Take& take) {
    data_->watch(rounded);
    if (format_.empty()) dense(take);
    if (format_ == "coo") coordinates(take);
    if (format_ == "dia") diagonals(take);
    if (format_ == "csr" || format_ == "csc" || format_ == "bsr") compressed(take);
    for (NpzArray& array : arrays_) array.finish();
  }

 private:
  NpzArray& open(const std::string& name) {
    NpzArray& array = arrays_.emplace_back(archive_.open(name));
    const auto bytes = static_cast<double>(array.bytes());
    if (bytes > room_) refuse("{}: expands to {}, beyond the free memory", array.name(), format_bytes(bytes));
    return array;
  }

  NpzArray& open(const std::string& name, const std::vector<Index>& shape) {
    NpzArray& array = open(name);
    if (array.header().shape != shape) {
      refuse("{}: has {}, where the matrix calls for {}", array.name(), counted(array.header().count(), "value"),
             shape.back());
    }
    return array;
  }

  void describe_sparse() {
    format_ = open("format").text();
    NpzArray& shape = open("shape");
    const Index dimensions = shape.header().count();
    if (dimensions < 1 || dimensions > 2)
      refuse("{}: has {} dimensions, and a matrix has one or two", path_, dimensions);
    info_.flat = dimensions == 1;
    info_.rows = shape.next<Index>();
    info_.cols = info_.flat ? 1 : shape.next<Index>();
    if (std::min(info_.rows, info_.cols) < 0 || std::max(info_.rows, info_.cols) > longest_side) {
      refuse("{}: a matrix cannot be {}x{}", path_, info_.rows, info_.cols);
    }
    const auto formats = {"csr", "csc", "coo", "dia", "bsr"};
    if (std::find(formats.begin(), formats.end(), format_) == formats.end()) {
      refuse("{}: the sparse format {} is unknown; there are csr, csc, coo, dia and bsr", path_, quote(format_));
    }
    data_ = &open("data");
    const std::size_t wanted = format_ == "bsr" ? 3 : format_ == "dia" ? 2 : 1;
    if (data_->header().shape.size() != wanted) refuse("{}: must have {}", data_->name(), counted(wanted, "dimension"));
    info_.type = scalar_type_for(data_->header().type, data_->name());
    info_.entries = data_->header().count();
    const auto own = {"format", "shape", "data", "indices", "indptr", "row", "col", "coords", "offsets", "_is_array"};
    for (const std::string& name : archive_.names()) {
      if (!info_.notes.empty() || std::find(own.begin(), own.end(), name) != own.end()) continue;
      info_.notes.push_back(fmt::format(
          "{0}: skipped the array {1} beside the sparse matrix; {0}:NAME picks such a one", path_, quote(name)));
    }
  }

  static Index next_index(NpzArray& array, Index size) {
    const auto index = array.next<Index>();
    if (index < 0 || index >= size) refuse("{}: the index {} is not in [0, {})", array.name(), index, size);
    return index;
  }

  /// Calls visit(i, j) in the order in which an array of these sizes is stored.
  template <class Visit>
  void in_stored_order(Index rows, Index cols, const Visit& visit) const {
    const bool fortran = data_->header().fortran_order;
    for (Index slow = 0; rows > 0 && cols > 0 && slow < (fortran ? cols : rows); ++slow) {
      for (Index fast = 0; fast < (fortran ? rows : cols); ++fast) visit(fortran ? fast : slow, fortran ? slow : fast);
    }
  }

  template <class Take>
  void dense(const Take& take) {
    in_stored_order(info_.rows, info_.cols, [&](Index row, Index col) { take(row, col, data_->next<Value>()); });
  }

  template <class Take>
  void coordinates(const Take& take) {
    const Index count = *info_.entries;
    const bool stacked = archive_.has("coords");
    const std::vector<Index> shape = stacked ? std::vector<Index>{info_.flat ? 1 : 2, count} : std::vector{count};
    NpzArray& last = open(stacked ? "coords" : "col", shape);
    const bool interleaved = stacked && last.header().fortran_order;
    NpzArray& first = interleaved ? last : open(stacked ? "coords" : "row", shape);
    for (Index k = 0; stacked && !interleaved && !info_.flat && k < count; ++k) last.next<Index>();
    for (Index k = 0; k < count; ++k) {
      const Index row = info_.flat ? next_index(last, info_.rows) : next_index(first, info_.rows);
      const Index col = info_.flat ? 0 : next_index(last, info_.cols);
      take(row, col, data_->next<Value>());
    }
  }

  /// data(k, j) is the entry in column j of the diagonal offsets(k). Zeros there are padding.
  template <class Take>
  void diagonals(const Take& take) {
    const std::vector<Index>& shape = data_->header().shape;
    NpzArray& stored = open("offsets", {shape[0]});
    std::vector<Index> offsets;
    in_stored_order(shape[0], shape[1], [&](Index k, Index col) {
      if (k == std::ssize(offsets))
        offsets.push_back(std::clamp(stored.next<Index>(), -2 * longest_side, 2 * longest_side));
      const Index row = col - offsets[k];
      const auto value = data_->next<Value>();
      if (row >= 0 && row < info_.rows && col < info_.cols && value != 0.0) take(row, col, value);
    });
  }

  /// CSR is BSR with blocks of one entry, and CSC is its transpose.
  template <class Take>
  void compressed(const Take& take) {
    const std::vector<Index>& shape = data_->header().shape;
    const Index height = format_ == "bsr" ? shape[1] : 1;
    const Index width = format_ == "bsr" ? shape[2] : 1;
    const bool turned = format_ == "csc" || info_.flat;
    const Index rows = turned ? info_.cols : info_.rows;
    const Index cols = turned ? info_.rows : info_.cols;
    if (height < 1 || width < 1 || rows % height != 0 || cols % width != 0) {
      refuse("{}: blocks of {}x{} do not divide {}x{}", path_, height, width, rows, cols);
    }
    const auto emit = [&](Index i, Index j) { take(turned ? j : i, turned ? i : j, data_->next<Value>()); };
    // In Fortran order the block's number varies fastest, so each place in a block needs a pass of its own.
    const bool by_place = data_->header().fortran_order && shape[0] > 0;
    for (Index place = 0; place < (by_place ? height * width : 1); ++place) {
      for_each_block(rows / height, cols / width, [&](Index i, Index j) {
        if (by_place) return emit(i * height + place % height, j * width + place / height);
        in_stored_order(height, width, [&](Index r, Index c) { emit(i * height + r, j * width + c); });
      });
    }
  }

  template <class Visit>
  void for_each_block(Index rows, Index cols, const Visit& visit) {
    const Index count = data_->header().shape[0];
    NpzArray& starts = open("indptr", {rows + 1});
    NpzArray& indices = open("indices", {count});
    Index done = next_index(starts, 1);
    for (Index row = 0; row < rows; ++row) {
      const Index end = next_index(starts, count + 1);
      if (end < done) refuse("{}: falls from {} to {}", starts.name(), done, end);
      for (; done < end; ++done) visit(row, next_index(indices, cols));
    }
    if (done != count) refuse("{}: ends at {}, but there are {}", starts.name(), done, counted(count, "value"));
    for (int k = 0; k < 2; ++k) {
      arrays_.back().finish();
      arrays_.pop_back();
    }
  }

  const std::string& path_;
  NpzArchive archive_;
  double room_;
  std::list<NpzArray> arrays_;
  NpzArray* data_ = nullptr;
  std::string format_;  // empty for a dense array
  MatrixInfo info_;
};

class NpzReader final : public EntryReader {
 public:
  NpzReader(const Communicator& ranks, std::string path, std::optional<std::string> name, double most_bytes)
      : ranks_(ranks), path_(std::move(path)), name_(std::move(name)), most_bytes_(most_bytes) {
    ranks_.together([&] { info_ = Contents(path_, name_, most_bytes_).info(); });
  }

  [[nodiscard]] const MatrixInfo& info() const override { return info_; }

  Notes read(const EntrySink& sink, RoundedIntegers& rounded) const override {  // NOLINT(modernize-use-nodiscard)
    EntryStream::run(ranks_, sink, [&](EntryStream& stream) {
      Contents contents(path_, name_, most_bytes_);
      if (contents.info().rows != info_.rows || contents.info().cols != info_.cols) {
        refuse("{}: the file changed while it was being read", path_);
      }
      contents.for_each(rounded, [&](Index row, Index col, Value value) { stream.add(row, col, value); });
    });
    return {};
  }

 private:
  const Communicator& ranks_;
  std::string path_;
  std::optional<std::string> name_;
  double most_bytes_;
  MatrixInfo info_;
};

NamedArray describe_member(const NpzArchive& archive, const std::string& name) {
  NamedArray array{.name = name, .role = name};
  try {
    const NpyHeader header = archive.open(name).header();
    array.incidental = header.shape.size() > 2 || header.type.kind == 'S' || header.type.kind == 'U';
    if (array.incidental) return array;
    array.rows = header.shape.empty() ? 1 : header.shape[0];
    array.cols = header.shape.size() < 2 ? 1 : header.shape[1];
  } catch (const InputError&) {
    return array;  // the error comes again if this array is picked
  }
  return array;
}

class NpzFile final : public ArrayFile {
 public:
  NpzFile(const Communicator& ranks, std::string path, double most_bytes)
      : ranks_(ranks), path_(std::move(path)), most_bytes_(most_bytes) {
    ranks_.together([&] {
      const NpzArchive archive(path_);
      is_sparse_ = archive.has("format") && archive.has("shape") && archive.has("data");
      if (is_sparse_) arrays_.push_back({.name = "", .sparse = true});
      for (const std::string& name : archive.names()) {
        NamedArray& array = arrays_.emplace_back(describe_member(archive, name));
        if (is_sparse_) array = {.name = name, .rows = array.rows, .cols = array.cols, .incidental = true};
      }
    });
  }

  [[nodiscard]] const std::vector<NamedArray>& arrays() const override { return arrays_; }

  [[nodiscard]] std::unique_ptr<EntryReader> open(std::size_t array) const override {
    const auto name = is_sparse_ && array == 0 ? std::nullopt : std::optional(arrays_[array].name);
    return std::make_unique<NpzReader>(ranks_, path_, name, most_bytes_);
  }

 private:
  const Communicator& ranks_;
  std::string path_;
  double most_bytes_;
  bool is_sparse_ = false;
  std::vector<NamedArray> arrays_;
};

}  // namespace

std::unique_ptr<ArrayFile> open_npz(const WorkerPool& pool, const std::string& path, double most_bytes) {
  return std::make_unique<NpzFile>(pool.ranks(), path, most_bytes);
}

}  // namespace startile::detail
