// StarPU's files about a host's buses, written without StarPU.
//
// Where they are missing, StarPU measures every visible GPU, also with no CUDA worker. It aborts on one that is full,
// and resets each, which frees all that the calling program had there. So on a host with GPUs it must find them made.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace startile::detail {

/// What StarPU compares the files with. It measures anew if a count differs.
struct HostShape {
  int cores = 0;
  int numa_nodes = 0;
  int gpus = 0;
};

/// Between main memory and a GPU. The defaults are those of an ordinary PCIe link.
struct BusRate {
  double megabytes_per_second = 10'000;
  double microseconds = 10;
};

/// Times a few copies to a device, which becomes the calling thread's. Nothing if it has no room for them.
std::optional<BusRate> measure_bus(int device);

/// Each file's text by its extension. All GPUs get the one rate, and reach each other through main memory.
std::map<std::string, std::string> bus_files(const HostShape& shape, const BusRate& rate);

}  // namespace startile::detail
