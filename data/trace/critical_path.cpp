#include "data/trace/critical_path.hpp"

#include <algorithm>

#include "config/message.hpp"

namespace startile::detail {

// Kahn's algorithm. Start times would not do: the ranks' clocks differ by more than a short task lasts.
std::vector<int> dependency_order(const std::vector<Trace::Node>& graph) {
  std::vector<int> awaited(graph.size());
  for (const Trace::Node& node : graph) {
    for (const int next : node.successors) ++awaited[next];
  }
  std::vector<int> order;
  for (int node = 0; node < std::ssize(graph); ++node) {
    if (awaited[node] == 0) order.push_back(node);
  }
  for (std::size_t done = 0; done < order.size(); ++done) {
    for (const int next : graph[order[done]].successors) {
      if (--awaited[next] == 0) order.push_back(next);
    }
  }
  if (order.size() != graph.size()) refuse("the trace is damaged: its tasks depend on each other in a circle");
  return order;
}

CriticalPath critical_path(const Trace& trace, const std::vector<int>& order) {
  constexpr int none = -1;
  std::vector<double> earliest_start(trace.graph.size());
  std::vector<int> previous(trace.graph.size(), none);
  CriticalPath path;
  int last = none;
  for (const int node : order) {
    double end = earliest_start[node];
    if (const std::optional<int> task = trace.graph[node].task) {
      end += trace.tasks[*task].end - trace.tasks[*task].start;
    }
    if (end > path.seconds) {
      path.seconds = end;
      last = node;
    }
    for (const int next : trace.graph[node].successors) {
      if (end <= earliest_start[next]) continue;
      earliest_start[next] = end;
      previous[next] = node;
    }
  }
  for (int node = last; node != none; node = previous[node]) {
    if (const std::optional<int> task = trace.graph[node].task) path.tasks.push_back(*task);
    if (trace.graph[node].message) ++path.messages;
  }
  std::reverse(path.tasks.begin(), path.tasks.end());
  return path;
}

}  // namespace startile::detail
