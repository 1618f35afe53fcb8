// A launch is checked against a card's limits, but no CUDA kernel can run here. Something else does its work.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>
#include <string>

namespace startile::stand_in {

inline constexpr int multiprocessors = 132;
inline constexpr int most_shared_bytes = 227 * 1024;

/// Calls `launcher`, and says whether it launched a kernel whose work is left to the caller.
bool launches_a_kernel(const std::function<void()>& launcher);

/// For a kernel that only prepares or finishes a call of cuBLAS or cuSOLVER: the same work as a plain loop, so that
/// the library's result is the one that counts. Empty for any other kernel. `name` is demangled.
std::function<void()> host_twin(const std::string& name, void** arguments, int device);

}  // namespace startile::stand_in
