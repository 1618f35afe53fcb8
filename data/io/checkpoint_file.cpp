#include "data/io/checkpoint_file.hpp"

#include <zlib.h>

#include <algorithm>
#include <sstream>

#include "config/message.hpp"
#include "data/io/checkpoint_migration.hpp"

namespace startile::detail {
namespace {

constexpr int checkpoint_version = 2;

/// The first line. Its checksum covers the version too, so that a damaged digit does not pass for a later one.
std::string first_line_of(int version, std::string_view body) {
  const std::string start = fmt::format("startile checkpoint {} {:016}", version, body.size());
  return fmt::format("{} {:08x}\n", start, checksum_of(body, checksum_of(start)));
}

std::string on_one_line(std::string_view value) {
  std::string line;
  for (const char c : value) c == '\n' ? line += "\\n" : c == '\\' ? line += "\\\\" : line += c;
  return line;
}

std::string from_one_line(std::string_view line) {
  std::string value;
  for (std::size_t k = 0; k < line.size(); ++k) {
    const bool escaped = line[k] == '\\' && k + 1 < line.size();
    k += escaped ? 1 : 0;
    value += escaped && line[k] == 'n' ? '\n' : line[k];
  }
  return value;
}

/// Throws InputError if the header is damaged, else returns its version, and in `body` what follows its first line.
int read_sound_header(const InputFile& file, std::string& body) {
  std::string first = file.read_some(0, 80);
  first.resize(first.find('\n') + 1);
  std::istringstream words(first);
  std::string word;
  int version = 0;
  Index length = -1;
  words >> word >> word >> version >> length;
  if (!words || length < 0 || length > file.size()) refuse("its header is unreadable");
  body = file.read_some(std::ssize(first), length);
  if (first != first_line_of(version, body)) refuse("its header does not match its checksum");
  return version;
}

CheckpointHeader parse_checkpoint_header(int version, const std::string& body, Index file_size) {
  CheckpointHeader header{.length = std::ssize(first_line_of(version, body)) + std::ssize(body)};
  std::istringstream lines(body);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    std::string kind;
    std::string name;
    words >> kind >> name;
    if (kind == "piece") {
      CheckpointHeader::Piece& piece = header.pieces.emplace_back(CheckpointHeader::Piece{name});
      words >> piece.i >> piece.j >> piece.bytes >> std::hex >> piece.checksum;
      if (!words || piece.bytes < 0 || piece.bytes > file_size) refuse("it lacks the piece {}", quote(line));
    } else {
      const std::size_t value = std::min(line.size(), kind.size() + name.size() + 2);
      (kind == "problem" ? header.problem : header.state)[name] = from_one_line(std::string_view(line).substr(value));
    }
  }
  const Index expected = header.offsets().back();
  if (expected != file_size) refuse("it has {} bytes, not {}", file_size, expected);
  return header;
}

void check_piece(const InputFile& file, const CheckpointHeader::Piece& piece, Index offset) {
  constexpr Index at_once = Index{1} << 18U;
  std::uint64_t checksum = 0;
  for (Index done = 0; done < piece.bytes; done += at_once) {
    checksum = checksum_of(file.read_some(offset + done, std::min(at_once, piece.bytes - done)), checksum);
  }
  if (checksum == piece.checksum) return;
  refuse("tile ({}, {}) of {} does not match its checksum", piece.i, piece.j, piece.matrix);
}

}  // namespace

std::uint64_t checksum_of(std::span<const char> bytes, std::uint64_t before) {
  return bytes.empty() ? before : crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::string CheckpointHeader::format() const {
  std::string body;
  for (const auto& [name, value] : problem) body += fmt::format("problem {} {}\n", name, on_one_line(value));
  for (const auto& [name, value] : state) body += fmt::format("state {} {}\n", name, on_one_line(value));
  for (const Piece& piece : pieces) {
    body += fmt::format("piece {} {} {} {} {:08x}\n", piece.matrix, piece.i, piece.j, piece.bytes, piece.checksum);
  }
  return first_line_of(checkpoint_version, body) + body;
}

std::vector<Index> CheckpointHeader::offsets() const {
  std::vector<Index> starts{length ? *length : std::ssize(format())};
  for (const Piece& piece : pieces) starts.push_back(starts.back() + piece.bytes);
  return starts;
}

std::optional<CheckpointHeader> read_checkpoint(const WorkerPool& pool, const std::string& path, std::string& damage) {
  const Communicator& ranks = pool.ranks();
  std::optional<InputFile> file;
  ranks.together([&] { file.emplace(path); });
  int version = 0;
  try {
    std::string body;
    ranks.together([&] { version = read_sound_header(*file, body); });
    if (version >= 1 && version <= checkpoint_version) {
      CheckpointHeader header = parse_checkpoint_header(version, body, file->size());
      const std::vector<Index> offsets = header.offsets();
      pool.together("verify", std::ssize(header.pieces), [&](Index k) {
        if (k % ranks.size() == ranks.rank()) check_piece(*file, header.pieces[k], offsets[k]);
      });
      if (version == 1) migrate_from_version_1(header);
      return header;
    }
  } catch (const Error& error) {
    damage = error.what();
    return std::nullopt;
  }
  refuse("{} is a checkpoint of version {}, and this Startile reads up to version {}; use a newer one", path, version,
         checkpoint_version);
}

}  // namespace startile::detail
