#include <csignal>
#include <cstdlib>

#include "learning/cli/commands.hpp"
#include "learning/cli/messages.hpp"
#include "learning/cli/report.hpp"
#include "learning/data/refuse.hpp"

namespace startile::learning {
namespace {

constexpr int exit_system_failure = 1;
constexpr int exit_bad_input = 2;
constexpr int exit_stopped = 143;

std::string overview(const std::vector<Subcommand>& commands) {
  return fmt::format(
      "Usage: {}\n       {}\n\nTrains LSTMs and multi-layer perceptrons, on any number of ranks, and applies them.\n"
      "Add --help to a command for its options.\n\nExample:\n"
      "  startile-learn train x.npy y.npy --model lstm --hidden 100 --test xt.npy yt.npy -o model.npz\n"
      "  startile-learn predict model.npz new.npy -o scores.npy\n",
      commands[0].usage(), commands[1].usage());
}

int dispatch(const std::vector<std::string>& words) {
  const std::vector commands{train_command(), predict_command()};
  const std::string name = words.empty() ? "" : words[0];
  const auto command = std::ranges::find(commands, name, &Subcommand::name);
  if (name == "--version" || name == "help" ||
      std::ranges::count(words, "--help") + std::ranges::count(words, "-h") > 0) {
    print(name == "--version"         ? "startile-learn " STARTILE_VERSION "\n"
          : command == commands.end() ? overview(commands)
                                      : command->help());
    return 0;
  }

  std::optional<Arguments> arguments;
  try {
    if (command == commands.end())
      refuse("the command must be train or predict, not {:?}; see 'startile-learn --help'", name);
    arguments.emplace(*command, std::vector(words.begin() + 1, words.end()));
  } catch (const InputError&) {
    const Runtime starts_mpi({.cpu_workers = 1, .cuda_workers = 0});  // so that one rank tells of it
    throw;
  }
  Runtime runtime({.trace = arguments->text("trace").value_or("")});
  if (!runtime.warning().empty()) warn(runtime, runtime.warning());
  const int code = command->run(runtime, *arguments);
  runtime.close();
  return code;
}

bool is_mpi_running() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

/// Every rank has the same error. A launcher kills all ranks when one exits with an error, so they wait for rank 0.
int end_with(const Error& error) {
  int rank = 0;
  if (is_mpi_running()) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) tell(error.what());
  if (is_mpi_running()) MPI_Barrier(MPI_COMM_WORLD);
  if (dynamic_cast<const Stopped*>(&error) != nullptr) return exit_stopped;
  return dynamic_cast<const InputError*>(&error) != nullptr ? exit_bad_input : exit_system_failure;
}

/// Any other exception may be one rank's alone. Without a handler it unwinds nothing, so no rank waits for another.
[[noreturn]] void end_alone() {
  try {
    if (std::current_exception()) std::rethrow_exception(std::current_exception());
  } catch (const std::exception& error) {
    tell(dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what());
  }
  std::_Exit(exit_system_failure);
}

}  // namespace
}  // namespace startile::learning

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): see end_alone
  std::set_terminate(startile::learning::end_alone);
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // so that a write past `ulimit -f` fails with a message
  try {
    return startile::learning::dispatch({argv + 1, argv + argc});
  } catch (const startile::Error& error) {
    return startile::learning::end_with(error);
  }
}
