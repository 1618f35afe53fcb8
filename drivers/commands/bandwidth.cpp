#include "tasks/bandwidth/bandwidth.hpp"

#include <algorithm>
#include <atomic>

#include "config/gpu/gpu_transfer.hpp"
#include "drivers/cli/byte_size.hpp"
#include "drivers/commands/job.hpp"
#include "drivers/report/progress.hpp"
#include "drivers/report/transfer_table.hpp"

namespace startile::detail {
namespace {

constexpr Index one_double = sizeof(double);

Index vector_bytes(std::string_view text) {
  const std::optional<Index> bytes = parse_byte_size(text);
  if (!bytes) refuse("--sizes takes sizes and ranges such as 64K,1M..16M, not {}", quote(text));
  if (*bytes == 0 || *bytes % one_double != 0) {
    refuse("--sizes: {} is not a positive multiple of 8 bytes, the size of an element", quote(text));
  }
  if (*bytes >= Index{1} << 31U) refuse("--sizes: {} is too large; StarPU-MPI sends less than 2G at once", quote(text));
  return *bytes;
}

/// "64K,1M..4M" is 64K, 1M, 2M and 4M.
std::vector<Index> sizes_in(std::string_view list) {
  std::vector<Index> sizes;
  for (std::size_t start = 0; start <= list.size();) {
    const std::string_view item = list.substr(start, list.find(',', start) - start);
    start += item.size() + 1;
    const std::size_t dots = item.find("..");
    const Index first = vector_bytes(item.substr(0, dots));
    const Index last = dots == std::string_view::npos ? first : vector_bytes(item.substr(dots + 2));
    if (last < first) refuse("--sizes: the range {} ends below its start", quote(item));
    for (Index bytes = first; bytes <= last; bytes *= 2) sizes.push_back(bytes);
  }
  std::sort(sizes.begin(), sizes.end());
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

std::optional<int> wished_peer(const Options& options, int ranks) {
  const std::optional<Index> peer = options.integer("peer", 1);
  if (peer && *peer >= ranks) refuse("--peer is {}, but the last rank is {}", *peer, ranks - 1);
  return peer;
}

class BandwidthRun {
 public:
  BandwidthRun(const Options& options, std::shared_ptr<Context> context, std::vector<Index> sizes)
      : context_(std::move(context)),
        sizes_(std::move(sizes)),
        runs_(options.integer("repeat", 1).value_or(50)),
        has_gpu_(context_->world().any(is_first() && context_->starpu().cuda_workers() > 0)),
        shows_progress_(is_first() && !options.flag("quiet")) {
    const std::optional<int> peer = wished_peer(options, context_->ranks());
    if (context_->ranks() > 1) pair_.emplace(context_->world(), context_->node(), peer);
    if (!pair_ && !has_gpu_) {
      refuse("one rank without a GPU has nothing to transfer to; try 'mpirun -np 2 startile bandwidth'");
    }
    // A vector and room for what arrives. MPI may keep such room of its own for a one-sided transfer.
    const Index vectors = in_pair() ? 2 : is_first() ? 1 : 0;
    context_->memory().require(static_cast<double>(vectors * sizes_.back()),
                               "timing vectors of " + format_byte_size(sizes_.back()));
  }

  /// Collective. Only rank 0's table is complete.
  TransferTable measure() {
    TransferTable table;
    const ProgressLine line(shows_progress_, [this] { return "bandwidth: " + format_byte_size(now_at_); });
    while_others_sleep(context_->world(), [&] {
      if (in_pair()) between_ranks(table);
      if (has_gpu_ && is_first()) with_gpu(table);
    });
    return table;
  }

  void describe(Report& report) const {
    report.field("ranks", Index{context_->ranks()});
    report.field("repeat", runs_);
    if (pair_) {
      report.field("peer", Index{pair_->peer()});
      report.field("nodes", Index{pair_->on_one_node() ? 1 : 2});
      report.line("ranks", fmt::format("rank 0 adds its vector to that of rank {}, on {} node", pair_->peer(),
                                       pair_->on_one_node() ? "the same" : "another"));
    }
    if (has_gpu_ && is_first()) {
      report.field("gpu", name_of_first_gpu());
      report.line("GPU", name_of_first_gpu());
    }
    report.line("runs", fmt::format("the median of {}, after a warm-up", runs_));
  }

 private:
  [[nodiscard]] bool is_first() const { return context_->rank() == 0; }
  [[nodiscard]] bool in_pair() const { return pair_ && pair_->has_this_rank(); }

  /// The methods take turns at each size, so that a drift in the machine's speed hits them alike.
  void between_ranks(TransferTable& table) {
    const std::array<std::pair<RankMethod, TransferColumn>, 3> methods{
        {{RankMethod::starpu, {"ranks", "starpu", "StarPU-MPI"}},
         {RankMethod::two_sided, {"ranks", "two_sided", "two-sided MPI"}},
         {RankMethod::one_sided, {"ranks", "one_sided", "one-sided MPI"}}}};
    for (const auto& [method, column] : methods) {
      table.add_latency(column, time_latency(context_, *pair_, method, runs_));
    }
    for (const Index bytes : sizes_) {
      now_at_ = bytes;
      for (const auto& [method, column] : methods) {
        table.add_rate(column, bytes, time_accumulate(context_, *pair_, method, bytes / one_double, runs_));
      }
    }
  }

  void with_gpu(TransferTable& table) {
    const std::array<std::pair<GpuMethod, std::array<TransferColumn, 2>>, 2> methods{
        {{GpuMethod::starpu, {{{"to_gpu", "starpu", "StarPU to GPU"}, {"from_gpu", "starpu", "StarPU from GPU"}}}},
         {GpuMethod::cuda, {{{"to_gpu", "cuda", "CUDA to GPU"}, {"from_gpu", "cuda", "CUDA from GPU"}}}}}};
    for (const auto& [method, columns] : methods) {
      const auto times = time_gpu_transfers(*context_, method, 1, runs_);
      for (const int way : {0, 1}) table.add_latency(columns.at(way), times.at(way));
    }
    for (const Index bytes : sizes_) {
      now_at_ = bytes;
      for (const auto& [method, columns] : methods) {
        const auto times = time_gpu_transfers(*context_, method, bytes / one_double, runs_);
        for (const int way : {0, 1}) table.add_rate(columns.at(way), bytes, times.at(way));
      }
    }
  }

  std::shared_ptr<Context> context_;
  std::vector<Index> sizes_;
  Index runs_;
  bool has_gpu_;
  bool shows_progress_;
  std::optional<RankPair> pair_;
  std::atomic<Index> now_at_ = one_double;
};

int run_bandwidth(const Options& options) {
  std::vector<Index> sizes = sizes_in(options.text("sizes").value_or("1M..256M"));
  Job job(options, std::nullopt);
  const Runtime& runtime = job.runtime();
  BandwidthRun run(options, runtime.context(), std::move(sizes));
  const TransferTable table = run.measure();
  const std::string problem = runtime.context()->world().broadcast(table.problem());

  Report& report = job.report();
  run.describe(report);
  report.field("cpu_workers", Index{runtime.cpu_workers()});
  report.field("cuda_workers", Index{runtime.cuda_workers()});
  report.field("scheduler", runtime.scheduler());
  table.write_to(report);
  const std::string status = problem.empty() ? "ok" : "check_failed";
  report.field("status", status);
  if (!problem.empty()) report.field("message", problem);
  report.line("status", status);
  job.print_report();
  if (problem.empty()) return exit_success;
  if (runtime.rank() == 0) tell(problem);
  return exit_numerical_failure;
}

}  // namespace

Command bandwidth_command() {
  return {"bandwidth",
          {},
          "Measures transfer rates and latency between two ranks, and between main memory and a GPU.\n"
          "It times StarPU beside plain MPI and CUDA, and verifies what arrives.",
          "mpirun -np 2 startile bandwidth --sizes 64K,1M..16M",
          with_runtime_options({{"sizes", "LIST", "sizes such as 64K, and ranges that double (default 1M..256M)"},
                                {"repeat", "N", "timed runs at each size, after a warm-up (default 50)"},
                                {"peer", "RANK", "rank 0's partner (default: the first on another node, else 1)"}}),
          run_bandwidth};
}

}  // namespace startile::detail
