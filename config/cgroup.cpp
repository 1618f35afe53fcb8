#include "config/cgroup.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

namespace startile::detail {
namespace {

namespace fs = std::filesystem;

/// The folders of this process's group for a controller, and of all groups above it.
std::vector<fs::path> groups(const CgroupFiles& files, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream membership(files.membership);
  for (std::string line; std::getline(membership, line);) {  // "id:controllers:/path"
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    folders.push_back(unified ? files.root : files.root / controller);
    for (const fs::path& name : fs::path(line.substr(second + 1)).relative_path()) {
      folders.push_back(folders.back() / name);
    }
  }
  return folders;
}

/// The numbers at the start of a file: none if it is missing or says "max".
std::vector<double> read_numbers(const fs::path& file) {
  std::ifstream stream(file);
  std::vector<double> numbers;
  for (double number = 0; stream >> number;) numbers.push_back(number);
  return numbers;
}

void tighten(std::optional<double>& limit, double value) { limit = std::min(limit.value_or(value), value); }

}  // namespace

std::optional<double> read_field(const fs::path& file, std::string_view key) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    std::istringstream fields(line);
    std::string name;
    double value = 0;
    if (fields >> name >> value && name == key) return value;
  }
  return std::nullopt;
}

std::optional<double> cgroup_free_memory(const CgroupFiles& files) {
  std::optional<double> free;
  for (const fs::path& group : groups(files, "memory")) {
    for (const auto& [limit_file, used_key] :
         {std::pair{"memory.max", "anon"}, {"memory.limit_in_bytes", "total_rss"}}) {
      const std::vector<double> limit = read_numbers(group / limit_file);
      if (!limit.empty()) tighten(free, limit[0] - read_field(group / "memory.stat", used_key).value_or(0));
    }
  }
  return free;
}

std::optional<double> cgroup_cpu_quota(const CgroupFiles& files) {
  std::optional<double> cores;
  for (const fs::path& group : groups(files, "cpu")) {
    std::vector<double> quota_and_period;
    for (const char* file : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
      for (const double number : read_numbers(group / file)) quota_and_period.push_back(number);
    }
    if (quota_and_period.size() == 2 && quota_and_period[0] > 0) {
      tighten(cores, quota_and_period[0] / quota_and_period[1]);
    }
  }
  return cores;
}

}  // namespace startile::detail
