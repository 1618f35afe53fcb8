#include "config/starpu/gpu_share.hpp"

#include <starpu.h>

#include <algorithm>
#include <sstream>

#include "config/environment.hpp"
#include "config/gpu/gpus.hpp"
#include "config/message.hpp"
#include "config/mpi/placement.hpp"
#include "config/starpu/starpu_variables.hpp"

namespace startile::detail {
namespace {

/// Collective over the node. `asked` is negative for the rank's share.
std::vector<int> own_devices(const std::vector<Gpu>& visible, int asked, const Communicator& node) {
  std::string identity;
  for (const Gpu& gpu : visible) identity += gpu.bus_id + " ";
  const int usable = usable_gpu_count();
  const Share share = share_among(node, identity, usable);
  std::vector<int> devices;
  std::istringstream named(environment("STARPU_WORKERS_CUDAID").value_or(""));
  for (int device = 0; usable > 0 && named >> device;) {
    if (std::find(devices.begin(), devices.end(), device) == devices.end()) devices.push_back(device);
  }
  const bool is_named = !devices.empty();
  for (int k = 0; !is_named && k < usable; ++k) devices.push_back((share.first + k) % usable);
  devices.resize(std::min<std::size_t>(devices.size(), asked < 0 ? share.count : asked));
  return devices;
}

/// StarPU would count on nine tenths of the whole card, whoever else is there. What is left over is for cuBLAS's and
/// the kernels' workspaces.
Index mebibytes_for_each(const GpuMemory& memory, Index sharers) {
  const Index workspaces = std::min(memory.total / 16, Index{512} << 20U);
  return (memory.free - std::max(memory.free / 10, sharers * workspaces)) / sharers >> 20U;
}

}  // namespace

int usable_gpu_count() { return std::min(static_cast<int>(visible_gpus().size()), STARPU_MAXCUDADEVS); }

std::vector<GpuRoom> claim_gpus(const Settings& settings, const Communicator& world, const Communicator& node) {
  const std::vector<Gpu> visible = visible_gpus();
  const int asked = count_in({"STARPU_NCUDA"}).value_or(settings.cuda_workers);
  const std::vector<int> devices = own_devices(visible, asked, node);
  if (std::ssize(visible) > usable_gpu_count() && asked < 0 && world.rank() == 0) {
    tell(
        fmt::format("warning: this StarPU is built for {} of the {} GPUs here; give each rank its own with "
                    "CUDA_VISIBLE_DEVICES to use them all",
                    usable_gpu_count(), visible.size()));
  }

  // Every rank's context takes memory, so all make theirs before any looks at what is free.
  std::string used;
  for (const int device : devices) used += memory_of_gpu(device).total > 0 ? visible[device].bus_id + " " : "";
  const std::vector<std::string> users = node.gather(used);
  std::vector<GpuRoom> rooms;
  world.together([&] {
    for (const int device : devices) {
      const auto shares_it = [&](const std::string& ids) { return ids.find(visible[device].bus_id) != ids.npos; };
      const GpuMemory memory = memory_of_gpu(device);
      const Index room = mebibytes_for_each(memory, std::max<Index>(1, std::ranges::count_if(users, shares_it)));
      const std::string own_limit = fmt::format("STARPU_LIMIT_CUDA_{}_MEM", device);
      const Index limit = count_in({"STARPU_LIMIT_CUDA_MEM", own_limit.c_str()}).value_or(room);
      const std::string lack = fmt::format("GPU {} has only {} free", device, format_bytes(memory.free));
      if (room <= 0 && asked > 0) fail("{}; stop what else runs there, or set STARPU_NCUDA=0", lack);
      room > 0 ? rooms.push_back({device, std::min(room, limit)}) : tell("warning: " + lack + ", and is left out");
    }
  });
  return rooms;
}

}  // namespace startile::detail
