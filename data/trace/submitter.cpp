#include "data/trace/submitter.hpp"

#include <algorithm>
#include <span>

namespace startile::detail {
namespace {

/// Cuts out of a span the stretches in which one submission soon followed another.
void add_with_submission(Trace::Span span, std::span<const double> submissions, std::vector<Trace::Span>& spans) {
  constexpr double longest_pause = 1e-3;
  auto next = std::ranges::lower_bound(submissions, span.start);
  while (next != submissions.end() && *next < span.end) {
    const double first = *next;
    double last = *next++;
    while (next != submissions.end() && *next < span.end && *next - last <= longest_pause) last = *next++;
    if (last == first) continue;
    spans.push_back({span.start, first, span.phase, span.activity});
    spans.push_back({first, last, span.phase, Activity::submission});
    span.start = last;
  }
  spans.push_back(span);
}

}  // namespace

void complete_submitters(Trace& trace) {
  double end = 0;
  for (const Trace::Task& task : trace.tasks) end = std::max(end, task.end);
  for (const auto& spans : trace.submitters) end = spans.empty() ? end : std::max(end, spans.back().end);
  for (auto& spans : trace.submitters) {
    if (spans.empty()) spans.emplace_back();
    spans.front().start = 0;
    spans.back().end = end;
  }

  std::vector<std::vector<double>> submissions(trace.ranks);
  for (Trace::Task& task : trace.tasks) {
    const std::vector<Trace::Span>& spans = trace.submitters[trace.rank_of(task)];
    task.phase = std::ranges::upper_bound(spans.begin(), spans.end() - 1, task.submitted, {}, &Trace::Span::end)->phase;
    if (task.phase == 0) submissions[trace.rank_of(task)].push_back(task.submitted);
  }
  for (int rank = 0; rank < trace.ranks; ++rank) {
    std::ranges::sort(submissions[rank]);
    std::vector<Trace::Span> spans;
    for (const Trace::Span& span : trace.submitters[rank]) {
      const bool is_unknown = span.activity == Activity::other || span.activity == Activity::unrecorded;
      is_unknown ? add_with_submission(span, submissions[rank], spans) : spans.push_back(span);
    }
    trace.submitters[rank] = std::move(spans);
  }
}

}  // namespace startile::detail
