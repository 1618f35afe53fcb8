#include "data/io/matlab.hpp"

#include "config/message.hpp"

#ifdef STARTILE_WITH_MATIO

#include <algorithm>

#include "data/io/entry_stream.hpp"
#include "data/io/matio_file.hpp"
#include "data/io/matlab_check.hpp"
#include "data/io/npy_type.hpp"
#include "data/io/trial_run.hpp"

namespace startile::detail {
namespace {

constexpr double most_inflation = 1032;  // by deflate

/// What the other ranks are told of a variable or a field.
struct MatlabShape {
  /// The file's variable that it is, or is a field of.
  Index variable = 0;
  Index rows = 0;
  Index cols = 0;
  int dimensions = 0;
  matio_classes kind = MAT_C_EMPTY;
  bool complex = false;

  [[nodiscard]] bool has_numbers() const { return kind >= MAT_C_SPARSE && kind <= MAT_C_UINT64; }
  [[nodiscard]] bool is_matrix() const { return has_numbers() && dimensions == 2; }
  [[nodiscard]] double dense_reals() const {
    return kind == MAT_C_SPARSE ? 0 : static_cast<double>(rows) * static_cast<double>(cols) * (complex ? 2 : 1);
  }
  bool operator==(const MatlabShape&) const = default;
};

MatlabShape shape_of(const matvar_t& array, Index variable) {
  const auto size = [&](int k) {
    return k < array.rank && array.dims != nullptr ? static_cast<Index>(std::min<std::size_t>(array.dims[k], INT64_MAX))
                                                   : 1;
  };
  int dimensions = std::max(2, array.rank);
  while (dimensions > 2 && size(dimensions - 1) == 1) --dimensions;
  return {variable, size(0), size(1), dimensions, array.class_type, array.isComplex != 0};
}

/// Calls visit(name, array) for a variable, or for each field of a single structure.
template <class Visit>
void for_each_field(matvar_t& array, const std::string& name, const Visit& visit) {
  const MatlabShape shape = shape_of(array, 0);
  char* const* fields = array.class_type == MAT_C_STRUCT ? Mat_VarGetStructFieldnames(&array) : nullptr;
  if (fields == nullptr || array.data == nullptr || shape.rows != 1 || shape.cols != 1 || shape.dimensions != 2)
    return visit(name, array);
  for (unsigned k = 0; k < Mat_VarGetNumberOfFields(&array); ++k) {
    matvar_t* field = Mat_VarGetStructFieldByIndex(&array, k, 0);
    if (field != nullptr && fields[k] != nullptr) for_each_field(*field, name + "." + fields[k], visit);
  }
}

[[noreturn]] void refuse_for_matio(const std::string& name, const std::string& cause) {
  refuse("{}: truncated or damaged: matio cannot read it{}", name, cause.empty() ? "" : " (" + cause + ")");
}

MatioFile open_with_matio(const std::string& path, MatioErrors& errors) {
  MatioFile file(Mat_Open(path.c_str(), MAT_ACC_RDONLY));
  if (const std::string cause = errors.take(); !file || !cause.empty()) refuse_for_matio(path, cause);
  return file;
}

/// Calls step(). HDF5 crashes or spins on some damaged files, so for version 7.3 another process takes the step first.
void read_guarded(const std::string& path, bool is_hdf5, const std::function<void()>& step) {
  if (is_hdf5) {
    const double bytes = most_inflation * static_cast<double>(InputFile(path).size());
    const std::optional<std::string> error = trial_run(3 + bytes / 5e7, 0x1p28 + 2 * bytes, step);
    if (error && error->starts_with(path)) throw InputError(*error);
    if (error) refuse_for_matio(path, error->empty() ? "HDF5 crashes or hangs on it" : *error);
  }
  step();
}

/// Values as matio holds them, one after another: any type, with the imaginary parts apart.
class MatioValues {
 public:
  MatioValues(const matvar_t& array, const void* data, Index count, const std::string& name, RoundedIntegers& rounded)
      : type_{kind_of(array.data_type), static_cast<int>(Mat_SizeOf(array.data_type))},
        count_(count),
        name_(name),
        rounded_(rounded) {
    const auto* split = static_cast<const mat_complex_split_t*>(array.isComplex != 0 ? data : nullptr);
    stored_ = split != nullptr ? std::vector<const void*>{split->Re, split->Im} : std::vector{data};
    if (count > 0 && (type_.kind == '?' || std::count(stored_.begin(), stored_.end(), nullptr) > 0))
      refuse("{}: damaged: it has no values", name);
  }

  /// At most `count` times.
  std::complex<double> next() {
    const Index place = taken_ % step;
    for (std::size_t part = 0; place == 0 && part < stored_.size(); ++part) {
      const Index count = std::min(step, count_ - taken_);
      const char* bytes = static_cast<const char*>(stored_[part]) + taken_ * type_.size;
      decode_npy(type_, bytes, std::span(decoded_).subspan(part * step, count), name_);
      find_rounded(type_, std::string_view(bytes, count * type_.size), rounded_);
    }
    ++taken_;
    return {decoded_[place], decoded_[step + place]};
  }

 private:
  static constexpr Index step = Index{1} << 12U;

  static char kind_of(matio_types type) {
    const auto among = [=](auto... types) { return ((type == types) || ...); };
    return among(MAT_T_SINGLE, MAT_T_DOUBLE)                              ? 'f'
           : among(MAT_T_INT8, MAT_T_INT16, MAT_T_INT32, MAT_T_INT64)     ? 'i'
           : among(MAT_T_UINT8, MAT_T_UINT16, MAT_T_UINT32, MAT_T_UINT64) ? 'u'
                                                                          : '?';
  }

  NpyType type_;
  Index count_;
  const std::string& name_;
  RoundedIntegers& rounded_;
  std::vector<const void*> stored_;
  std::vector<double> decoded_ = std::vector<double>(2 * step);
  Index taken_ = 0;
};

/// One matrix of a file, in memory.
class MatioMatrix {
 public:
  MatioMatrix(const std::string& path, const std::string& field, const MatlabShape& shape)
      : name_(fmt::format("{}: {}", path, quote(field))), shape_(shape) {
    MatioErrors errors;
    const MatioFile file = open_with_matio(path, errors);
    MatioVariable variable;
    for (Index k = 0; k <= shape.variable; ++k) variable.reset(Mat_VarReadNextInfo(file.get()));
    matvar_t* found = nullptr;
    const auto find = [&](const std::string& name, matvar_t& array) { found = name == field ? &array : found; };
    if (variable && variable->name != nullptr) for_each_field(*variable, variable->name, find);
    if (found == nullptr || shape_of(*found, shape.variable) != shape)
      refuse("{}: the file changed while it was being read", path);
    errors.take();  // of other variables
    const int status = shape.rows > 0 && shape.cols > 0 ? Mat_VarReadDataAll(file.get(), found) : 0;
    if (status == MATIO_E_OUT_OF_MEMORY) fail("not enough memory to read {}", name_);
    if (const std::string cause = errors.take(); status != 0 || !cause.empty()) refuse_for_matio(name_, cause);
    // The values move to a variable that has no ties to the file.
    array_.reset(Mat_VarCalloc());
    if (!array_) throw std::bad_alloc();
    array_->class_type = found->class_type;
    array_->data_type = found->data_type;
    array_->isComplex = found->isComplex;
    array_->nbytes = found->nbytes;
    array_->data = std::exchange(found->data, nullptr);
  }

  /// Of a sparse matrix.
  [[nodiscard]] Index entries() const {
    if (shape_.rows == 0 || shape_.cols == 0) return 0;
    const auto* csc = static_cast<const mat_sparse_t*>(array_->data);
    if (csc == nullptr || csc->jc == nullptr || csc->njc != shape_.cols + 1 || csc->jc[0] != 0 ||
        !std::is_sorted(csc->jc, csc->jc + csc->njc)) {
      refuse("{}: damaged: the starts of its columns do not fit its shape", name_);
    }
    const Index count = csc->jc[shape_.cols];
    if (count > std::min(csc->nir, csc->ndata))
      refuse("{}: damaged: it declares {}, and has {}", name_, counted(count, "entry"), std::min(csc->nir, csc->ndata));
    return count;
  }

  void stream_to(EntryStream& stream, RoundedIntegers& rounded) const {
    if (shape_.rows == 0 || shape_.cols == 0) return;
    if (shape_.kind != MAT_C_SPARSE) {
      MatioValues values(*array_, array_->data, shape_.rows * shape_.cols, name_, rounded);
      for (Index col = 0; col < shape_.cols; ++col) {
        for (Index row = 0; row < shape_.rows; ++row) stream.add(row, col, values.next());
      }
      return;
    }
    const Index count = entries();
    const auto& csc = *static_cast<const mat_sparse_t*>(array_->data);
    MatioValues values(*array_, csc.data, count, name_, rounded);
    for (Index col = 0; col < shape_.cols; ++col) {
      for (Index k = csc.jc[col]; k < csc.jc[col + 1]; ++k) {
        if (csc.ir[k] >= shape_.rows)
          refuse("{}: damaged: the index {} is not in [0, {})", name_, csc.ir[k], shape_.rows);
        stream.add(csc.ir[k], col, values.next());
      }
    }
  }

 private:
  std::string name_;
  MatlabShape shape_;
  MatioVariable array_;
};

class MatlabReader final : public EntryReader {
 public:
  MatlabReader(const Communicator& ranks, std::string path, bool is_hdf5, std::string field, const MatlabShape& shape)
      : ranks_(ranks), path_(std::move(path)), is_hdf5_(is_hdf5), field_(std::move(field)), shape_(shape) {
    const ScalarType real = shape.kind == MAT_C_SINGLE ? ScalarType::f32 : ScalarType::f64;
    info_ = {shape.rows, shape.cols, shape.complex ? widest(real, ScalarType::c64) : real};
    if (shape.kind != MAT_C_SPARSE) return;
    Index entries = 0;  // which matio tells only along with the values
    ranks.together([&] { entries = ranks.rank() == 0 ? load().entries() : 0; });
    info_.entries = ranks.max(entries);
  }

  [[nodiscard]] const MatrixInfo& info() const override { return info_; }
  [[nodiscard]] double bytes_held() const override {
    return ranks_.rank() == 0 ? shape_.dense_reals() * static_cast<double>(Mat_SizeOfClass(shape_.kind)) : 0;
  }

  Notes read(const EntrySink& sink, RoundedIntegers& rounded) const override {  // NOLINT(modernize-use-nodiscard)
    EntryStream::run(ranks_, sink, [&](EntryStream& stream) {
      load().stream_to(stream, rounded);
      loaded_.reset();
    });
    return {};
  }

 private:
  const MatioMatrix& load() const {  // NOLINT(modernize-use-nodiscard)
    if (!loaded_) read_guarded(path_, is_hdf5_, [&] { loaded_.emplace(path_, field_, shape_); });
    return *loaded_;
  }

  const Communicator& ranks_;
  std::string path_;
  bool is_hdf5_;
  std::string field_;
  MatlabShape shape_;
  MatrixInfo info_;
  mutable std::optional<MatioMatrix> loaded_;
};

class MatlabFile final : public ArrayFile {
 public:
  MatlabFile(const Communicator& ranks, std::string path) : ranks_(ranks), path_(std::move(path)) {
    std::string names;  // each ends in a NUL
    ranks.together([&] {
      const InputFile file(path_);
      size_ = file.size();
      if (ranks.rank() != 0) return;
      is_hdf5_ = check_matlab_file(file);
      read_guarded(path_, is_hdf5_, [&] { names = list_variables(); });
    });
    names = ranks.broadcast(names);
    shapes_ = ranks.broadcast(shapes_);
    // In the SuiteSparse collection's structure, all else describes Problem.A.
    const bool has_problem = ('\0' + names).find(std::string_view("\0Problem.A\0", 11)) != std::string::npos;
    const char* next = names.c_str();
    for (const MatlabShape& shape : shapes_) {
      const std::string name = next;
      next += name.size() + 1;
      const bool describes = has_problem && name.starts_with("Problem.") && name != "Problem.A";
      const bool is_matrix = shape.is_matrix();
      arrays_.push_back({name, is_matrix ? shape.rows : -1, is_matrix ? shape.cols : -1, shape.kind == MAT_C_SPARSE,
                         is_matrix ? name.substr(name.find('.') + 1) : "", describes || !is_matrix});
    }
  }

  [[nodiscard]] const std::vector<NamedArray>& arrays() const override { return arrays_; }

  [[nodiscard]] std::unique_ptr<EntryReader> open(std::size_t array) const override {
    const MatlabShape& shape = shapes_[array];
    const std::string name = fmt::format("{}: {}", path_, quote(arrays_[array].name));
    if (!shape.has_numbers()) {
      refuse("{}: holds {}, not numbers", name,
             shape.kind == MAT_C_CHAR     ? "text"
             : shape.kind == MAT_C_CELL   ? "cells"
             : shape.kind == MAT_C_STRUCT ? "structures"
                                          : "an object");
    }
    if (!shape.is_matrix()) refuse("{}: has {} dimensions, and a matrix has one or two", name, shape.dimensions);
    if (std::max(shape.rows, shape.cols) > longest_side)
      refuse("{}: a matrix cannot be {}x{}", name, shape.rows, shape.cols);
    if (shape.dense_reals() > most_inflation * static_cast<double>(size_))
      refuse("{}: damaged: {} bytes cannot hold {}x{} values", name, size_, shape.rows, shape.cols);
    return std::make_unique<MatlabReader>(ranks_, path_, is_hdf5_, arrays_[array].name, shape);
  }

 private:
  /// An older file has been checked, so what matio objects to there is a class that it does not know.
  std::string list_variables() {
    MatioErrors errors;
    const MatioFile file = open_with_matio(path_, errors);
    std::string names;
    for (Index k = 0; const MatioVariable variable{Mat_VarReadNextInfo(file.get())}; ++k) {
      if (variable->name == nullptr || *variable->name == '\0') continue;  // where MATLAB keeps its objects
      for_each_field(*variable, variable->name, [&](const std::string& name, const matvar_t& array) {
        names += name + '\0';
        shapes_.push_back(shape_of(array, k));
      });
    }
    if (const std::string cause = errors.take(); is_hdf5_ && !cause.empty()) refuse_for_matio(path_, cause);
    return names;
  }

  const Communicator& ranks_;
  std::string path_;
  Index size_ = 0;
  bool is_hdf5_ = false;  // known on rank 0
  std::vector<MatlabShape> shapes_;
  std::vector<NamedArray> arrays_;
};

}  // namespace

void require_matio(const std::string& /*path*/) {}

std::unique_ptr<ArrayFile> open_matlab(const WorkerPool& pool, const std::string& path) {
  return std::make_unique<MatlabFile>(pool.ranks(), path);
}

}  // namespace startile::detail

#else

namespace startile::detail {

void require_matio(const std::string& path) {
  refuse("{}: MATLAB files need matio, which this build lacks; install it (libmatio-dev) and build again", path);
}

std::unique_ptr<ArrayFile> open_matlab(const WorkerPool& /*pool*/, const std::string& path) {
  require_matio(path);
  return nullptr;
}

}  // namespace startile::detail

#endif
