#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/environment.hpp"
#include "config/gpu/current_gpu.hpp"
#include "config/gpu/gpus.hpp"
#include "config/huge_pages.hpp"
#include "config/mpi/communicator.hpp"
#include "config/mpi/placement.hpp"
#include "config/starpu/core_sharing.hpp"
#include "config/trace/tracing.hpp"
#include "startile/config/runtime.hpp"

namespace startile::detail {

/// StarPU and StarPU-MPI, running on this rank's share of its node.
class StarpuSession {
 public:
  /// Collective. Throws InputError for an unknown scheduler, a malformed variable or a setting that leaves no worker.
  /// StarPU reads what this adds to `variables` only while it starts, and when it is given a disk.
  StarpuSession(const Settings& settings, const Communicator& world, const Communicator& node, bool is_capped,
                ScopedEnvironment& variables);
  StarpuSession(const StarpuSession&) = delete;
  StarpuSession& operator=(const StarpuSession&) = delete;
  ~StarpuSession();

  /// The communicator that StarPU-MPI's transfers use.
  [[nodiscard]] MPI_Comm transfers() const { return transfers_.get(); }
  [[nodiscard]] Cores& cores() const { return cores_; }
  /// Workers on this rank.
  [[nodiscard]] int cpu_workers() const { return cpu_workers_; }
  [[nodiscard]] int cuda_workers() const { return cuda_workers_; }
  [[nodiscard]] const std::string& scheduler() const { return scheduler_; }

  /// While it lives the workers sleep and MPI polls undisturbed, as in a program without StarPU.
  /// No task or transfer may be pending.
  class Pause {
   public:
    explicit Pause(const StarpuSession& session);
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    const StarpuSession& session_;
  };

 private:
  Communicator transfers_;
  mutable Cores cores_;
  CallersGpu callers_gpu_;
  std::optional<Tracing> tracing_;
  std::optional<HugePages> huge_pages_;
  std::optional<PinnedPages> pinned_pages_;
  std::optional<GpuLibraries> gpu_libraries_;
  mutable std::optional<CoreSharing> core_sharing_;
  int cpu_workers_ = 0;
  int cuda_workers_ = 0;
  std::string scheduler_;
};

/// "1.4.10".
std::string version_of_starpu();

/// The names of StarPU's schedulers.
std::vector<std::string> scheduler_names();

}  // namespace startile::detail
