#include "data/io/text_output.hpp"

#include <zlib.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "data/io/format.hpp"

namespace startile::detail {
namespace {

/// A whole gzip member. Members in a row make one valid file, so each worker compresses on its own.
std::string gzipped(std::string& text) {
  constexpr int gzip_window = 15 + 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  std::string member(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(member.data());
  stream.avail_out = static_cast<uInt>(member.size());
  deflate(&stream, Z_FINISH);  // it cannot fail with that much room
  member.resize(stream.total_out);
  deflateEnd(&stream);
  return member;
}

/// Joins small pieces that are neighbours in the file.
std::vector<TextOutput::Piece> joined(std::vector<TextOutput::Piece> pieces) {
  constexpr std::size_t enough = std::size_t{1} << 18U;
  std::sort(pieces.begin(), pieces.end(), [](const auto& a, const auto& b) { return a.place < b.place; });
  std::vector<TextOutput::Piece> runs;
  Index next = -1;
  for (TextOutput::Piece& piece : pieces) {
    const bool follows = std::exchange(next, piece.place + 1) == piece.place;
    if (follows && runs.back().text.size() + piece.text.size() < enough) {
      runs.back().text += piece.text;
    } else {
      runs.push_back(std::move(piece));
    }
  }
  return runs;
}

}  // namespace

TextOutput::TextOutput(const WorkerPool& pool, const std::string& path)
    : pool_(pool), file_(pool.ranks(), path), compressed_(is_gzip_name(path)) {}

void TextOutput::append(Index count, std::vector<Piece> pieces) {
  pieces = joined(std::move(pieces));
  if (compressed_)
    pool_.together("gzip", std::ssize(pieces), [&](Index k) { pieces[k].text = gzipped(pieces[k].text); });
  std::vector<Index> offsets(count + 1);
  for (const Piece& piece : pieces) offsets[piece.place] = std::ssize(piece.text);
  pool_.ranks().sum_each(std::span(offsets));
  std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), size_);
  pool_.ranks().together([&] {
    for (const Piece& piece : pieces) file_.write(offsets[piece.place], piece.text);
  });
  size_ = offsets.back();
}

void TextOutput::append(std::string text) {
  std::vector<Piece> pieces;
  if (pool_.ranks().rank() == 0) pieces.push_back({0, std::move(text)});
  append(1, std::move(pieces));
}

}  // namespace startile::detail
