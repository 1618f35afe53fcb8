// The records are those of PKWARE's APPNOTE, always with ZIP64 sizes.
#include "data/io/npz_writer.hpp"

#include <zlib.h>

#include <algorithm>

#include "data/io/input_file.hpp"
#include "data/io/npy_header.hpp"

namespace startile::detail {
namespace {

constexpr Index zip64_version = 45;
constexpr Index in_zip64_field = -1;

/// Little-endian fields, each given as {bytes, value}.
std::string fields(std::initializer_list<std::pair<int, Index>> values) {
  std::string record;
  for (const auto& [bytes, value] : values) {
    for (int k = 0; k < bytes; ++k) record += static_cast<char>(static_cast<std::uint64_t>(value) >> (8U * k));
  }
  return record;
}

/// What a member's own header and its entry in the directory share. The date is always 1 January 1980.
std::string describe(const std::string& name, Index checksum, Index extra_bytes) {
  return fields({{2, zip64_version},
                 {2, 0},
                 {2, 0},
                 {2, 0},
                 {2, 33},
                 {4, checksum},
                 {4, in_zip64_field},
                 {4, in_zip64_field},
                 {2, std::ssize(name)},
                 {2, extra_bytes}});
}

std::string local_header(const std::string& name, Index checksum, Index size) {
  return "PK\3\4" + describe(name, checksum, 20) + name + fields({{2, 1}, {2, 16}, {8, size}, {8, size}});
}

std::string directory_entry(const std::string& name, Index checksum, Index size, Index offset) {
  return "PK\1\2" + fields({{2, zip64_version}}) + describe(name, checksum, 28) +
         fields({{2, 0}, {2, 0}, {2, 0}, {4, 0}, {4, in_zip64_field}}) + name +
         fields({{2, 1}, {2, 24}, {8, size}, {8, size}, {8, offset}});
}

std::string directory_end(Index members, Index size, Index offset) {
  return "PK\6\6" +
         fields({{8, 44},
                 {2, zip64_version},
                 {2, zip64_version},
                 {8, 0},
                 {8, members},
                 {8, members},
                 {8, size},
                 {8, offset}}) +
         "PK\6\7" + fields({{4, 0}, {8, offset + size}, {4, 1}}) + "PK\5\6" +
         fields({{4, 0}, {2, members}, {2, members}, {4, size}, {4, std::min<Index>(offset, 0xffffffff)}, {2, 0}});
}

Index checksum_of(const InputFile& file, Index offset, Index size) {
  constexpr Index step = Index{1} << 20U;
  uLong sum = 0;
  for (Index done = 0; done < size; done += step) {
    const std::string bytes = file.read_some(offset + done, std::min(step, size - done));
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  return static_cast<Index>(sum);
}

}  // namespace

NpzWriter::NpzWriter(OutputFile& file, const Communicator& ranks, const std::vector<Array>& arrays)
    : file_(file), ranks_(ranks) {
  for (const Array& array : arrays) {
    Member member{array.name + ".npy", format_npy_header(array.type, array.shape), end_};
    const Index bytes = NpyHeader{array.type, false, array.shape}.count() * array.type.size;
    member.values = end_ + std::ssize(local_header(member.name, 0, 0)) + std::ssize(member.npy_header);
    member.size = std::ssize(member.npy_header) + bytes;
    end_ = member.values + bytes;
    members_.push_back(member);
  }
  file.reserve(end_);
}

void NpzWriter::finish() {
  file_.flush();  // on a network file system, rank 0 sees the others' values only then
  ranks_.together([&] {
    if (ranks_.rank() == 0) write_headers();
  });
}

void NpzWriter::write_headers() const {
  for (const Member& member : members_) file_.write(member.values - std::ssize(member.npy_header), member.npy_header);
  const InputFile written(file_.partial_path());
  std::string directory;
  for (const Member& member : members_) {
    const Index checksum = checksum_of(written, member.values - std::ssize(member.npy_header), member.size);
    file_.write(member.offset, local_header(member.name, checksum, member.size));
    directory += directory_entry(member.name, checksum, member.size, member.offset);
  }
  file_.write(end_, directory + directory_end(std::ssize(members_), std::ssize(directory), end_));
}

}  // namespace startile::detail
