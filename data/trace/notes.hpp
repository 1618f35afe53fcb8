// Reads the notes that config/timeline/timeline.hpp describes.
#pragma once

#include <map>
#include <set>

#include "data/trace/trace.hpp"

namespace startile::detail {

class NoteReader {
 public:
  void add_rank() { threads_.emplace_back(); }
  /// A rank's come in order. Throws LineError for a malformed note, but passes over one of an unknown kind.
  void add(int rank, double time, std::string_view text);
  /// Gives the trace its run, kernels, phases and submitters. It must have its codelets.
  void move_into(Trace& trace) &&;

 private:
  struct Thread {
    std::vector<Trace::Span> spans;
    int phase = 0;
    Activity activity = Activity::other;
    Index waits = 0;
    bool has_ended = false;
  };

  static void mark(Thread& thread, double time);
  void enter_phase(Thread& thread, std::string_view activity, std::string_view path);
  void add_kernel(const std::vector<std::string_view>& words);
  void add_fact(const std::vector<std::string_view>& words);

  Trace::Run run_;
  std::vector<Thread> threads_;
  std::vector<Trace::Phase> phases_ = Trace().phases;
  std::map<std::string, int, std::less<>> phase_numbers_;
  std::map<std::tuple<std::string, std::string, bool>, Trace::Kernel> kernels_;
  std::set<std::string> hosts_;
};

/// With '?' for each control character, which could steer a terminal.
std::string printable(std::string_view text);

}  // namespace startile::detail
