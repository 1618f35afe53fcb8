#include "config/mpi/launcher_binding.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "config/environment.hpp"

namespace startile::detail {
namespace {

/// Open MPI 4 passes its options on in the environment.
bool orte_bound_by_default() {
  constexpr std::array requests{
      "hwloc_base_binding_policy", "rmaps_base_mapping_policy", "hwloc_base_cpu_list", "hwloc_base_cpu_set",
      "hwloc_base_bind_to_core",   "rmaps_base_cpus_per_rank",  "orte_rankfile"};
  return environment("OMPI_MCA_orte_bound_at_launch") &&
         std::none_of(requests.begin(), requests.end(),
                      [](const char* name) { return environment(std::string("OMPI_MCA_") + name).has_value(); });
}

/// A text that PMIx has about the whole job, or none. MPI has loaded PMIx but need not have installed its headers, so
/// the two records are declared here as the PMIx standard fixes them.
std::string pmix_job_text(const char* key) {
  struct Process {
    std::array<char, 256> job{};
    std::uint32_t rank = UINT32_MAX - 1;  // all of them
  };
  struct Value {
    std::uint16_t type;
    const char* text;
  };
  constexpr std::uint16_t string_type = 3;
  using Get = int (*)(const Process*, const char*, const void*, std::size_t, Value**);
  const auto get = reinterpret_cast<Get>(dlsym(RTLD_DEFAULT, "PMIx_Get"));
  Process job;
  environment("PMIX_NAMESPACE").value_or("").copy(job.job.data(), job.job.size() - 1);
  Value* value = nullptr;
  const bool found = get != nullptr && get(&job, key, nullptr, 0, &value) == 0 && value->type == string_type;
  return found ? value->text : "";
}

/// Open MPI 5 tells only PMIx, where a binding that nobody asked for is marked as optional.
bool prte_bound_by_default() {
  return environment("PRTE_LAUNCHED") && pmix_job_text("pmix.bindto").starts_with("CORE:IF-SUPPORTED") &&
         pmix_job_text("pmix.mapby").starts_with("BYCORE");
}

}  // namespace

bool bound_by_default() {
  static const bool bound = orte_bound_by_default() || prte_bound_by_default();
  return bound;
}

}  // namespace startile::detail
