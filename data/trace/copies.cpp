#include "data/trace/copies.hpp"

#include <algorithm>
#include <climits>
#include <map>

#include "data/io/text_scan.hpp"
#include "data/trace/records.hpp"

namespace startile::detail {
namespace {

/// A Paje file first defines its kinds of event, each with a number and the names of its fields. An event is a line
/// with such a number and the values. A copy is a link from one memory's container to another's.
class CopyReader {
 public:
  explicit CopyReader(const std::vector<std::vector<std::string>>& memories) : memories_(memories) {}

  void add_line(std::string_view line) {
    if (line.starts_with('%')) return define(split_words(line.substr(1)));
    const auto kind = link_fields_.find(line.substr(0, line.find_first_of(" \t")));
    if (kind == link_fields_.end()) return;
    const std::vector<std::string_view> values = split_words(line);
    Record event;
    for (std::size_t k = 0; k < kind->second.size() && k + 1 < values.size(); ++k) {
      event.add(kind->second[k], values[k + 1]);
    }
    if (event.text("Key").starts_with("com_")) add_link_event(event);  // messages between ranks are links too
  }

  void move_into(Trace& trace) {
    for (auto& [route, copies] : copies_) {
      const auto& [rank, from, to] = route;
      trace.buses.push_back({rank, memories_[rank][from], memories_[rank][to], std::move(copies)});
    }
  }

 private:
  struct Memory {
    int rank = 0;
    int number = 0;
  };
  struct Begun {
    Memory from;
    Trace::Copy copy;
  };

  void define(const std::vector<std::string_view>& words) {
    if (words.size() == 3 && words[0] == "EventDef" && words[1].ends_with("Link")) {
      fields_ = &link_fields_[std::string(words[2])];
    } else if (words.size() == 2 && fields_ != nullptr) {
      fields_->emplace_back(words[0]);
    } else {
      fields_ = nullptr;
    }
  }

  /// "RANK_mmNUMBER", without the rank in a run on one.
  [[nodiscard]] Memory memory_in(const Record& event, std::string_view field) const {
    const std::string_view name = event.text(field);
    const std::size_t cut = name.find("mm");
    if (cut == nowhere) refuse_line("{} must be a memory, not {}", field, quote(name));
    const Index rank = cut == 0 ? 0 : integer_in(field, name.substr(0, cut - 1), 0, std::ssize(memories_) - 1);
    const Index number = integer_in(field, name.substr(cut + 2), 0, std::ssize(memories_[rank]) - 1);
    return {static_cast<int>(rank), static_cast<int>(number)};
  }

  void add_link_event(const Record& event) {
    const bool starts = event.has("StartContainer");
    const Memory memory = memory_in(event, starts ? "StartContainer" : "EndContainer");
    const std::pair key(memory.rank, std::string(event.text("Key")));
    const double time = event.seconds("Time");
    if (starts) {
      begun_[key] = {memory, {event.integer("Value", 0, Index{UINT_MAX}), time, time}};
    } else if (const auto link = begun_.extract(key)) {
      auto [from, copy] = link.mapped();
      copy.end = std::max(time, copy.start);
      copies_[{memory.rank, from.number, memory.number}].push_back(copy);
    }
  }

  const std::vector<std::vector<std::string>>& memories_;
  std::map<std::string, std::vector<std::string>, std::less<>> link_fields_;  // by the event's number
  std::vector<std::string>* fields_ = nullptr;                                // of the link being defined
  std::map<std::pair<int, std::string>, Begun> begun_;                        // by rank and key
  std::map<std::tuple<int, int, int>, std::vector<Trace::Copy>> copies_;      // by rank, source and target
};

}  // namespace

void read_copies(const std::string& paje_file, const std::vector<std::vector<std::string>>& memories, Trace& trace) {
  CopyReader reader(memories);
  scan_head({paje_file, longest_trace_line}, [&](std::string_view line, TextPlace /*place*/) {
    reader.add_line(line);
    return true;
  });
  reader.move_into(trace);
}

}  // namespace startile::detail
