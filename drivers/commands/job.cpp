#include "drivers/commands/job.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <sstream>

#include "codelets/registry/registry.hpp"
#include "config/runtime/context.hpp"
#include "config/timeline/timeline.hpp"
#include "drivers/cli/byte_size.hpp"
#include "drivers/report/progress.hpp"
#include "startile/codelets/implementations.hpp"

namespace startile::detail {
namespace {

std::vector<OptionSpec> joined(std::vector<OptionSpec> first, std::initializer_list<OptionSpec> second) {
  first.insert(first.end(), second);
  return first;
}

Layout layout_from(const Options& options) {
  const auto [rows, cols] = options.pair("grid").value_or(std::pair{0, 0});
  return {options.integer("tile", 1).value_or(0), {rows, cols}};
}

TableHints table_hints_from(const Options& options) {
  const auto answer = [&](const std::string& name) {
    return options.text(name) ? std::optional(options.flag(name)) : std::nullopt;
  };
  return {options.choice<char>("delimiter",
                               {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"bar", '|'}, {"space", ' '}}),
          answer("header"), answer("index-column"), options.flag("decimal-comma")};
}

/// Each --impl as a codelet and a name, weakest first.
std::vector<std::pair<std::string, std::string>> selections_from(const Options& options) {
  std::vector<std::pair<std::string, std::string>> selections;
  for (const std::string& list : options.texts("impl")) {
    std::istringstream items(list);
    for (std::string item; std::getline(items, item, ',');) {
      const std::size_t equals = item.find('=');
      if (equals == std::string::npos || equals + 1 == item.size()) {
        refuse("--impl takes CODELET=NAME, not {}; 'startile info' lists both", quote(item));
      }
      selections.emplace_back(item.substr(0, equals), item.substr(equals + 1));
    }
  }
  return selections;
}

Index memory_from(const Options& options) {
  const std::optional<std::string> text = options.text("memory");
  const std::optional<Index> bytes = text ? parse_byte_size(*text) : std::nullopt;
  if (text && bytes.value_or(0) == 0) refuse("--memory takes a size such as 256M or 4G, not {}", quote(*text));
  return bytes.value_or(0);
}

bool compares_implementations(const std::string& scheduler) {
  return scheduler.starts_with("dm") || scheduler == "pheft" || scheduler.starts_with("modular-");
}

Runtime start_runtime(const Options& options, ScopedEnvironment& variables) {
  for (const auto& [name, value] : options.scheduler_variables()) variables.set_default(name, value);
  const auto selections = selections_from(options);
  const std::map<std::string, std::string> strongest(selections.rbegin(), selections.rend());
  const bool automatic =
      std::any_of(strongest.begin(), strongest.end(), [](const auto& entry) { return entry.second == "auto"; });
  Runtime runtime({.scheduler = automatic ? "dmdas" : "",
                   .trace = options.text("trace").value_or(""),
                   .memory = memory_from(options),
                   .scratch = options.text("scratch").value_or("")});
  // The library gives its caller's thread back, but this one has nothing else to do.
  if (!environment("STARPU_MAIN_THREAD_BIND")) runtime.context()->starpu().cores().confine_caller();
  for (const std::string& path : options.texts("plugin")) load_plugin(runtime, path);
  for (const auto& [codelet, name] : selections) select_implementation(runtime, codelet, name);
  if (automatic && !compares_implementations(runtime.scheduler()) && runtime.rank() == 0) {
    tell(fmt::format("warning: scheduler {} does not compare implementations, so auto runs the default; try dmdas",
                     runtime.scheduler()));
  }
  return runtime;
}

struct DiskTraffic {
  Index read = 0;
  Index written = 0;
};

/// So far, over all ranks.
DiskTraffic disk_traffic(const Context& context) {
  if (context.scratch() == nullptr) return {};
  return {context.world().sum(context.scratch()->bytes_read()),
          context.world().sum(context.scratch()->bytes_written())};
}

Report::Counts task_counts(const Communicator& world) {
  Report::Counts counts;
  for (const auto& [name, codelet] : all_codelets()) {
    for (const Implementation& implementation : codelet->implementations()) {
      const Index tasks = world.sum(implementation.tasks_run.load());
      if (tasks > 0) counts[name][implementation.name] = tasks;
    }
  }
  return counts;
}

/// "gemm=blis 40, gemm=openblas 24", for the codelets that --impl named.
std::string describe_selections(const Report::Counts& counts) {
  std::vector<std::string> parts;
  for (const auto& [name, codelet] : all_codelets()) {
    if (codelet->selected() == nullptr && !codelet->automatic()) continue;
    if (!counts.contains(name)) {
      parts.push_back(name + " none");
      continue;
    }
    for (const auto& entry : counts.at(name)) parts.push_back(fmt::format("{}={} {}", name, entry.first, entry.second));
  }
  return format_list(parts);
}

}  // namespace

std::vector<OptionSpec> with_runtime_options(std::vector<OptionSpec> own) {
  return joined(std::move(own),
                {{"impl", "CODELET=NAME", "choose an implementation, or with auto let the scheduler; may be repeated"},
                 {"plugin", "LIB", "load more implementations from a shared library; may be repeated"},
                 {"trace", "DIR", "record a trace there, for 'startile trace DIR'"},
                 {"json", "", "print the report as one JSON object"},
                 {"config", "FILE", "read options from an INI file"},
                 {"quiet", "", "show no progress line"}});
}

std::vector<OptionSpec> with_matrix_options(std::vector<OptionSpec> own) {
  return with_runtime_options(joined(
      std::move(own), {{"type", "f32|f64|c64|c128", "default: the widest among the input files, else f64"},
                       {"tile", "N", "tile edge, or rows in a sparse block (default: chosen)"},
                       {"grid", "PxQ", "process grid"},
                       {"seed", "N", "seed of the generators (default 0)"},
                       {"memory", "SIZE", "cap each rank's memory for dense matrices, such as 4G; the rest spills"},
                       {"scratch", "DIR", "where it spills to (default $TMPDIR, else /var/tmp)"},
                       {"header", "yes|no", "in a table: whether a first row of numbers is a heading"},
                       {"index-column", "yes|no", "in a table: whether the first column labels the rows"},
                       {"delimiter", "NAME", "in a table: comma, semicolon, tab, bar or space"},
                       {"decimal-comma", "", "in a table: 1,5 is one number"},
                       {"sparse-triplets", "", "the first operand is a table of row, column, value"},
                       {"index-base", "0|1", "what those indices count from (default 1, unless one is 0)"}}));
}

std::vector<OptionSpec> with_operation_options(std::vector<OptionSpec> own) {
  return with_matrix_options(
      joined(std::move(own), {{"output,o", "FILE", "save the result; the extension picks the format"},
                              {"check", "", "verify the result independently; a failure exits 3"},
                              {"repeat", "N", "one warm-up, then N timed runs"}}));
}

std::vector<OptionSpec> with_checkpoint_options(std::vector<OptionSpec> own) {
  return with_operation_options(joined(
      std::move(own), {{"checkpoint", "DIR", "save progress there; the same command resumes from it"},
                       {"checkpoint-every", "SECONDS", "how often (default 600); also on SIGUSR1 and SIGTERM"}}));
}

Job::Job(const Options& options, std::optional<std::string> output)
    : command_(options.command()),
      output_(std::move(output)),
      json_(options.flag("json")),
      quiet_(options.flag("quiet")),
      check_(options.flag("check")),
      repeat_(options.integer("repeat", 1).value_or(0)),
      seed_(options.integer("seed", 0).value_or(0)),
      type_(options.choice<ScalarType>(
          "type",
          {{"f32", ScalarType::f32}, {"f64", ScalarType::f64}, {"c64", ScalarType::c64}, {"c128", ScalarType::c128}})),
      layout_(layout_from(options)),
      table_hints_(table_hints_from(options)),
      runtime_(start_runtime(options, scheduler_variables_)) {
  if (output_) check_output(runtime_, *output_);
  const std::string warning = runtime_.warning();
  if (runtime_.context()->world().min(warning.empty() ? runtime_.ranks() : runtime_.rank()) == runtime_.rank()) {
    tell("warning: " + warning);
  }
  report_.field("command", command_);
  const double interval = options.tolerance("checkpoint-every").value_or(600);
  if (const auto folder = options.text("checkpoint")) {
    if (repeat_ > 0) refuse("--repeat times whole runs, so it cannot go with --checkpoint");
    checkpoint_.emplace(runtime_, *folder, interval);
    if (layout_.tile == 0) layout_.tile = checkpoint_->tile();
  }
}

Operand Job::open(const std::string& name, std::uint32_t stream, Wish wish, const Operand* a) {
  return open_as(name, stream, {table_hints_, std::move(wish), a != nullptr ? a->file() : nullptr});
}

Operand Job::open_first(const Options& options, const std::string& role) {
  const LoadOptions load{options.flag("sparse-triplets"), options.choice<int>("index-base", {{"0", 0}, {"1", 1}}),
                         options.flag("intercept")};
  return open_as(options.operands()[0], 0, request_from(load, role, table_hints_));
}

std::optional<Operand> Job::open_right_side(const Options& options, const Operand& a) {
  std::optional<std::string> name;
  if (options.operands().size() > 1) {
    name = options.operands()[1];
  } else if (a.file() != nullptr) {
    name = a.file()->path_of_right_side();
  }
  if (!name) return std::nullopt;
  return open(*name, 1, {"b", a.info().rows}, &a);
}

Operand Job::open_as(const std::string& name, std::uint32_t stream, const FileRequest& request) {
  std::optional<Operand> operand;
  phase("load", [&] { operand.emplace(runtime_, name, seed_, stream, request); });
  if (operand->is_sparse()) sparse_operands_.push_back(operand->describe());
  return *operand;
}

ScalarType Job::choose_type(std::initializer_list<const Operand*> operands, bool needs_complex) {
  std::optional<ScalarType> of_files;
  for (const Operand* operand : operands) {
    if (operand == nullptr || !operand->info().type) continue;
    const ScalarType type = *operand->info().type;
    if (type_ && has_imaginary_part(type) && !has_imaginary_part(*type_)) {
      refuse("{} is complex, and --type {} would drop its imaginary parts", operand->name(), name_of(*type_));
    }
    of_files = widest(type, of_files.value_or(type));
  }
  if (type_ && needs_complex && !has_imaginary_part(*type_)) refuse("a complex factor needs --type c64 or c128");
  if (!type_) type_ = widest(of_files.value_or(ScalarType::f64), needs_complex ? ScalarType::c64 : ScalarType::f32);
  check_selections(*type_);
  report_.field("type", std::string(name_of(*type_)));
  return *type_;
}

void Job::require_memory(double bytes, double tile_entries, std::string_view if_sparse) const {
  const std::string in_dense_form = fmt::format("this job, with {} in dense form,", format_list(sparse_operands_));
  const std::size_t element_size = visit_scalar(*type_, [](auto zero) { return sizeof zero; });
  runtime_.context()->memory().require_tiles(bytes, tile_entries, element_size,
                                             sparse_operands_.empty() ? "this job" : in_dense_form,
                                             sparse_operands_.empty() ? "" : if_sparse);
}

double Job::timed(const std::function<void()>& step, const std::function<std::string()>& progress) {
  const ProgressLine line(!quiet_ && runtime_.rank() == 0, progress);
  runtime_.wait();
  const auto start = std::chrono::steady_clock::now();
  step();
  runtime_.wait();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  return runtime_.context()->world().max(elapsed.count());
}

void Job::phase(const std::string& name, const std::function<void()>& step) {
  const TracedPhase phase(name == "setup" ? "set-up" : name, name == "load"    ? Activity::reading
                                                             : name == "setup" ? Activity::set_up
                                                             : name == "check" ? Activity::checking
                                                                               : Activity::writing);
  seconds_[name] += timed(step, [&] { return command_ + ": " + name; });
}

double Job::measure(const std::function<void()>& reset, const std::function<void()>& operation,
                    const std::function<std::string()>& progress) {
  const Context& context = *runtime_.context();
  Index sent_before = 0;
  DiskTraffic disk_before;
  std::vector<double> times;
  for (Index run = 0; run <= repeat_; ++run) {
    if (run > 0) reset();
    runtime_.wait();
    sent_before = context.bytes_sent();
    disk_before = disk_traffic(context);
    const std::string label = repeat_ == 0 ? ""
                              : run == 0   ? " (warm-up)"
                                           : fmt::format(" (run {} of {})", run, repeat_);
    const double seconds = timed(operation, [&] { return command_ + label + ": " + progress(); });
    if (run > 0 || repeat_ == 0) times.push_back(seconds);
  }
  std::sort(times.begin(), times.end());
  const double median = (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
  report_.field("seconds", median);
  report_.field("seconds_min", times.front());
  report_.field("seconds_max", times.back());
  report_.field("bytes_sent", context.world().sum(context.bytes_sent() - sent_before));
  report_.line("time",
               fmt::format("{:.4g} s", median) + (repeat_ > 1 ? fmt::format(" (median of {}, from {:.4g} to {:.4g})",
                                                                            repeat_, times.front(), times.back())
                                                              : ""));
  const DiskTraffic disk = disk_traffic(context);
  report_.field("bytes_read", disk.read - disk_before.read);
  report_.field("bytes_written", disk.written - disk_before.written);
  if (context.scratch() != nullptr) {
    report_.line("disk", fmt::format("{} read and {} written, in {}",
                                     format_bytes(static_cast<double>(disk.read - disk_before.read)),
                                     format_bytes(static_cast<double>(disk.written - disk_before.written)),
                                     context.scratch()->folder()));
  }
  return median;
}

void Job::report_resumption(const std::string& unit) {
  const Index count = checkpoint_ ? checkpoint_->resumed_from() : 0;
  report_.field("resumed_from", count);
  if (count > 0) report_.line("resumed", fmt::format("after {}, from a checkpoint", counted(count, unit)));
}

Index Job::tasks_run(const std::string& codelet) {
  Index tasks = 0;
  for (const Implementation& implementation : all_codelets().at(codelet)->implementations())
    tasks += implementation.tasks_run;
  return tasks;
}

bool Job::selects(const std::string& codelet) {
  return all_codelets().at(codelet)->selected() != nullptr || all_codelets().at(codelet)->automatic();
}

bool Job::verify(const std::function<CheckResult()>& check) {
  CheckResult result;
  phase("check", [&] { result = check(); });
  report_.field("check_error", result.error_ratio);
  report_.line("check", fmt::format("{}: the error is {:.2g} of what is allowed", result.passed() ? "passed" : "failed",
                                    result.error_ratio));
  return result.passed();
}

int Job::finish(const Layout& layout, const std::string& status, const std::string& problem) {
  const Communicator& world = runtime_.context()->world();
  std::vector<std::string> phases;
  for (const std::string name : {"load", "setup", "check", "save"}) {
    if (seconds_.contains(name)) phases.push_back(fmt::format("{} {:.3g} s", name, seconds_[name]));
    report_.field(name + "_seconds", seconds_[name]);
  }
  const std::string grid = fmt::format("{}x{}", layout.grid.rows, layout.grid.cols);
  report_.field("tile", layout.tile);
  report_.field("grid", grid);
  report_.field("ranks", Index{runtime_.ranks()});
  report_.field("cpu_workers", Index{runtime_.cpu_workers()});
  report_.field("cuda_workers", Index{runtime_.cuda_workers()});
  report_.field("scheduler", runtime_.scheduler());
  const Report::Counts counts = task_counts(world);
  report_.field("implementations", counts);
  report_.field("peak_memory_bytes", static_cast<Index>(world.max(peak_resident_bytes())));
  report_.field("status", status);
  if (!problem.empty()) report_.field("message", problem);

  report_.line("besides", format_list(phases));
  report_.line("ran on", fmt::format("{} ({}), {}, {}, scheduler {}, tile {}", counted(runtime_.ranks(), "rank"), grid,
                                     counted(runtime_.cpu_workers(), "CPU worker"),
                                     counted(runtime_.cuda_workers(), "GPU"), runtime_.scheduler(), layout.tile));
  if (const std::string chosen = describe_selections(counts); !chosen.empty()) report_.line("tasks", chosen);
  if (seconds_["save"] > 0) report_.line("saved", *output_);
  Timeline::offer_layout(HUGE_VAL, layout.tile, layout.grid.rows, layout.grid.cols);
  if (Tracing::is_on()) report_.line("trace", Tracing::folder());
  report_.line("status", status);
  print_report();
  if (problem.empty()) return exit_success;
  if (runtime_.rank() == 0) tell(problem);
  return exit_numerical_failure;
}

void Job::print_report() const {
  runtime_.context()->world().together([&] {
    if (runtime_.rank() == 0) print(json_ ? report_.json() : report_.text());
  });
}

}  // namespace startile::detail
