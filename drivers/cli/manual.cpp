#include "drivers/cli/manual.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

namespace startile::detail {
namespace {

constexpr auto about_operands =
    "An operand is a file (.npy, .npz, .mat, .petsc, .mtx, .mtx.gz, .csv, .tsv, .txt),\n"
    "a part of one (system.mat:A, arrays.npz:b, system.petsc:1, data.csv:x1,x2),\n"
    "or a generator (random:N, random:MxN, spd:N, laplace7:N, laplace27:N).";

constexpr auto man_description = R"(.SH DESCRIPTION
Startile multiplies matrices and solves linear systems on every core, GPU and rank that it is given.
Each command runs alone or under
.BR mpirun (1).
.PP
)";

constexpr auto man_environment = R"(.SH ENVIRONMENT
.TP
.BI STARTILE_ NAME
The option of that name, in capitals and with underscores:
.B STARTILE_MAX_ITERATIONS
for
.BR \-\-max\-iterations .
The command line beats the environment, which beats the file of
.BR \-\-config .
.TP
.BR STARPU_SCHED ", " STARPU_NCPU ", " STARPU_NCUDA
The scheduler, and each rank's CPU workers and GPUs.
These and StarPU's other variables win over Startile's defaults.
)";

/// Text that roff shows as it is, so that an option or an example can be pasted into a shell.
std::string roff(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '.' && (escaped.empty() || escaped.back() == '\n')) escaped += "\\&";
    switch (c) {
      case '\\':
        escaped += "\\e";
        break;
      case '-':
        escaped += "\\-";
        break;
      case '\'':
        escaped += "\\(aq";
        break;
      default:
        escaped += c;
    }
  }
  return escaped;
}

std::string man_bold(std::string_view text) { return "\\fB" + roff(text) + "\\fR"; }

std::string man_option(const OptionSpec& spec) {
  std::vector<std::string> names = spellings_of(spec);
  for (std::string& name : names) name = man_bold(name);
  const std::string value = spec.value.empty() ? "" : " \\fI" + roff(spec.value) + "\\fR";
  return fmt::format(".TP\n{}{}\n{}\n", fmt::join(names, ", "), value, roff(spec.help));
}

bool lists_option(const std::vector<OptionSpec>& options, const OptionSpec& spec) {
  return std::find(options.begin(), options.end(), spec) != options.end();
}

/// Those that mean the same in several commands, and are therefore explained once.
std::vector<OptionSpec> common_options(const std::vector<Command>& commands) {
  std::vector<OptionSpec> common;
  for (const Command& command : commands) {
    for (const OptionSpec& spec : command.options) {
      const auto has_it = [&](const Command& other) { return lists_option(other.options, spec); };
      if (std::count_if(commands.begin(), commands.end(), has_it) > 1 && !lists_option(common, spec)) {
        common.push_back(spec);
      }
    }
  }
  return common;
}

std::string man_command(const Command& command, const std::vector<OptionSpec>& common) {
  std::string text = fmt::format(".SS {}\n{}\n", roff(usage_of(command)), roff(command.summary));
  std::vector<std::string> shared;
  for (const OptionSpec& spec : command.options) {
    if (lists_option(common, spec)) {
      shared.push_back(man_bold("--" + long_name(spec)));
    } else {
      text += man_option(spec);
    }
  }
  if (!shared.empty()) text += fmt::format(".PP\nCommon options: {}.\n", fmt::join(shared, ", "));
  return text + fmt::format(".PP\nExample:\n.RS\n.EX\n{}\n.EE\n.RE\n", roff(command.example));
}

std::string man_exit_status() {
  const auto entry = [](int code, std::string_view meaning) { return fmt::format(".TP\n.B {}\n{}\n", code, meaning); };
  return ".SH EXIT STATUS\nAll ranks exit with the same code.\n" + entry(exit_success, "success") +
         entry(exit_system_failure, "a failure of the system: disk, memory or device") +
         entry(exit_bad_input, "a wrong option, or an unreadable or ill-shaped input") +
         entry(exit_numerical_failure, "a numerical failure; the report is still printed") +
         entry(exit_stopped, "SIGTERM stopped the run, once it had saved a checkpoint");
}

}  // namespace

std::vector<OptionSpec> program_options() {
  return {{"help,h", "", "list the commands, or after a command its options"},
          {"version", "", "print the version"},
          {"man", "", "print the man page"},
          {"completion", "bash|zsh|fish", "print the completion script for a shell"}};
}

std::vector<std::string> spellings_of(const OptionSpec& spec) {
  const std::size_t comma = spec.name.find(',');
  if (comma == std::string::npos) return {"--" + spec.name};
  return {"-" + spec.name.substr(comma + 1), "--" + long_name(spec)};
}

std::string overview(const std::vector<Command>& commands) {
  std::size_t width = 0;
  for (const Command& command : commands) width = std::max(width, command.name.size());
  std::string text = "Usage: [mpirun -np N] startile COMMAND [operands] [options]\n\nCommands:\n";
  for (const Command& command : commands)
    text += fmt::format("  {:{}}  {}\n", command.name, width, headline_of(command));
  text += "\nWithout a command:\n";
  for (const OptionSpec& spec : program_options()) {
    text +=
        fmt::format("  {:28}{}\n", fmt::format("{} {}", fmt::join(spellings_of(spec), ", "), spec.value), spec.help);
  }
  return text + "\n" + about_operands +
         "\n'startile COMMAND --help' lists a command's options.\n\n"
         "Example:\n  startile gemm random:4096 random:4096 --check\n";
}

std::string man_page(const std::vector<Command>& commands) {
  // No date, so that a build can be reproduced. No hyphenation, which would cut options in two.
  std::string page = ".TH STARTILE 1 \"\" \"Startile " STARTILE_VERSION "\"\n.nr HY 0\n.nh\n.ad l\n";
  page += ".SH NAME\nstartile \\- matrix products and linear solvers on cores, GPUs and clusters\n.SH SYNOPSIS\n.nf\n";
  for (const Command& command : commands) page += roff("[mpirun -np N] ") + man_bold(usage_of(command)) + "\n";
  page += fmt::format(".fi\n{}{}\n.SH COMMANDS\n", man_description, roff(about_operands));
  const std::vector<OptionSpec> common = common_options(commands);
  for (const Command& command : commands) page += man_command(command, common);
  page += ".SH COMMON OPTIONS\n";
  for (const OptionSpec& spec : common) page += man_option(spec);
  page += ".SH OPTIONS WITHOUT A COMMAND\n";
  for (const OptionSpec& spec : program_options()) page += man_option(spec);
  return page + man_environment + man_exit_status() +
         ".SH SEE ALSO\n.BR mpirun (1),\nand the manual in\n.I share/doc/startile\nunder the installation's prefix.\n";
}

}  // namespace startile::detail
