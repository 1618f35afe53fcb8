#include "data/trace/findings.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "config/message.hpp"
#include "data/trace/workload.hpp"

namespace startile::detail {
namespace {

/// A cost is reported from this share of the computing on, if it is also half that share of the whole run. Below
/// `least_seconds`, any disturbance could explain it.
constexpr double least_share = 0.2;
constexpr double least_seconds = 0.02;
/// Scheduling a task takes some microseconds, so one that is shorter than this should not be split.
constexpr double short_task = 2e-4;

Index power_of_two_up_to(double x) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(std::clamp(x, 1.0, 1e9))));
}

class Examiner {
 public:
  Examiner(const Trace& trace, const TraceSummary& summary)
      : trace_(trace), summary_(summary), load_(workload_of(trace, summary)) {}

  std::vector<Finding> findings() && {
    examine_kernels();
    examine_models();
    const bool spills = examine_disk();
    if (!spills) examine_overhead(), examine_gpu_transfers();
    examine_parallelism();
    if (trace_.ranks > 1) examine_balance(), examine_communication();
    std::ranges::stable_sort(findings_, std::greater(), &Finding::seconds);
    return std::move(findings_);
  }

 private:
  [[nodiscard]] bool matters(double seconds) const {
    return seconds >= std::max({least_seconds, least_share * load_.computing, least_share / 2 * load_.length});
  }
  /// For the costs of tasks and messages, which no run is without, and to which the trace itself adds.
  [[nodiscard]] bool exceeds(double seconds, double share_of_run) const {
    return seconds >= std::max(least_seconds, share_of_run * load_.length);
  }
  [[nodiscard]] double idle(IdleCause cause) const { return load_.idle.at(static_cast<std::size_t>(cause)); }
  [[nodiscard]] std::string share(double seconds) const { return format_share(seconds, load_.length); }

  /// "gemm works on 4 tiles".
  [[nodiscard]] std::string main_tiles() const {
    return fmt::format("{} works on {}", trace_.codelets[load_.codelet], counted(load_.tiles, "tile"));
  }

  /// The tile at which the main codelet would have `tiles` of them, as an option. It is empty without the run's tile.
  [[nodiscard]] std::string tile_for(double tiles) const {
    const double ratio = static_cast<double>(load_.tiles) / tiles;
    const double factor = !load_.is_dense && load_.tile_rows > 1 && load_.tile_cols == 1 ? ratio : std::sqrt(ratio);
    if (load_.tile == 0) return "";
    const Index tile = power_of_two_up_to(static_cast<double>(load_.tile) * factor);
    return (factor < 1 ? tile < load_.tile : tile > load_.tile) ? fmt::format("--tile {}", tile) : "";
  }
  [[nodiscard]] std::string smaller_tile() const {
    return tile_for(std::max(8.0 * load_.workers, 4.0 * static_cast<double>(load_.tiles)));
  }
  /// Only if that leaves each worker a few.
  [[nodiscard]] bool can_enlarge_tiles() const { return load_.tiles >= Index{8} * load_.workers; }
  [[nodiscard]] std::string larger_tile() const {
    return tile_for(std::min(8.0 * load_.workers, static_cast<double>(load_.tiles) / 4));
  }

  static std::string with_option(std::string_view advice, const std::string& option) {
    return fmt::format("{}: {}", advice, option.empty() ? "see --tile" : option);
  }

  void examine_kernels() {
    constexpr double least_speedup = 1.5;
    for (const TraceSummary::Codelet& codelet : summary_.codelets) {
      for (const auto& [index, seconds] : codelet.kernels) {
        const Trace::Kernel& kernel = trace_.kernels[index];
        const bool was_timed = kernel.speedup > 0;
        if (kernel.rival.empty() || (was_timed && kernel.speedup < least_speedup)) continue;
        const double of_run =
            std::max(seconds / load_.workers, codelet.critical_seconds * share_of(seconds, codelet.seconds));
        const double cost = of_run * (1 - 1 / (was_timed ? kernel.speedup : 2));
        if (!matters(was_timed ? cost : of_run)) continue;
        const std::string& name = trace_.codelets[codelet.index];
        const std::string option = fmt::format("--impl {}={}", name, kernel.rival);
        findings_.push_back(
            {"slow_kernel", cost, fmt::format("{} ran a slow kernel", name),
             fmt::format("its implementation {} took {} of all task time, at {}; {}", kernel.implementation,
                         format_share(seconds, summary_.work), format_rate(kernel.flops, kernel.bytes, seconds),
                         was_timed ? fmt::format("{} was {:.1f} times as fast in a trial after the run", kernel.rival,
                                                 kernel.speedup)
                                   : "a reference is written to be plain, not fast"),
             option, "choose the faster implementation: " + option});
      }
    }
  }

  /// Such a run tells little about later ones, so this is reported whatever it cost.
  void examine_models() {
    const std::string& scheduler = trace_.run.scheduler;
    if (!scheduler.starts_with("dm") && scheduler.find("dmda") == std::string::npos &&
        scheduler.find("heft") == std::string::npos)
      return;
    Index tasks = 0;
    double seconds = 0;
    double on_slower_kernels = 0;
    for (const TraceSummary::Codelet& codelet : summary_.codelets) {
      double best_pace = HUGE_VAL;
      for (const auto& [index, time] : codelet.kernels)
        best_pace = std::min(best_pace, share_of(time, trace_.kernels[index].bytes));
      for (const auto& [index, time] : codelet.kernels) {
        const Trace::Kernel& kernel = trace_.kernels[index];
        const double part = share_of(static_cast<double>(kernel.unpredicted_tasks), static_cast<double>(kernel.tasks));
        tasks += kernel.unpredicted_tasks;
        seconds += part * time;
        on_slower_kernels += part * (time - best_pace * kernel.bytes);
      }
    }
    if (seconds < least_seconds || seconds < least_share * summary_.work) return;
    findings_.push_back(
        {"uncalibrated_models", on_slower_kernels / load_.workers + take_idle(IdleCause::scheduling),
         "The performance models were not calibrated",
         fmt::format("{} placed {} without knowing their times, and those took {} of all task time", scheduler,
                     counted(tasks, "task"), format_share(seconds, summary_.work)),
         "",
         "run the same command again, with the same STARPU_PERF_MODEL_DIR: StarPU keeps its timings there, and needs "
         "ten for each shape of task"});
  }

  /// Idle time that a finding explains is not reported again.
  double take_idle(IdleCause cause) { return std::exchange(load_.idle.at(static_cast<std::size_t>(cause)), 0); }

  /// Copies also take the workers' cores, and the cap makes the tiles small, so a busy disk is enough.
  bool examine_disk() {
    double read = 0;
    double written = 0;
    double busy = 0;
    for (std::size_t k = 0; k < trace_.buses.size(); ++k) {
      const bool reads = trace_.buses[k].from.starts_with("disk");
      if (!reads && !trace_.buses[k].to.starts_with("disk")) continue;
      (reads ? read : written) += static_cast<double>(summary_.buses[k].bytes);
      busy += summary_.buses[k].busy_seconds / trace_.ranks;
    }
    const double waiting = idle(IdleCause::transfer);
    const double cost = waiting + idle(IdleCause::scheduling) + idle(IdleCause::submission);
    if (read == 0 || !matters(std::max(cost, 4 * busy))) return false;
    const Index cap = trace_.run.memory_cap;
    const std::string option =
        cap > 0 ? fmt::format("--memory {}M",
                              std::max(4 * (cap >> 20U), static_cast<Index>(2 * written / trace_.ranks) >> 20U))
                : "";
    findings_.push_back(
        {"spilling", cost, "Tiles spilled to the disk",
         fmt::format("{} were written and {} read back, and workers waited for that for {} of the run",
                     format_bytes(written), format_bytes(read), share(waiting)),
         option,
         cap > 0
             ? fmt::format("raise the cap, as far as the machine has room, or else give --scratch a faster disk: {}",
                           option)
             : "allow more memory, or use a faster disk"});
    return true;
  }

  void examine_overhead() {
    const double scheduling = idle(IdleCause::scheduling);
    const double overhead = scheduling + idle(IdleCause::submission);
    if (load_.median_task < short_task) {
      // Between ranks, each small tile is a message too.
      const double cost = overhead + idle(IdleCause::message) - load_.imbalance;
      if (!can_enlarge_tiles() || !exceeds(cost, 0.3)) return;
      take_idle(IdleCause::message), take_idle(IdleCause::scheduling);
      const std::string option = larger_tile();
      findings_.push_back({"tiles_too_small", cost, "The tiles are too small for the cost of a task",
                           fmt::format("{}, a typical task lasts {}, and {} of the run went to submitting and "
                                       "scheduling tasks{}",
                                       main_tiles(), format_time(load_.median_task), share(cost),
                                       trace_.ranks > 1 ? " and messages" : ""),
                           option, with_option("take larger tiles", option)});
    } else if (matters(scheduling) && !trace_.run.scheduler.empty()) {
      const std::string better = load_.has_gpu ? "dmdas" : "lws";
      if (trace_.run.scheduler == better) return;
      findings_.push_back({"scheduler", scheduling, "The scheduler left workers idle",
                           fmt::format("under {}, workers were idle for {} of the run while tasks were ready",
                                       trace_.run.scheduler, share(scheduling)),
                           "STARPU_SCHED=" + better, "take the default scheduler: STARPU_SCHED=" + better});
    }
  }

  void examine_gpu_transfers() {
    const double waiting = idle(IdleCause::transfer);
    if (!load_.has_gpu || !matters(waiting)) return;
    const std::string option = can_enlarge_tiles() ? larger_tile() : "STARPU_SCHED=dmdar";
    findings_.push_back({"gpu_transfers", waiting, "The GPUs waited for their tiles",
                         fmt::format("they were idle for {} of the run while tiles were copied", share(waiting)),
                         option, with_option("do more work for each copy", option)});
  }

  void examine_parallelism() {
    // With few dense tiles, a wait for a message that is not yet on its way is one for another rank's task.
    const bool has_few = load_.is_dense && load_.tiles < Index{4} * load_.workers;
    const double across_ranks = has_few ? std::max(idle(IdleCause::message) - load_.in_flight, 0.0) : 0;
    const double cost =
        std::max(idle(IdleCause::dependency) + across_ranks, load_.critical - load_.work / load_.workers);
    if (load_.median_task < short_task || !matters(cost) || leaves_out_ranks()) return;
    lack_of_tiles_ = cost;
    const std::string option = smaller_tile();
    findings_.push_back({"too_few_tiles", cost, "There are too few tiles for the workers",
                         fmt::format("{}, so {} ran {:.1f} tasks at a time on average; the critical path allows {:.1f}",
                                     main_tiles(), counted(load_.workers, "worker"),
                                     share_of(load_.work, load_.computing), share_of(load_.work, load_.critical)),
                         option, with_option("take smaller tiles", option)});
  }

  [[nodiscard]] bool leaves_out_ranks() const {
    return trace_.run.grid_rows > 0 && Index{trace_.run.grid_rows} * trace_.run.grid_cols < trace_.ranks;
  }

  /// The grid that deals out the main codelet's tiles most evenly, if that is clearly better than the run's.
  [[nodiscard]] std::string better_grid() const {
    const auto largest_share = [&](int rows, int cols) {
      return static_cast<double>(ceil_div<Index>(load_.tile_rows, rows)) *
             static_cast<double>(ceil_div<Index>(load_.tile_cols, cols));
    };
    if (std::min(trace_.run.grid_rows, trace_.run.grid_cols) < 1) return "";
    double least = leaves_out_ranks() ? HUGE_VAL : 0.85 * largest_share(trace_.run.grid_rows, trace_.run.grid_cols);
    std::string option;
    for (int rows = 1; rows <= trace_.ranks; ++rows) {
      const int cols = trace_.ranks / rows;
      if (rows * cols != trace_.ranks || largest_share(rows, cols) >= least) continue;
      least = largest_share(rows, cols);
      option = fmt::format("--grid {}x{}", rows, cols);
    }
    return option;
  }

  void examine_balance() {
    if (!matters(load_.imbalance)) return;
    const auto [least, most] = std::ranges::minmax_element(load_.rank_work);
    const std::string grid = better_grid();
    const std::string option = grid.empty() ? smaller_tile() : grid;
    findings_.push_back({"imbalance", load_.imbalance, "The ranks have unequal work",
                         fmt::format("each worker of rank {} computed for {}, but each of rank {} for {}",
                                     most - load_.rank_work.begin(), format_time(*most),
                                     least - load_.rank_work.begin(), format_time(*least)),
                         option,
                         with_option(grid.empty() ? "take smaller tiles, which deal out more evenly"
                                                  : "take a grid that gives all ranks their share",
                                     option)});
  }

  /// A message also passes through StarPU's progress thread. That looks like scheduling, and counts where tasks are
  /// short.
  void examine_communication() {
    const double for_work = std::max({load_.imbalance, lack_of_tiles_, load_.critical - load_.work / load_.workers});
    const double awaited = idle(IdleCause::message) - for_work;
    const double waiting = awaited + (load_.median_task < short_task ? idle(IdleCause::scheduling) : 0);
    if (trace_.messages.empty() || !(exceeds(awaited, 0.3) || exceeds(waiting, 0.5))) return;
    const bool share_hosts = trace_.run.hosts > 0 && trace_.run.hosts < trace_.ranks;
    const bool runs_cg = std::ranges::count(trace_.codelets, "cg_direction") > 0;
    const std::string option = share_hosts ? fmt::format("mpirun -np {}", trace_.run.hosts)
                               : runs_cg   ? "--variant pipelined"
                                           : fmt::format("mpirun -np {}", trace_.ranks / 2);
    findings_.push_back(
        {"communication", waiting, "Communication took much of the time",
         fmt::format("workers were idle for {} of the run while {} carried {}", share(waiting),
                     counted(std::ssize(trace_.messages), "message"),
                     format_bytes(static_cast<double>(summary_.bytes))),
         option,
         with_option(share_hosts ? "run one rank on each node, whose workers share their tiles without messages"
                     : runs_cg   ? "overlap CG's sums with its products"
                                 : "give each rank more work",
                     option)});
  }

  const Trace& trace_;
  const TraceSummary& summary_;
  Workload load_;
  double lack_of_tiles_ = 0;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> find_costs(const Trace& trace, const TraceSummary& summary) {
  return trace.tasks.empty() ? std::vector<Finding>() : Examiner(trace, summary).findings();
}

}  // namespace startile::detail
