// Objects follow one another, and all numbers are big-endian:
//   sparse matrix  id, rows, columns, count, each row's length, each entry's column, each entry's value
//   dense matrix   id, rows, columns, -1, the values row by row
//   vector         id, length, the values
//   index set      id, length, the indices
// The first id shows the size of an integer. Nothing says whether values are complex, but only one answer makes an
// object end where the next starts, or where the file ends. Some of PETSc's own files mix both kinds.
#include "data/io/petsc.hpp"

#include <algorithm>
#include <bit>

#include "config/message.hpp"
#include "data/io/entry_stream.hpp"
#include "data/io/input_file.hpp"
#include "data/io/npy_type.hpp"

namespace startile::detail {
namespace {

constexpr Index petsc_vector_id = 1211214;
constexpr Index petsc_matrix_id = 1211216;
constexpr Index petsc_index_set_id = 1211218;

NpyType big_endian(char kind, int size) { return {kind, size, std::endian::native == std::endian::little}; }

bool is_class_id(Index id) { return id == petsc_vector_id || id == petsc_matrix_id || id == petsc_index_set_id; }

/// Nothing unless the bytes start with a class id.
std::optional<NpyType> petsc_integer_type(std::string_view bytes) {
  for (const int size : {4, 8}) {
    Index id = 0;
    if (std::ssize(bytes) >= size) decode_npy(big_endian('i', size), bytes.data(), std::span(&id, 1), "");
    if (is_class_id(id)) return big_endian('i', size);
  }
  return std::nullopt;
}

/// `count` numbers of a file, one after another. T is Index or std::complex<double>.
template <class T>
class StoredNumbers {
 public:
  StoredNumbers(const InputFile& file, Index offset, Index count, NpyType type)
      : file_(file), offset_(offset), left_(count), type_(type) {}

  /// At most `count` times.
  T next() {
    if (taken_ == numbers_.size()) {
      numbers_.resize(std::min<Index>(left_, 1 << 13));
      std::string bytes(numbers_.size() * type_.size, '\0');
      file_.read(offset_, bytes);
      decode_npy(type_, bytes.data(), std::span(numbers_), file_.path());
      offset_ += std::ssize(bytes);
      left_ -= std::ssize(numbers_);
      taken_ = 0;
    }
    return numbers_[taken_++];
  }

 private:
  const InputFile& file_;
  Index offset_;
  Index left_;
  NpyType type_;
  std::vector<T> numbers_;
  std::size_t taken_ = 0;
};

struct PetscObject {
  Index id = 0;
  Index rows = 0;
  Index cols = 1;
  std::optional<Index> entries{};
  NpyType integer;
  NpyType value{};
  /// Where its header ends, and where the next object begins.
  Index body = 0;
  Index end = 0;
};

/// Throws InputError unless a whole object starts at `offset`.
PetscObject object_at(const InputFile& file, Index offset, NpyType integer, bool follows_complex) {
  const Index known = std::min<Index>(4, (file.size() - offset) / integer.size);
  StoredNumbers<Index> header(file, offset, known, integer);
  PetscObject object{.id = known > 0 ? header.next() : 0, .integer = integer};
  const bool is_matrix = object.id == petsc_matrix_id;
  if (!is_class_id(object.id) || known < (is_matrix ? 4 : 2))
    refuse("{}: truncated or damaged: no matrix or vector starts at byte {}", file.path(), offset);
  object.rows = header.next();
  if (is_matrix) object.cols = header.next();
  if (const Index count = is_matrix ? header.next() : -1; count != -1) object.entries = count;
  const std::string what = fmt::format("{}x{} with {}", object.rows, object.cols,
                                       object.entries ? counted(*object.entries, "entry") : "all entries");
  if (std::min({object.rows, object.cols, object.entries.value_or(0)}) < 0 ||
      std::max(object.rows, object.cols) > longest_side) {
    refuse("{}: damaged: a matrix cannot be {}", file.path(), what);
  }
  object.body = offset + (is_matrix ? 4 : 2) * integer.size;
  const auto rows = static_cast<double>(object.rows);
  const double values = object.entries ? static_cast<double>(*object.entries) : rows * static_cast<double>(object.cols);
  const auto bytes_with = [&](int value_size) {
    return (object.entries ? (rows + values) * integer.size : 0) + values * value_size;
  };
  const auto left = static_cast<double>(file.size() - object.body);
  const auto ends_well = [&](int value_size) {
    const double bytes = bytes_with(value_size);
    if (bytes >= left) return bytes == left;
    return starts_as_petsc(file.read_some(object.body + static_cast<Index>(bytes), 8));
  };
  // Complex values that were cut in half would pass for real ones, and doubles for floats.
  const bool must_be_complex = follows_complex && bytes_with(8) >= left;
  object.value = object.id == petsc_index_set_id                       ? integer
                 : must_be_complex || (!ends_well(8) && ends_well(16)) ? big_endian('c', 16)
                                                                       : big_endian('f', 8);
  if (!ends_well(object.value.size)) {
    const double bytes = bytes_with(object.value.size);
    refuse("{}: truncated or damaged: {} needs {:.0f} bytes, and {:.0f} are left{}{}", file.path(), what, bytes, left,
           bytes < left ? ", but no object follows it" : "",
           ends_well(4) ? "; or it is in single precision, which is not read" : "");
  }
  object.end = object.body + static_cast<Index>(bytes_with(object.value.size));
  return object;
}

std::vector<PetscObject> list_objects(const InputFile& file) {
  if (file.size() == 0) refuse("{}: the file is empty", file.path());
  const std::optional<NpyType> integer = petsc_integer_type(file.read_some(0, 8));
  if (!integer) {
    refuse("{}: not a matrix or vector in PETSc's binary format; any other format needs its extension, such as .mtx",
           file.path());
  }
  std::vector<PetscObject> objects;
  for (Index offset = 0; offset < file.size(); offset = objects.back().end)
    objects.push_back(object_at(file, offset, *integer, !objects.empty() && objects.back().value.kind == 'c'));
  return objects;
}

class PetscReader final : public EntryReader {
 public:
  PetscReader(const Communicator& ranks, std::shared_ptr<const InputFile> file, const PetscObject& object)
      : ranks_(ranks),
        file_(std::move(file)),
        object_(object),
        info_{object.rows, object.cols, scalar_type_for(object.value, ""), object.id != petsc_matrix_id,
              object.entries} {}

  [[nodiscard]] const MatrixInfo& info() const override { return info_; }

  Notes read(const EntrySink& sink, RoundedIntegers& /*rounded*/) const override {  // NOLINT(modernize-use-nodiscard)
    EntryStream::run(ranks_, sink, [&](EntryStream& stream) { object_.entries ? sparse(stream) : dense(stream); });
    return {};
  }

 private:
  void dense(EntryStream& stream) const {
    StoredNumbers<std::complex<double>> values(*file_, object_.body, info_.rows * info_.cols, object_.value);
    for (Index row = 0; info_.cols > 0 && row < info_.rows; ++row) {
      for (Index col = 0; col < info_.cols; ++col) stream.add(row, col, values.next());
    }
  }

  void sparse(EntryStream& stream) const {
    const Index count = *object_.entries;
    const Index first_column = object_.body + info_.rows * object_.integer.size;
    StoredNumbers<Index> lengths(*file_, object_.body, info_.rows, object_.integer);
    StoredNumbers<Index> columns(*file_, first_column, count, object_.integer);
    StoredNumbers<std::complex<double>> values(*file_, first_column + count * object_.integer.size, count,
                                               object_.value);
    Index left = count;
    for (Index row = 0; row < info_.rows; ++row) {
      const Index length = lengths.next();
      if (length < 0 || length > left) {
        refuse("{}: damaged: row {} declares {}, and {} are left", file_->path(), row + 1, counted(length, "entry"),
               left);
      }
      left -= length;
      for (Index k = 0; k < length; ++k) {
        const Index col = columns.next();
        if (col < 0 || col >= info_.cols)
          refuse("{}: damaged: the index {} in row {} is not in [0, {})", file_->path(), col, row + 1, info_.cols);
        stream.add(row, col, values.next());
      }
    }
    if (left > 0)
      refuse("{}: damaged: the rows have {} of the declared {}", file_->path(), count - left, counted(count, "entry"));
  }

  const Communicator& ranks_;
  std::shared_ptr<const InputFile> file_;
  PetscObject object_;
  MatrixInfo info_;
};

class PetscFile final : public ArrayFile {
 public:
  PetscFile(const Communicator& ranks, const std::string& path) : ranks_(ranks) {
    ranks.together([&] {
      file_ = std::make_shared<InputFile>(path);
      objects_ = list_objects(*file_);
    });
    for (const PetscObject& object : objects_) {
      arrays_.push_back({std::to_string(arrays_.size()), object.rows, object.cols, object.entries.has_value(), "",
                         object.id == petsc_index_set_id});
    }
    // PETSc's own examples store a system as A, then b, then perhaps a first guess or the solution.
    if (objects_.size() < 2 || objects_[0].id != petsc_matrix_id || objects_[1].id != petsc_vector_id) return;
    if (std::count_if(objects_.begin(), objects_.end(), [](const PetscObject& o) { return o.id == petsc_matrix_id; }) >
        1)
      return;
    arrays_[0].role = "A";
    arrays_[1].role = "b";
  }

  [[nodiscard]] const std::vector<NamedArray>& arrays() const override { return arrays_; }

  [[nodiscard]] std::unique_ptr<EntryReader> open(std::size_t array) const override {
    if (objects_[array].id == petsc_index_set_id)
      refuse("{}: object {} is an index set, not a matrix or vector", file_->path(), array);
    return std::make_unique<PetscReader>(ranks_, file_, objects_[array]);
  }

 private:
  const Communicator& ranks_;
  std::shared_ptr<const InputFile> file_;
  std::vector<PetscObject> objects_;
  std::vector<NamedArray> arrays_;
};

}  // namespace

bool starts_as_petsc(std::string_view bytes) { return petsc_integer_type(bytes).has_value(); }

std::unique_ptr<ArrayFile> open_petsc(const WorkerPool& pool, const std::string& path) {
  return std::make_unique<PetscFile>(pool.ranks(), path);
}

}  // namespace startile::detail
