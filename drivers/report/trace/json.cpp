#include "drivers/report/trace/json.hpp"

#include <algorithm>

namespace startile::detail {
namespace {

void add_rate(Json& object, double flops, double bytes, double seconds) {
  if (flops > 0) object["gflops"] = share_of(flops, seconds) / 1e9;
  if (bytes > 0) object["bytes_per_second"] = share_of(bytes, seconds);
}

template <std::size_t Count>
Json by_name(const std::array<std::string_view, Count>& names, const std::array<double, Count>& seconds) {
  Json object = Json::object();
  for (std::size_t k = 0; k < Count; ++k) object[std::string(names[k])] = std::max(seconds[k], 0.0);
  return object;
}

Json run_object(const Trace::Run& run) {
  const auto if_known = [](const auto& value) {
    return value == std::decay_t<decltype(value)>() ? Json() : Json(value);
  };
  return {{"command", if_known(run.command)},
          {"scheduler", if_known(run.scheduler)},
          {"tile", if_known(run.tile)},
          {"grid", if_known(grid_of(run))}};
}

Json codelets_object(const Trace& trace, const TraceSummary& summary) {
  Json codelets = Json::object();
  for (const TraceSummary::Codelet& codelet : summary.codelets) {
    Json object{{"tasks", codelet.tasks},
                {"seconds", codelet.seconds},
                {"share", share_of(codelet.seconds, summary.work)},
                {"critical_path_seconds", codelet.critical_seconds}};
    add_rate(object, codelet.flops, codelet.bytes, codelet.seconds);
    for (const auto& [index, seconds] : codelet.kernels) {
      const Trace::Kernel& kernel = trace.kernels[index];
      Json& own = object["implementations"][kernel.implementation];
      own = {{"device", kernel.on_gpu ? "cuda" : "cpu"}, {"tasks", kernel.tasks}, {"seconds", seconds}};
      add_rate(own, kernel.flops, kernel.bytes, seconds);
    }
    codelets[trace.codelets[codelet.index]] = object;
  }
  return codelets;
}

Json phases_object(const Trace& trace, const TraceSummary& summary) {
  Json phases = Json::object();
  for (std::size_t k = 0; k < trace.phases.size(); ++k) {
    const auto& [seconds, tasks, task_seconds] = summary.phases[k];
    phases[trace.phases[k].name] = {{"seconds", seconds}, {"tasks", tasks}, {"task_seconds", task_seconds}};
  }
  return phases;
}

Json workers_list(const Trace& trace, const TraceSummary& summary) {
  Json workers = Json::array();
  for (std::size_t k = 0; k < trace.workers.size(); ++k) {
    const double busy = std::min(share_of(summary.workers[k].busy_seconds, summary.elapsed), 1.0);
    workers.push_back({{"rank", trace.workers[k].rank},
                       {"name", trace.workers[k].name},
                       {"tasks", summary.workers[k].tasks},
                       {"busy_seconds", summary.workers[k].busy_seconds},
                       {"busy_share", busy},
                       {"idle_share", 1 - busy},
                       {"idle_seconds", by_name(idle_cause_names, summary.workers[k].idle.all)}});
  }
  return workers;
}

Json buses_list(const Trace& trace, const TraceSummary& summary) {
  Json buses = Json::array();
  for (std::size_t k = 0; k < trace.buses.size(); ++k) {
    buses.push_back({{"rank", trace.buses[k].rank},
                     {"from", trace.buses[k].from},
                     {"to", trace.buses[k].to},
                     {"copies", trace.buses[k].copies.size()},
                     {"bytes", summary.buses[k].bytes},
                     {"busy_share", share_of(summary.buses[k].busy_seconds, summary.elapsed)}});
  }
  return buses;
}

Json pairs_object(const std::vector<Counterparts>& pairs) {
  Json object = Json::object();
  for (const auto& [name, places, seconds] : pairs)
    object[name] = {{"seconds", seconds}, {"ratio", seconds[0] > 0 ? Json(seconds[1] / seconds[0]) : Json()}};
  return object;
}

}  // namespace

Json summary_object(const Analysis& run) {
  const Trace& trace = run.trace;
  const TraceSummary& summary = run.summary;
  Json findings = Json::array();
  for (const auto& [kind, seconds, title, evidence, option, advice] : run.findings) {
    findings.push_back({{"kind", kind},
                        {"seconds", seconds},
                        {"title", title},
                        {"evidence", evidence},
                        {"option", option},
                        {"advice", advice}});
  }
  Json submitters = Json::array();
  for (const TraceSummary::ActivityTimes& times : summary.submitters)
    submitters.push_back(by_name(activity_names, times));
  Json transfers = Json::array();
  for (const auto& [ranks, traffic] : summary.traffic) {
    transfers.push_back(
        {{"from", ranks.first}, {"to", ranks.second}, {"messages", traffic.messages}, {"bytes", traffic.bytes}});
  }
  return {{"command", "trace"},
          {"folder", run.folder},
          {"run", run_object(trace.run)},
          {"findings", findings},
          {"ranks", trace.ranks},
          {"tasks", trace.tasks.size()},
          {"run_seconds", summary.length},
          {"elapsed_seconds", summary.elapsed},
          {"task_seconds", summary.work},
          {"critical_path_seconds", summary.path.seconds},
          {"critical_path_tasks", summary.path.tasks.size()},
          {"critical_path_messages", summary.path.messages},
          {"work_bound_seconds", summary.work_bound},
          {"bound_seconds", std::max(summary.work_bound, summary.path.seconds)},
          {"messages", trace.messages.size()},
          {"bytes", summary.bytes},
          {"codelets", codelets_object(trace, summary)},
          {"phases", phases_object(trace, summary)},
          {"submitters", submitters},
          {"workers", workers_list(trace, summary)},
          {"transfers", transfers},
          {"buses", buses_list(trace, summary)}};
}

std::string summary_json(const Analysis& run, const std::vector<std::string>& files) {
  Json object = summary_object(run);
  object["files"] = files;
  object["status"] = "ok";
  return dump(object) + "\n";
}

std::string comparison_json(const std::array<Analysis, 2>& runs) {
  return dump({{"command", "trace"},
               {"runs", {summary_object(runs[0]), summary_object(runs[1])}},
               {"codelets", pairs_object(pair_codelets(runs))},
               {"phases", pairs_object(pair_phases(runs))},
               {"status", "ok"}}) +
         "\n";
}

}  // namespace startile::detail
