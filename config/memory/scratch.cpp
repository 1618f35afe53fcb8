#include "config/memory/scratch.hpp"

#include <fcntl.h>
#include <starpu.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <cstring>
#include <utility>

#include "config/message.hpp"

namespace startile::detail {
namespace {

constexpr std::size_t disk_block = 4096;

int open_nameless(const std::string& folder) {
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor >= 0 || (errno != EOPNOTSUPP && errno != EISDIR)) return descriptor;
  std::string name = folder + "/startile-scratch-XXXXXX";  // network file systems need a name for a moment
  const int named = mkostemp(name.data(), O_CLOEXEC);
  if (named >= 0) unlink(name.c_str());
  return named;
}

/// Repeats move(done), a pread or pwrite, until all is moved. Returns errno, or 0.
template <class Move>
int move_all(std::size_t bytes, Move move) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t count = move(done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return count < 0 ? errno : EIO;
    done += count;
  }
  return 0;
}

}  // namespace

/// StarPU's calls. Its `base` is the Scratch, an object is a Place, and a request is a future.
struct Scratch::Backend {
  static Scratch& of(void* base) { return *static_cast<Scratch*>(base); }
  static std::future<void>& future(void* request) { return *static_cast<std::future<void>*>(request); }

  static int read(void* base, void* place, void* data, off_t offset, std::size_t bytes) {
    of(base).read(*static_cast<Place*>(place), offset, static_cast<char*>(data), bytes);
    return 0;
  }
  static int write(void* base, void* place, const void* data, off_t offset, std::size_t bytes) {
    of(base).write(*static_cast<Place*>(place), offset, static_cast<const char*>(data), bytes);
    return 0;
  }
  /// With null, StarPU moves it at once.
  template <auto Move>
  static void* start(void* base, void* place, void* data, off_t offset, std::size_t bytes) {
    if (bytes < 16 * disk_block) return nullptr;
    return of(base).in_background(std::packaged_task<void()>([=] { Move(base, place, data, offset, bytes); }));
  }

  static starpu_disk_ops operations() {
    starpu_disk_ops ops{};
    ops.plug = [](void* scratch, starpu_ssize_t /*size*/) { return scratch; };
    ops.unplug = [](void* /*base*/) {};
    ops.bandwidth = [](unsigned /*node*/, void* /*base*/) { return 1; };
    ops.alloc = [](void* base, std::size_t bytes) -> void* { return of(base).allocate(bytes); };
    ops.free = [](void* base, void* place, std::size_t bytes) { of(base).release(static_cast<Place*>(place), bytes); };
    ops.read = read;
    ops.write = write;
    ops.async_read = start<read>;
    ops.async_write = start<write>;
    ops.wait_request = [](void* request) { future(request).wait(); };
    ops.test_request = [](void* request) {
      return future(request).wait_for(std::chrono::seconds(0)) == std::future_status::ready ? 1 : 0;
    };
    ops.free_request = [](void* request) { delete &future(request); };
    return ops;
  }
};

Scratch::Scratch(std::string folder) : folder_(std::move(folder)), descriptor_(open_nameless(folder_)) {
  if (descriptor_ < 0) refuse("cannot use {} as the scratch folder: {}", folder_, std::strerror(errno));
  mover_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
}

Scratch::~Scratch() { close(descriptor_); }

int Scratch::attach() {
  static starpu_disk_ops operations = Backend::operations();
  return starpu_disk_register(&operations, this, -1);
}

double Scratch::free_bytes() const {
  struct statvfs disk {};
  if (fstatvfs(descriptor_, &disk) != 0) return HUGE_VAL;
  return static_cast<double>(disk.f_bavail) * static_cast<double>(disk.f_frsize);
}

int Scratch::claim(double bytes) {
  const auto wanted = static_cast<Index>(bytes);
  if (wanted <= claimed_) return 0;
  if (fallocate(descriptor_, 0, claimed_, wanted - claimed_) == 0) {
    claimed_ = wanted;
    return 0;
  }
  return errno == ENOSPC || errno == EDQUOT || errno == EFBIG ? errno : 0;
}

void Scratch::check() const {
  if (!has_failed()) return;
  fail("the scratch folder {} failed: {}; free some space there, or name another with --scratch", folder_,
       std::strerror(error_));
}

Scratch::Place* Scratch::allocate(std::size_t bytes) {
  if (bytes < disk_block / 2) return new Place{.small = std::vector<char>(bytes)};
  const std::lock_guard lock(mutex_);
  if (const auto same = vacant_.find(bytes); same != vacant_.end()) return new Place{vacant_.extract(same).mapped()};
  return new Place{std::exchange(end_, end_ + static_cast<Index>(ceil_div(bytes, disk_block) * disk_block))};
}

void Scratch::release(Place* place, std::size_t bytes) {
  const std::unique_ptr<Place> owned(place);
  const std::lock_guard lock(mutex_);
  if (place->small.empty()) vacant_.emplace(bytes, place->offset);
}

void Scratch::read(const Place& place, Index offset, char* data, std::size_t bytes) {
  if (!place.small.empty()) {
    std::copy_n(place.small.begin() + offset, bytes, data);
    return;
  }
  const auto some = [&](std::size_t done) {
    return pread(descriptor_, data + done, bytes - done, place.offset + offset + static_cast<Index>(done));
  };
  if (const int error = has_failed() ? 0 : move_all(bytes, some)) error_ = error;
  if (has_failed()) std::memset(data, 0xff, bytes);
  bytes_read_ += static_cast<Index>(bytes);
}

void Scratch::write(Place& place, Index offset, const char* data, std::size_t bytes) {
  if (!place.small.empty()) {
    std::copy_n(data, bytes, place.small.begin() + offset);
    return;
  }
  const auto some = [&](std::size_t done) {
    return pwrite(descriptor_, data + done, bytes - done, place.offset + offset + static_cast<Index>(done));
  };
  if (const int error = has_failed() ? 0 : move_all(bytes, some)) error_ = error;
  bytes_written_ += static_cast<Index>(bytes);
}

std::future<void>* Scratch::in_background(std::packaged_task<void()> transfer) {
  auto* done = new std::future<void>(transfer.get_future());
  const std::lock_guard lock(mutex_);
  transfers_.push_back(std::move(transfer));
  wanted_.notify_one();
  return done;
}

void Scratch::serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wanted_.wait(lock, stop, [&] { return !transfers_.empty(); })) {
    std::packaged_task<void()> transfer = std::move(transfers_.front());
    transfers_.pop_front();
    lock.unlock();
    transfer();
    lock.lock();
  }
}

}  // namespace startile::detail
