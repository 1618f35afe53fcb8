#include "data/io/npz_archive.hpp"

#include <zip.h>

#include <algorithm>
#include <utility>

#include "config/message.hpp"
#include "data/io/input_file.hpp"

namespace startile::detail {

NpzArray::NpzArray(zip* archive, const std::string& member, std::string name)
    : name_(std::move(name)), file_(zip_fopen(archive, member.c_str(), 0), zip_fclose) {
  zip_stat_t status;
  if (!file_ || zip_stat(archive, member.c_str(), 0, &status) != 0) refuse("{}: {}", name_, zip_strerror(archive));
  bytes_ = static_cast<Index>(std::min<zip_uint64_t>(status.size, zip_uint64_t{1} << 62U));
  unused_ = read(std::min(bytes_, longest_npy_header));
  header_ = parse_npy_header(unused_, name_);
  unused_.erase(0, header_.size);
  values_left_ = header_.count();
  if (bytes_ != header_.size + values_left_ * header_.type.size) {
    refuse("{}: {} values need {} bytes, and there are {}", name_, values_left_,
           header_.size + values_left_ * header_.type.size, bytes_);
  }
}

std::string NpzArray::read(Index count) {
  std::string bytes = unused_.substr(0, count);
  unused_.erase(0, count);
  Index done = std::ssize(bytes);
  bytes.resize(count);
  while (done < count) {
    const zip_int64_t more = zip_fread(file_.get(), &bytes[done], count - done);
    if (more <= 0) refuse("{}: damaged: {}", name_, more == 0 ? "it ends early" : zip_file_strerror(file_.get()));
    done += more;
  }
  return bytes;
}

template <class T>
void NpzArray::decode_more(std::vector<T>& values) {
  if (values_left_ == 0) refuse("{}: has too few values", name_);
  scalar_type_for(header_.type, name_);
  if (std::is_same_v<T, Index> && header_.type.kind != 'i' && header_.type.kind != 'u') {
    refuse("{}: must hold integers", name_);
  }
  values.resize(std::min<Index>(values_left_, 1 << 13));
  values_left_ -= std::ssize(values);
  const std::string bytes = read(std::ssize(values) * header_.type.size);
  decode_npy(header_.type, bytes.data(), std::span(values), name_);
  if (rounded_ != nullptr) find_rounded(header_.type, bytes, *rounded_);
  taken_ = 0;
}

template void NpzArray::decode_more(std::vector<std::complex<double>>&);
template void NpzArray::decode_more(std::vector<Index>&);

std::string NpzArray::text() {
  if (values_left_ != 1 || header_.type.size > 256) refuse("{}: must hold one short word", name_);
  std::string word = read(header_.type.size);
  values_left_ = 0;
  std::erase(word, '\0');  // padding, and the high bytes of UTF-32
  return word;
}

std::string NpzArray::stored_values() {
  std::string bytes = read(std::exchange(values_left_, 0) * header_.type.size);
  finish();
  return bytes;
}

void NpzArray::finish() {
  constexpr Index step = Index{1} << 16U;
  for (Index left = values_left_ * header_.type.size; left > 0; left -= step) read(std::min(left, step));
  values_left_ = 0;
  char extra = 0;
  const zip_int64_t more = zip_fread(file_.get(), &extra, 1);
  if (more != 0)
    refuse("{}: damaged: {}", name_, more > 0 ? "it is longer than declared" : zip_file_strerror(file_.get()));
}

NpzArchive::NpzArchive(const std::string& path) : path_(path), archive_(nullptr, zip_discard) {
  const std::string start = InputFile(path).read_some(0, 6);
  if (start.empty()) refuse("{}: the file is empty", path);
  if (start == "\x93NUMPY") refuse("{}: this is a .npy file, not an archive; name it .npy", path);
  if (start.starts_with('\x80')) refuse("{}: this is a Python pickle, which is never read; use numpy.savez", path);
  int status = 0;
  archive_.reset(zip_open(path.c_str(), ZIP_RDONLY, &status));
  if (!archive_)
    refuse("{}: {}", path,
           start.starts_with("PK") ? "the archive is truncated or damaged" : "not a ZIP archive, as a .npz file is");
  for (zip_int64_t k = 0; k < zip_get_num_entries(archive_.get(), 0); ++k) {
    const char* found = zip_get_name(archive_.get(), k, 0);
    const std::string_view name = found != nullptr ? found : "";
    if (name.ends_with(".npy")) names_.emplace_back(name.substr(0, name.size() - 4));
  }
}

bool NpzArchive::has(const std::string& name) const {
  return zip_name_locate(archive_.get(), (name + ".npy").c_str(), 0) >= 0;
}

NpzArray NpzArchive::open(const std::string& name) const {
  if (!has(name)) refuse("{}: lacks the array {}", path_, quote(name));
  return {archive_.get(), name + ".npy", fmt::format("{}: {}", path_, quote(name))};
}

}  // namespace startile::detail
