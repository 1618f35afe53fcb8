#include <cstring>

#include "config/message.hpp"
#include "data/io/format.hpp"
#include "data/io/npz_archive.hpp"
#include "startile/tasks/arrays.hpp"
#include "tasks/files/files.hpp"

namespace startile {
namespace detail {
namespace {

std::string in_c_order(const NpyHeader& header, std::string_view in_fortran_order) {
  const std::vector<Index>& shape = header.shape;
  std::vector<Index> strides{header.type.size};
  for (const Index extent : shape) strides.push_back(strides.back() * extent);
  std::string bytes(in_fortran_order.size(), 0);
  std::vector<Index> index(shape.size());
  Index from = 0;
  for (std::size_t to = 0; to < bytes.size(); to += header.type.size) {
    std::memcpy(&bytes[to], &in_fortran_order[from], header.type.size);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= std::exchange(index[axis], 0) * strides[axis];
    }
  }
  return bytes;
}

/// Nothing if the arrays make up one of SciPy's sparse matrices.
std::optional<NpzArray> pick_array(const NpzArchive& archive, const FileName& file) {
  const std::vector<std::string>& names = archive.names();
  if (archive.has(file.part)) return archive.open(file.part);
  if (names.empty()) refuse("{}: holds no array", file.path);
  if (file.part.empty() && names.size() == 1) return archive.open(names[0]);
  if (file.part.empty() && archive.has("format") && archive.has("data")) return std::nullopt;
  std::vector<std::string> quoted(std::min<std::size_t>(names.size(), 20));
  std::transform(names.begin(), names.begin() + std::ssize(quoted), quoted.begin(), quote);
  refuse("{0}: {1}holds {2} ({3}); pick one as {0}:NAME", file.path,
         file.part.empty() ? "" : fmt::format("has no array {}; it ", quote(file.part)),
         counted(std::ssize(names), "array"), format_list(quoted));
}

}  // namespace
}  // namespace detail

struct ArrayReader::Stored {
  std::string name;
  detail::NpyHeader header;
  /// The values are in the file, or without one in `bytes`.
  std::optional<detail::InputFile> file;
  std::string bytes;

  [[nodiscard]] Index size() const { return header.count() * header.type.size; }

  void open_npy(const std::string& path) {
    header = detail::parse_npy_header(file.emplace(path).read_some(0, detail::longest_npy_header), path);
    if (file->size() >= header.size + size()) return;
    detail::refuse("{}: truncated: {} values need {} bytes, and there are {}", path, header.count(),
                   header.size + size(), file->size());
  }

  void load_matrix(const Runtime& runtime) {
    const detail::MatrixFile source(runtime, name);
    const detail::MatrixInfo& info = source.info();
    Matrix<double> matrix(runtime, info.rows, info.cols);
    require_real(detail::has_imaginary_part(*info.type));
    source.load_into(matrix);
    const std::vector<double> values = matrix.gather();
    header = {.type = {}, .fortran_order = true, .shape = {info.rows, info.cols}};
    bytes = detail::in_c_order(header, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double)});
  }

  void require_real(bool is_complex) const {
    if (is_complex) detail::refuse("{}: holds complex numbers, which a real type cannot take", name);
  }
};

ArrayReader::ArrayReader(const Runtime& runtime, const std::string& path) {
  const detail::Communicator& world = runtime.context()->world();
  const auto stored = std::make_shared<Stored>();
  stored_ = stored;
  stored->name = path;
  const detail::FileName file = detail::split_file_name(path);
  std::optional<detail::NpzArchive> archive;
  std::optional<detail::NpzArray> member;
  world.together([&] {
    const detail::Format format = detail::format_of(detail::InputFile(file.path));
    if (format == detail::Format::npy && file.part.empty()) stored->open_npy(path);
    if (format == detail::Format::npz) member = detail::pick_array(archive.emplace(file.path), file);
    if (member) stored->header = member->header();
    stored->require_real(detail::has_imaginary_part(detail::scalar_type_for(stored->header.type, path)));
  });
  const detail::NpyHeader& header = stored->header;
  const std::string seen = fmt::format("{} {} {}", stored->file || member, header.fortran_order,
                                       detail::format_npy_header(header.type, header.shape));
  if (world.any(world.broadcast(seen) != seen))
    detail::refuse("{}: the ranks see different files under this name", path);
  if (!stored->file && !member) {
    stored->load_matrix(runtime);
  } else if (member || header.fortran_order) {
    runtime.context()->memory().require(static_cast<double>(stored->size()) * (header.fortran_order ? 2 : 1),
                                        path + ", which is no .npy file in C order,");
    world.together([&] {
      stored->bytes = member ? member->stored_values() : stored->file->read_some(header.size, stored->size());
      if (std::ssize(stored->bytes) != stored->size()) detail::refuse("{}: has shrunk while it was read", path);
      if (header.fortran_order) stored->bytes = detail::in_c_order(header, stored->bytes);
    });
    stored->file.reset();
  }
}

const std::vector<Index>& ArrayReader::shape() const { return stored_->header.shape; }

bool ArrayReader::is_single_precision() const {
  return detail::scalar_type_for(stored_->header.type, stored_->name) == detail::ScalarType::f32;
}

void ArrayReader::read(Index first, std::span<double> values) const {
  const auto& [name, header, file, bytes] = *stored_;
  if (first < 0 || first > header.count() - std::ssize(values))
    detail::refuse("{}: has {} values, so {} cannot be read from position {}", name, header.count(), values.size(),
                   first);
  const Index offset = first * header.type.size;
  std::string from_disk(file ? values.size() * header.type.size : 0, 0);
  if (file) file->read(header.size + offset, from_disk);
  detail::decode_npy(header.type, file ? from_disk.data() : bytes.data() + offset, values, name);
}

std::vector<std::string> list_arrays(const Runtime& runtime, const std::string& path) {
  std::vector<std::string> names;
  runtime.together([&] { names = detail::NpzArchive(path).names(); });
  return names;
}

}  // namespace startile
