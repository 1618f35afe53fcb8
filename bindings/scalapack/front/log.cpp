#include "bindings/scalapack/front/log.hpp"

#include <mpi.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <string_view>

namespace startile::scalapack {
namespace {

struct Log {
  std::mutex mutex;
  std::map<std::string, Tally> tallies;
  std::set<std::string> warnings;
  pid_t printer = 0;  // so that a forked child prints nothing
};

/// Never destroyed, since a program may call ScaLAPACK from its own exit handlers.
Log& the_log() {
  static auto* log = new Log;
  return *log;
}

void print_tallies() {
  if (getpid() != the_log().printer) return;
  for (const auto& [name, tally] : the_log().tallies) {
    if (tally.taken + tally.passed == 0) continue;  // only ScaLAPACK's own routines called it
    static_cast<void>(std::fprintf(stderr, "startile: %s taken %" PRId64 " passed %" PRId64 "\n", name.c_str(),
                                   tally.taken.load(), tally.passed.load()));
  }
}

bool is_printer() {
  const char* wish = std::getenv("STARTILE_SCALAPACK_LOG");
  int has_mpi = 0;
  int rank = -1;
  MPI_Initialized(&has_mpi);
  if (has_mpi != 0) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank == 0 && wish != nullptr && std::string_view(wish) == "1";
}

}  // namespace

Tally& tally_of(const std::string& routine) {
  Log& log = the_log();
  const std::lock_guard lock(log.mutex);
  if (log.printer == 0 && is_printer() && std::atexit(print_tallies) == 0) log.printer = getpid();
  return log.tallies[routine];
}

void warn_once(const std::string& message) {
  const std::lock_guard lock(the_log().mutex);
  if (!the_log().warnings.insert(message.substr(0, message.find_first_of("0123456789"))).second) return;
  static_cast<void>(std::fprintf(stderr, "startile: warning: %s\n", message.c_str()));
}

}  // namespace startile::scalapack
