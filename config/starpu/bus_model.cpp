#include "config/starpu/bus_model.hpp"

#include <starpu.h>

#include <chrono>
#include <cmath>

#include "config/gpu/current_gpu.hpp"
#include "config/message.hpp"

namespace startile::detail {
namespace {

/// A line for each memory node, NUMA nodes first, with value(links) for the way to each other node.
template <class Value>
std::string bus_table(const HostShape& shape, Value value) {
  const int nodes = shape.numa_nodes + shape.gpus;
  std::string text;
  for (int from = 0; from < STARPU_MAXNODES; ++from) {
    for (int to = 0; to < STARPU_MAXNODES; ++to) {
      const int links = std::min(from, to) >= shape.numa_nodes ? 2 : 1;
      text += fmt::format("{:e}", std::max(from, to) >= nodes ? NAN : from == to ? 0 : value(links));
      text += to + 1 < STARPU_MAXNODES ? '\t' : '\n';
    }
  }
  return text;
}

std::string affinity_file(const HostShape& shape) {
  std::string text = "# GPU\t";
  std::string order;
  for (int node = 0; node < shape.numa_nodes; ++node) {
    text += fmt::format("NUMA{}\t", node);
    order += fmt::format("{}\t", node);
  }
  for (int gpu = 0; gpu < shape.gpus; ++gpu) text += fmt::format("\n{}\t{}", gpu, order);
  return text + "\n";
}

}  // namespace

std::optional<BusRate> measure_bus([[maybe_unused]] int device) {
  std::optional<BusRate> rate;
#ifdef STARTILE_WITH_CUDA
  constexpr std::size_t large = std::size_t{8} << 20U;
  void* on_host = nullptr;
  void* on_device = nullptr;
  const auto microseconds_for = [&](std::size_t bytes) {
    double least = HUGE_VAL;
    for (int run = 0; run < 5; ++run) {
      const auto start = std::chrono::steady_clock::now();
      cudaMemcpy(on_device, on_host, bytes, cudaMemcpyHostToDevice);
      const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
      least = std::min(least, elapsed.count());
    }
    return least;
  };
  if (!select_gpu(device) || cudaMalloc(&on_device, large) != cudaSuccess) return rate;
  if (cudaHostAlloc(&on_host, large, cudaHostAllocPortable) == cudaSuccess) {
    rate = {large / microseconds_for(large), microseconds_for(1)};
    cudaFreeHost(on_host);
  }
  cudaFree(on_device);
#endif
  return rate;
}

std::map<std::string, std::string> bus_files(const HostShape& shape, const BusRate& rate) {
  constexpr auto no_platform = "<!-- Startile wrote this folder, and describes no platform for SimGrid. -->\n";
  std::string counts =
      fmt::format("{} # cores\n{} # NUMA nodes\n{} # GPUs\n", shape.cores, shape.numa_nodes, shape.gpus);
  for (int kind = STARPU_CUDA_RAM + 1; kind < STARPU_NRAM; ++kind) counts += "0 # devices of another kind\n";
  return {{"affinity", affinity_file(shape)},
          {"bandwidth", bus_table(shape, [&](int links) { return rate.megabytes_per_second / links; })},
          {"config", counts},
          {"latency", bus_table(shape, [&](int links) { return rate.microseconds * links; })},
          {"platform.v4.xml", no_platform},
          {"platform.xml", no_platform}};
}

}  // namespace startile::detail
