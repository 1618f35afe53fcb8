#include "tests/gpu/stand_in/streams.hpp"

#include <deque>
#include <limits>
#include <mutex>
#include <utility>
#include <vector>

#include "tests/gpu/stand_in/device.hpp"

struct CUstream_st {
  int device = 0;
  std::mutex mutex{};
  std::deque<std::function<void()>> waiting{};
  std::size_t done = 0;

  void run_until(std::size_t count) {
    const std::lock_guard lock(mutex);
    for (; done < count && !waiting.empty(); ++done, waiting.pop_front()) waiting.front()();
  }
};

struct CUevent_st {
  int device = 0;
  cudaStream_t stream = nullptr;
  std::size_t position = 0;
  bool was_queried = false;
};

namespace startile::stand_in {
namespace {

std::mutex streams_mutex;
/// Never freed, since an event may outlive its stream.
std::deque<CUstream_st>& all_streams() {
  static auto* streams = new std::deque<CUstream_st>;
  return *streams;
}

thread_local cudaError_t last_error = cudaSuccess;

}  // namespace

void enqueue(cudaStream_t stream, std::function<void()> work) {
  if (stream == nullptr) return work();
  const std::lock_guard lock(stream->mutex);
  stream->waiting.push_back(std::move(work));
}

void drain(cudaStream_t stream) {
  if (stream != nullptr) stream->run_until(std::numeric_limits<std::size_t>::max());
}

void drain_device(int device) {
  const std::lock_guard lock(streams_mutex);
  for (CUstream_st& stream : all_streams()) {
    if (device < 0 || stream.device == device) drain(&stream);
  }
}

int device_of(cudaStream_t stream) { return stream != nullptr ? stream->device : selected_device(); }

cudaError_t refused(cudaError_t error) { return last_error = error; }

extern "C" {

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaDeviceSynchronize() {
  drain_device(use_device());
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  note_opened("streams", 1);
  const std::lock_guard lock(streams_mutex);
  *stream = &all_streams().emplace_back();
  (*stream)->device = use_device();
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  use_device();
  drain(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  note_opened("streams", -1);
  return cudaStreamSynchronize(stream);
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  const std::lock_guard lock(stream->mutex);
  return stream->waiting.empty() ? cudaSuccess : cudaErrorNotReady;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  note_opened("events", 1);
  *event = new CUevent_st{use_device()};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  note_opened("events", -1);
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (event->device != device_of(stream)) return refused(cudaErrorInvalidResourceHandle);
  *event = {event->device, stream};
  if (stream == nullptr) return cudaSuccess;
  const std::lock_guard lock(stream->mutex);
  event->position = stream->done + stream->waiting.size();
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  use_device();
  if (event->stream != nullptr) event->stream->run_until(event->position);
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return std::exchange(event->was_queried, true) ? cudaEventSynchronize(event) : cudaErrorNotReady;
}

}  // extern "C"
}  // namespace startile::stand_in
