// Work on a stream runs as late as CUDA allows: when something waits for it. So a missing wait reads stale values.
#pragma once

#include <cuda_runtime_api.h>

#include <functional>

namespace startile::stand_in {

/// On the null stream, the work runs at once.
void enqueue(cudaStream_t stream, std::function<void()> work);
void drain(cudaStream_t stream);
/// The streams of one device, or with -1 of all.
void drain_device(int device);
int device_of(cudaStream_t stream);

/// Keeps an error for cudaGetLastError, and returns it.
cudaError_t refused(cudaError_t error);

}  // namespace startile::stand_in
