#include "data/trace/notes.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <climits>

#include "data/io/text_scan.hpp"
#include "data/trace/records.hpp"

namespace startile::detail {
namespace {

std::string_view word_at(const std::vector<std::string_view>& words, std::size_t place) {
  if (place >= words.size()) refuse_line("the note {} is cut short", quote(words.front()));
  return words[place];
}

Index count_at(const std::vector<std::string_view>& words, std::size_t place, Index most = Index{1} << 46U) {
  return integer_in(words.front(), word_at(words, place), 0, most);
}

double amount_at(const std::vector<std::string_view>& words, std::size_t place) {
  return real_in(words.front(), word_at(words, place), 1e30, "an amount");
}

std::string text_in_hex(const std::vector<std::string_view>& words) {
  const std::string_view hex = words.size() > 1 ? words[1] : "";
  std::string text;
  for (std::size_t k = 0; k + 1 < hex.size(); k += 2) {
    unsigned char byte = '?';
    std::from_chars(&hex[k], &hex[k] + 2, byte, 16);
    text += static_cast<char>(byte);
  }
  return printable(text);
}

/// As a shell would take it.
std::string as_argument(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return c >= 0x80 || std::isalnum(c) != 0 || std::string_view("%+,-./:=@_").find(static_cast<char>(c)) != nowhere;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

}  // namespace

std::string printable(std::string_view text) {
  std::string made(text);
  std::replace_if(
      made.begin(), made.end(), [](unsigned char c) { return c < 0x20 || c == 0x7f; }, '?');
  return made;
}

void NoteReader::add(int rank, double time, std::string_view text) {
  if (!text.starts_with(note_start)) return;
  text.remove_prefix(note_start.size());
  const std::vector<std::string_view> words = split_words(text);
  if (words.empty()) return;
  Thread& thread = threads_[rank];
  if (words[0] == "kernel") return add_kernel(words);
  if (words[0] == "phase") {
    enter_phase(thread, word_at(words, 1), words.size() > 2 ? text.substr(words[2].data() - text.data()) : "");
  } else if (words[0] == "wait" || words[0] == "resume") {
    thread.waits += words[0] == "wait" ? 1 : -1;
  } else if (words[0] == "host") {
    hosts_.insert(text_in_hex(words));
  } else if (rank == 0) {
    add_fact(words);
  }
  if (!thread.has_ended) mark(thread, time);
  thread.has_ended = thread.has_ended || words[0] == "end";
}

// Brings the last span up to `time`, and opens another if the thread now does something else.
void NoteReader::mark(Thread& thread, double time) {
  const Activity activity = thread.waits > 0 ? Activity::waiting : thread.activity;
  if (!thread.spans.empty()) {
    Trace::Span& last = thread.spans.back();
    time = last.end = std::max(last.end, time);
    if (last.phase == thread.phase && last.activity == activity) return;
  }
  thread.spans.push_back({time, time, thread.phase, activity});
}

void NoteReader::enter_phase(Thread& thread, std::string_view activity, std::string_view path) {
  const auto* const named = std::ranges::find(activity_names, activity);
  if (named == activity_names.end()) refuse_line("there is no activity {}", quote(activity));
  thread.activity = static_cast<Activity>(named - activity_names.begin());
  thread.phase = 0;
  if (path.empty()) return;
  const auto [place, is_new] = phase_numbers_.try_emplace(printable(path), static_cast<int>(phases_.size()));
  if (is_new) phases_.push_back({place->first, thread.activity});
  thread.phase = place->second;
}

void NoteReader::add_kernel(const std::vector<std::string_view>& words) {
  const bool on_gpu = word_at(words, 3) == "cuda";
  Trace::Kernel& kernel = kernels_[{printable(words[1]), printable(words[2]), on_gpu}];
  kernel.implementation = printable(words[2]);
  kernel.on_gpu = on_gpu;
  kernel.tasks += count_at(words, 4);
  kernel.flops += amount_at(words, 5);
  kernel.bytes += amount_at(words, 6);
  kernel.seconds += amount_at(words, 7);
  kernel.unpredicted_tasks += count_at(words, 8);
  kernel.longest_side = std::max(kernel.longest_side, count_at(words, 9));
  // Other work can slow one rank's timing, so the least gain counts.
  const double speedup = amount_at(words, 11);
  if (words[10] == "-" || (!kernel.rival.empty() && speedup >= kernel.speedup)) return;
  kernel.rival = printable(words[10]);
  kernel.speedup = speedup;
}

void NoteReader::add_fact(const std::vector<std::string_view>& words) {
  if (words[0] == "argument") {
    run_.command += (run_.command.empty() ? "" : " ") + as_argument(text_in_hex(words));
  } else if (words[0] == "scheduler") {
    run_.scheduler = text_in_hex(words);
  } else if (words[0] == "memory") {
    run_.memory_cap = count_at(words, 1, LONG_MAX);
  } else if (words[0] == "layout") {
    run_.tile = count_at(words, 1, LONG_MAX);
    run_.grid_rows = static_cast<int>(count_at(words, 2, INT_MAX));
    run_.grid_cols = static_cast<int>(count_at(words, 3, INT_MAX));
  }
}

void NoteReader::move_into(Trace& trace) && {
  trace.run = std::move(run_);
  trace.run.hosts = static_cast<int>(hosts_.size());
  trace.phases = std::move(phases_);
  for (Thread& thread : threads_) trace.submitters.push_back(std::move(thread.spans));
  for (auto& [key, kernel] : kernels_) {
    kernel.codelet = static_cast<int>(std::ranges::find(trace.codelets, std::get<0>(key)) - trace.codelets.begin());
    if (kernel.codelet < std::ssize(trace.codelets)) trace.kernels.push_back(std::move(kernel));
  }
}

}  // namespace startile::detail
