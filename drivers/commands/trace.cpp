#include <filesystem>

#include "config/mpi/communicator.hpp"
#include "data/trace/converter.hpp"
#include "data/trace/load.hpp"
#include "drivers/cli/options.hpp"
#include "drivers/report/report.hpp"
#include "drivers/report/trace/analysis.hpp"

namespace startile::detail {
namespace {

Analysis analyse(const std::string& folder, Trace trace) {
  Analysis run{folder, std::move(trace), {}, {}};
  run.summary = summarise(run.trace);
  run.findings = find_costs(run.trace, run.summary);
  return run;
}

/// StarPU's converter takes several times as long as all else, so a large recording goes without unless it is asked
/// for.
std::vector<std::string> convert_if_wanted(const Options& options, const Recording& recording,
                                           const std::filesystem::path& output) {
  constexpr std::uintmax_t large = std::uintmax_t{400} << 20U;
  const bool is_easy = recording.bytes <= large && std::ssize(recording.files) <= most_ranks_to_convert();
  const bool is_named = options.text("convert").has_value();
  if (is_named ? options.flag("convert") : is_easy) return convert_recording(recording, output);
  remove_conversion(output);
  if (!is_named) tell("note: this trace is large, so paje.trace, dag.dot and the .rec files need --convert yes");
  return {};
}

void show_trace(const Options& options) {
  const std::string& folder = options.operands()[0];
  const std::filesystem::path output = options.text("output").value_or(folder);
  const bool json = options.flag("json");
  auto [trace, recording] = load_trace(folder);
  const Analysis run = analyse(folder, std::move(trace));
  std::error_code error;
  std::filesystem::create_directories(output, error);
  if (error) refuse("{}: cannot create the folder: {}", output.string(), error.message());
  std::vector<std::string> files =
      recording ? convert_if_wanted(options, *recording, output) : std::vector<std::string>();
  write_chrome_trace(run, output / "trace.json");
  write_page(run, output / "trace.html");
  files.insert(files.begin(), {"trace.html", "trace.json"});
  const std::string saved = fmt::format("in {}: {}", output.string(), format_list(files));
  for (std::string& file : files) file = output / file;
  print(json ? summary_json(run, files) : summary_text(run, saved));
}

void compare_traces(const Options& options) {
  if (options.text("output") || options.text("convert"))
    refuse("a comparison of two traces writes no files, so it takes neither -o nor --convert");
  const auto run_in = [](const std::string& folder) { return analyse(folder, load_trace(folder).trace); };
  const std::array runs{run_in(options.operands()[0]), run_in(options.operands()[1])};
  print(options.flag("json") ? comparison_json(runs) : comparison_text(runs));
}

int run_trace(const Options& options) {
  const Communicator world;
  world.together([&] {
    if (world.rank() == 0) options.operands().size() == 1 ? show_trace(options) : compare_traces(options);
  });
  return exit_success;
}

}  // namespace

Command trace_command() {
  return {
      "trace",
      {"DIR", "[DIR2]"},
      "Explains and draws a trace that --trace DIR recorded, or compares two.\n"
      "It lists what cost the most time, and what to change. It writes trace.html for a browser, trace.json for\n"
      "Perfetto, and paje.trace and dag.dot for ViTE and StarVZ. Two runs are set side by side, by codelet and phase.",
      "startile gemm random:4096 random:4096 --trace run1 && startile trace run1",
      {{"output,o", "DIR", "write the results there, instead of beside the trace"},
       {"convert", "yes|no", "whether to write the files for ViTE and StarVZ (default: unless the trace is large)"},
       {"json", "", "print the summary as one JSON object"},
       {"config", "FILE", "read options from an INI file"},
       {"quiet", "", "accepted as by the other commands; there is no progress line"}},
      run_trace};
}

}  // namespace startile::detail
