// Limits that a container or a batch system puts on this process, from Linux control groups of either version.
#pragma once

#include <filesystem>
#include <optional>

namespace startile::detail {

/// Where the kernel shows control groups; tests point it at a folder of their own.
struct CgroupFiles {
  std::filesystem::path membership = "/proc/self/cgroup";
  std::filesystem::path root = "/sys/fs/cgroup";
};

/// Bytes left under the tightest memory limit, counting file cache as free.
std::optional<double> cgroup_free_memory(const CgroupFiles& files = {});

/// The tightest CPU quota, in cores.
std::optional<double> cgroup_cpu_quota(const CgroupFiles& files = {});

/// The number after `key` in a file of "key number" lines, such as /proc/meminfo.
std::optional<double> read_field(const std::filesystem::path& file, std::string_view key);

}  // namespace startile::detail
