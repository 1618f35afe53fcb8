#include "config/starpu/model_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

#include "config/environment.hpp"
#include "config/gpu/gpus.hpp"
#include "config/message.hpp"
#include "config/starpu/model_files.hpp"

namespace startile::detail {
namespace {

/// The files that StarPU reads about the buses, and how many numbers each has at least.
constexpr std::array<std::pair<const char*, std::size_t>, 4> bus_kinds{
    {{"config", 2}, {"affinity", 0}, {"latency", 1}, {"bandwidth", 1}}};

/// As StarPU names this host in its files.
std::string model_host() {
  std::array<char, 64> host{};
  gethostname(host.data(), host.size() - 1);
  return environment("STARPU_HOSTNAME").value_or(std::string(host.data(), std::strcspn(host.data(), ".")));
}

std::optional<std::string> starpu_home() {
  for (const char* variable : {"XDG_CACHE_HOME", "STARPU_HOME", "HOME"}) {
    if (std::optional<std::string> home = environment(variable)) return home;
  }
  return std::nullopt;
}

/// Its name is no secret, so another user may have taken it.
std::string private_model_folder() {
  std::string folder = fmt::format("{}/startile-models-{}", environment("TMPDIR").value_or("/tmp"), getuid());
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  if (lstat(folder.c_str(), &status) == 0 && status.st_uid != geteuid()) {
    fail("{} belongs to another user; set STARPU_PERF_MODEL_DIR to a folder for StarPU's performance models", folder);
  }
  return folder;
}

/// With the kind of lock that StarPU takes.
bool lock_whole(std::FILE* file, int command, short type) {
  struct flock whole {};
  whole.l_type = type;
  whole.l_whence = SEEK_SET;
  while (fcntl(fileno(file), command, &whole) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

LockedFile open_locked(const std::filesystem::path& path, const char* mode, short type) {
  LockedFile file(std::fopen(path.c_str(), mode), std::fclose);
  if (file && !lock_whole(file.get(), F_SETLKW, type)) file.reset();
  return file;
}

/// Waits for a job that is writing the file. Empty if it cannot be read.
std::string read_model(const std::filesystem::path& path) {
  const LockedFile file = open_locked(path, "r", F_RDLCK);
  std::string text;
  std::array<char, 4096> piece{};
  while (const std::size_t count = file ? std::fread(piece.data(), 1, piece.size(), file.get()) : 0) {
    text.append(piece.data(), count);
  }
  return text;
}

/// A full disk fails this, and so does a network file system without locks.
bool takes_bytes_and_locks(const std::filesystem::path& path) {
  const LockedFile file(std::fopen(path.c_str(), "w"), std::fclose);
  return file && std::fputc('\n', file.get()) != EOF && std::fflush(file.get()) == 0 &&
         lock_whole(file.get(), F_GETLK, F_WRLCK);
}

}  // namespace

ModelFolder::ModelFolder() : host_(model_host()) {
  const std::optional<std::string> wished = environment("STARPU_PERF_MODEL_DIR");
  if (const std::optional<std::string> home = starpu_home(); home && !wished) {
    path_ = *home + "/.starpu/sampling";
    if (obstacle().empty()) return;
  }
  path_ = wished ? *wished : private_model_folder();
  if (const std::string problem = obstacle(); !problem.empty()) {
    fail("cannot keep StarPU's performance models in {} ({}); set STARPU_PERF_MODEL_DIR to a folder that can",
         path_.string(), problem);
  }
}

std::string ModelFolder::obstacle() const {
  // StarPU cuts paths off at 255 characters, and a model's name takes up to 80 of them.
  const std::size_t for_own_buses = visible_gpus().empty() ? 0 : 16;
  if (codelet_folder().string().size() + host_.size() + for_own_buses > 170) return "the path is too long for StarPU";
  const auto refusal = [](const std::filesystem::path& path) { return path.string() + ": " + std::strerror(errno); };
  for (const std::filesystem::path& folder : {path_, path_ / "bus", codelet_folder()}) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) return error.message();
    if (access(folder.c_str(), R_OK | W_OK | X_OK) != 0) return refusal(folder);
  }
  std::vector<std::filesystem::path> files = codelet_files();
  for (const auto& [kind, least] : bus_kinds) files.push_back(bus_file(kind));
  for (const std::filesystem::path& file : files) {
    if (access(file.c_str(), R_OK | W_OK) != 0 && errno != ENOENT) return refusal(file);
  }
  return takes_bytes_and_locks(bus_file("lock")) ? "" : refusal(bus_file("lock"));
}

void ModelFolder::describe_buses(const HostShape& shape, std::optional<int> gpu, bool anew) {
  const LockedFile lock = open_locked(bus_file("lock"), "a", F_WRLCK);
  with_own_buses_ = path_ / fmt::format("gpus-{}-{}-{}", shape.gpus, shape.numa_nodes, shape.cores);
  std::error_code error;
  std::filesystem::create_directories(with_own_buses_ / "bus", error);
  std::filesystem::create_directory_symlink("../codelets", with_own_buses_ / "codelets", error);
  const auto file = [&](const std::string& kind) { return with_own_buses_ / "bus" / (host_ + "." + kind); };
  const auto is_whole = [&](const auto& kind) { return is_whole_bus_file(read_model(file(kind.first)), kind.second); };
  const bool is_sound = std::all_of(bus_kinds.begin(), bus_kinds.end(), is_whole);
  const bool is_measured = is_sound && !anew && std::filesystem::exists(file("measured"), error);
  const std::optional<BusRate> rate = gpu && !is_measured ? measure_bus(*gpu) : std::nullopt;
  if (is_sound && !rate) return;

  std::map<std::string, std::string> texts = bus_files(shape, rate.value_or(BusRate()));
  if (rate) texts["measured"] = "";
  std::filesystem::remove(file("measured"), error);
  for (const auto& [kind, text] : texts) {
    std::ofstream out(file("new"));  // another job's StarPU may be reading the old one
    out << text << std::flush;
    if (out && std::rename(file("new").c_str(), file(kind).c_str()) == 0) continue;
    fail("cannot write {}: {}; set STARPU_PERF_MODEL_DIR to another folder", file(kind).string(), std::strerror(errno));
  }
}

LockedFile ModelFolder::mend() const {
  LockedFile lock = open_locked(bus_file("lock"), "a", F_WRLCK);
  std::error_code ignored;
  for (const std::filesystem::path& file : codelet_files()) {
    if (!is_whole_codelet_model(read_model(file))) std::filesystem::remove(file, ignored);
  }
  const auto is_whole = [&](const auto& kind) {
    return is_whole_bus_file(read_model(bus_file(kind.first)), kind.second);
  };
  if (has_own_buses() || std::all_of(bus_kinds.begin(), bus_kinds.end(), is_whole)) {
    lock.reset();
  } else {
    std::filesystem::remove(bus_file("config"), ignored);  // without which StarPU writes them all
  }
  return lock;
}

std::filesystem::path ModelFolder::bus_file(const std::string& kind) const {
  return path_ / "bus" / (host_ + "." + kind);
}

std::filesystem::path ModelFolder::codelet_folder() const {
  return path_ / "codelets" / std::to_string(codelet_model_version);
}

/// Those of other hosts and other programs are not ours to judge.
std::vector<std::filesystem::path> ModelFolder::codelet_files() const {
  std::vector<std::filesystem::path> files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(codelet_folder(), ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("startile_") && name.ends_with("." + host_)) files.push_back(entry.path());
  }
  return files;
}

}  // namespace startile::detail
