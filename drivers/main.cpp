#include <algorithm>
#include <csignal>
#include <optional>

#include "config/environment.hpp"
#include "config/memory/memory_budget.hpp"
#include "config/mpi/communicator.hpp"
#include "config/runtime/mpi_session.hpp"
#include "config/runtime/save_signals.hpp"
#include "config/trace/tracing.hpp"
#include "drivers/cli/completion.hpp"
#include "drivers/cli/manual.hpp"
#include "drivers/cli/options.hpp"
#include "drivers/report/report.hpp"
#include "drivers/report/saved_files.hpp"

namespace startile::detail {
namespace {

std::vector<Command> all_commands() {
  return {solve_command(),     gemm_command(),     cg_command(),   cgls_command(),
          recover_command(),   cholesky_command(), hpcg_command(), convert_command(),
          bandwidth_command(), trace_command(),    info_command()};
}

bool is_help(const std::string& argument) { return argument == "--help" || argument == "-h"; }

int dispatch(const Communicator& world, std::vector<std::string> arguments) {
  const std::vector<Command> commands = all_commands();
  const auto answer = [&](const std::string& text) {
    world.together([&] { print(world.rank() == 0 ? text : ""); });
    return exit_success;
  };
  if (arguments.empty()) refuse("no command given\n{}", overview(commands));
  if (arguments[0] == "help") arguments = {arguments.size() > 1 ? arguments[1] : "--help", "--help"};
  if (is_help(arguments[0])) return answer(overview(commands));
  if (arguments[0] == "--version") return answer("startile " STARTILE_VERSION "\n");

  std::vector<std::string> names;
  for (const Command& command : commands) {
    names.push_back(command.name);
    if (command.name != arguments[0]) continue;
    if (std::any_of(arguments.begin(), arguments.end(), is_help)) return answer(help_for(command));
    std::optional<Options> options;
    world.together([&] { options.emplace(command, commands, std::vector(arguments.begin() + 1, arguments.end())); });
    return command.run(*options);
  }
  refuse("there is no command {}; there are {}", quote(arguments[0]), format_list(names));
}

int exit_code_for(const Error& error) {
  if (dynamic_cast<const Stopped*>(&error) != nullptr) return exit_stopped;
  return dynamic_cast<const InputError*>(&error) != nullptr ? exit_bad_input : exit_system_failure;
}

/// The build asks for these texts, perhaps on a login node where MPI cannot start.
int print_for_installation(const std::vector<std::string>& arguments) {
  try {
    const bool manual = arguments[0] == "--man";
    if (arguments.size() != (manual ? 1 : 2)) refuse("usage: startile {}", manual ? "--man" : "--completion SHELL");
    print(manual ? man_page(all_commands()) : completion_script(all_commands(), arguments[1]));
    return exit_success;
  } catch (const Error& error) {
    tell(error.what());
    return exit_code_for(error);
  }
}

void start_mpi_for(const std::vector<std::string>& arguments, ScopedEnvironment& variables) {
  const std::vector<Command> commands = all_commands();
  for (const Command& command : commands) {
    if (command.prepare == nullptr || arguments.empty() || command.name != arguments[0]) continue;
    try {
      command.prepare(Options(command, commands, {arguments.begin() + 1, arguments.end()}), variables);
    } catch (const Error&) {
      break;  // it comes again when the ranks can agree on it
    }
  }
  require_room_for_threads(1);  // MPI would abort without a word about memory
  start_mpi();
}

int run(const std::vector<std::string>& arguments) {
  if (!arguments.empty() && (arguments[0] == "--man" || arguments[0] == "--completion")) {
    return print_for_installation(arguments);
  }
  ScopedEnvironment variables;
  start_mpi_for(arguments, variables);
  const Communicator world;
  int code = exit_success;
  try {
    Tracing::keep_losses();
    code = dispatch(world, arguments);
    world.together(Tracing::throw_loss);  // a trace is written only when StarPU stops
  } catch (const Error& error) {
    if (world.rank() == 0) tell(with_saved_files(error.what()));
    code = exit_code_for(error);
  }
  world.barrier();  // a launcher kills all ranks when one exits with an error, so rank 0 must have had its say
  if (code == exit_system_failure) exit_without_destructors(code);
  return code;
}

/// Any other exception may be one rank's alone. Without a handler it unwinds nothing, so no rank waits for another.
[[noreturn]] void end_on_exception() {
  try {
    if (std::current_exception()) std::rethrow_exception(std::current_exception());
  } catch (const std::bad_alloc&) {
    tell("out of memory");
  } catch (const std::exception& error) {
    tell(error.what());
  }
  abort_all_ranks(exit_system_failure);
}

}  // namespace
}  // namespace startile::detail

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): see end_on_exception
  std::set_terminate(startile::detail::end_on_exception);
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // so that a write past `ulimit -f` fails with a message
  return startile::detail::run({argv + 1, argv + argc});
}
