// After four bytes, the file is a row of blocks, each of which begins with its size and type. An event in a block of
// events is a time, a thread, a code whose last byte is one more than the number of parameters, and those parameters.
#include "data/trace/fxt_file.hpp"

#include <algorithm>
#include <fstream>
#include <vector>

#include "data/io/text_scan.hpp"

namespace startile::detail {
namespace {

struct FxtBlock {
  Index bytes = 0;
  std::uint32_t type = 0;
  std::uint32_t subtype = 0;
};

constexpr std::uint32_t block_of_events = 0x201;

void visit_events(std::istream& input, Index words, const std::function<void(const FxtEvent&)>& visit) {
  constexpr Index head = 3;
  constexpr Index words_at_once = 1 << 17;
  std::vector<Index> buffer;
  while (words > 0) {
    const Index kept = std::ssize(buffer);
    const Index fresh = std::min(words, words_at_once);
    buffer.resize(kept + fresh);
    if (!input.read(reinterpret_cast<char*>(&buffer[kept]), fresh * Index{sizeof(Index)}))
      refuse_line("it ends before its last event");
    words -= fresh;
    Index done = 0;
    while (done + head <= std::ssize(buffer)) {
      const auto code = static_cast<std::uint64_t>(buffer[done + 2]);
      const Index count = std::max<Index>(static_cast<Index>(code & 0xffU) - 1, 0);
      if (done + head + count > std::ssize(buffer)) break;
      if (buffer[done] < 0) refuse_line("an event has no time");
      visit({buffer[done], code >> 8U, std::span(buffer).subspan(done + head, count)});
      done += head + count;
    }
    buffer.erase(buffer.begin(), buffer.begin() + done);
  }
  if (!buffer.empty()) refuse_line("its last event is not whole");
}

}  // namespace

Index FxtEvent::operator[](std::size_t place) const {
  if (place >= parameters.size()) refuse_line("an event of the kind {:#x} is too short", code);
  return parameters[place];
}

std::string_view FxtEvent::text(std::size_t place) const {
  const std::span<const Index> rest = parameters.subspan(std::min(place, parameters.size()));
  const std::string_view bytes(reinterpret_cast<const char*>(rest.data()), rest.size_bytes());
  return bytes.substr(0, bytes.find('\0'));
}

void read_fxt_events(const std::string& path, const std::function<void(const FxtEvent&)>& visit) {
  std::ifstream input(path, std::ios::binary | std::ios::ate);
  const Index size = input.tellg();
  bool has_events = false;
  FxtBlock block;
  for (Index start = 4; start < size; start += block.bytes) {
    input.seekg(start).read(reinterpret_cast<char*>(&block), sizeof block);
    if (!input || block.bytes < Index{sizeof block} || block.bytes > size - start)
      refuse_line("the block at byte {} has a wrong size", start);
    if (block.type != block_of_events) continue;
    has_events = true;
    visit_events(input, (block.bytes - Index{sizeof block}) / Index{sizeof(Index)}, visit);
  }
  if (!has_events) refuse_line("it has no events");
}

}  // namespace startile::detail
