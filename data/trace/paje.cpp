#include "data/trace/paje.hpp"

#include <climits>
#include <map>

#include "data/io/text_scan.hpp"
#include "data/trace/records.hpp"

namespace startile::detail {
namespace {

/// A Paje file first defines its kinds of event, each with a number and the names of its fields. An event is a line
/// with such a number and the values. A copy is a link from one memory's container to another's.
class PajeReader {
 public:
  explicit PajeReader(TraceBuilder& trace) : trace_(trace) {}

  void add_line(std::string_view line) {
    if (line.starts_with('%')) return define(split_words(line.substr(1)));
    if (const std::size_t start = line.find(note_start); start != nowhere)
      return add_note(split_words(line.substr(0, start)), line.substr(start, line.find('"', start) - start));
    const auto kind = link_fields_.find(line.substr(0, line.find_first_of(" \t")));
    if (kind == link_fields_.end()) return;
    const std::vector<std::string_view> values = split_words(line);
    Record event;
    for (std::size_t k = 0; k < kind->second.size() && k + 1 < values.size(); ++k) {
      event.add(kind->second[k], values[k + 1]);
    }
    if (event.text("Key").starts_with("com_")) add_link_event(event);  // messages between ranks are links too
  }

 private:
  struct Begun {
    Index from = 0;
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

  /// A container's name starts with "RANK_", unless the run had one rank.
  [[nodiscard]] int rank_in(std::string_view field, std::string_view container) const {
    const std::size_t cut = container.find('_');
    return cut == nowhere ? 0 : static_cast<int>(integer_in(field, container.substr(0, cut), 0, trace_.ranks() - 1));
  }

  /// Before the note come the event's number, the time, and then the type and the program's container in either order.
  void add_note(const std::vector<std::string_view>& words, std::string_view note) {
    if (words.size() < 4) refuse_line("the note has no time or no container");
    trace_.add_text(rank_in("Container", words[words[2].ends_with('p') ? 2 : 3]), seconds_in("Time", words[1]), note);
  }

  void add_link_event(const Record& event) {
    const bool starts = event.has("StartContainer");
    const std::string_view field = starts ? "StartContainer" : "EndContainer";
    const std::string_view container = event.text(field);
    const std::size_t cut = container.find("mm");
    if (cut == nowhere) refuse_line("{} must be a memory, not {}", field, quote(container));
    const int rank = rank_in(field, container);
    const Index memory = integer_in(field, container.substr(cut + 2), 0, trace_.memories_of(rank) - 1);
    const std::pair key(rank, std::string(event.text("Key")));
    const double time = event.seconds("Time");
    if (starts) {
      begun_[key] = {memory, {event.integer("Value", 0, Index{UINT_MAX}), time, time}};
    } else if (const auto link = begun_.extract(key)) {
      const auto& [from, copy] = link.mapped();
      trace_.add_copy(rank, from, memory, {copy.bytes, copy.start, time});
    }
  }

  TraceBuilder& trace_;
  std::map<std::string, std::vector<std::string>, std::less<>> link_fields_;  // by the event's number
  std::vector<std::string>* fields_ = nullptr;                                // of the link being defined
  std::map<std::pair<int, std::string>, Begun> begun_;                        // by rank and key
};

}  // namespace

void read_paje(const std::string& file, TraceBuilder& trace) {
  PajeReader reader(trace);
  scan_head({file, longest_trace_line}, [&](std::string_view line, TextPlace /*place*/) {
    reader.add_line(line);
    return true;
  });
}

}  // namespace startile::detail
