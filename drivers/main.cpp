#include <algorithm>
#include <csignal>
#include <optional>

#include "config/communicator.hpp"
#include "config/mpi_session.hpp"
#include "drivers/options.hpp"
#include "drivers/report.hpp"

namespace startile::detail {
namespace {

std::string overview(const std::vector<Command>& commands) {
  std::string text = "Usage: [mpirun -np N] startile COMMAND [operands] [options]\n\nCommands:\n";
  for (const Command& command : commands) {
    text += fmt::format("  {:11}{}\n", command.name, command.summary.substr(0, command.summary.find('\n')));
  }
  return text +
         "\nAn operand is a file (.npy, .npz, .mtx, .mtx.gz, .csv, .tsv, .txt)\n"
         "or a generator (random:N, random:MxN, spd:N, laplace7:N, laplace27:N).\n"
         "'startile COMMAND --help' lists a command's options.\n\n"
         "Example:\n  startile gemm random:4096 random:4096 --check\n";
}

bool is_help(const std::string& argument) { return argument == "--help" || argument == "-h"; }

int dispatch(const Communicator& world, std::vector<std::string> arguments) {
  const std::vector<Command> commands{gemm_command(),      cg_command(),    convert_command(),
                                      bandwidth_command(), trace_command(), info_command()};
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

int run(const std::vector<std::string>& arguments) {
  start_mpi();
  const Communicator world;
  int code = exit_success;
  try {
    code = dispatch(world, arguments);
  } catch (const Error& error) {
    if (world.rank() == 0) tell(error.what());
    code = dynamic_cast<const InputError*>(&error) != nullptr ? exit_bad_input : exit_system_failure;
  }
  world.barrier();  // a launcher kills all ranks when one exits with an error, so rank 0 must have had its say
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
