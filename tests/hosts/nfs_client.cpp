// A preloaded model of how Linux's NFS client writes, with each process as a node. A write goes into a cached copy of
// its page, and the whole page goes to the file later, unless the file is synchronous or has a lock on a part of it.
//
// NFS_CLIENT_LOCKS=refused is a server without locks, and =ignored shows what a writer without them would get.
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>
#include <string>

namespace {

constexpr off_t page_bytes = 4096;

std::mutex cache_mutex;
std::set<std::string> partly_locked;
std::map<int, std::map<off_t, std::string>> dirty_pages;

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::string link_to(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

/// Empty unless it is one of Startile's outputs.
std::string output_behind(int descriptor) {
  std::error_code ignored;
  const std::string path = std::filesystem::read_symlink(link_to(descriptor), ignored);
  return path.find(".partial") != std::string::npos ? path : "";
}

bool locks_are(const std::string& mode) {
  const char* setting = std::getenv("NFS_CLIENT_LOCKS");
  return setting != nullptr && setting == mode;
}

std::string page_from_server(int descriptor, off_t start) {
  std::string page(page_bytes, '\0');
  const int reader = open(link_to(descriptor).c_str(), O_RDONLY | O_CLOEXEC);
  page.resize(std::max<ssize_t>(0, pread(reader, page.data(), page.size(), start)));
  close(reader);
  return page;
}

}  // namespace

extern "C" {

int fcntl(int descriptor, int command, ...) {
  std::va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  const bool locks_output = (command == F_SETLK || command == F_OFD_SETLK) && !output_behind(descriptor).empty();
  if (locks_output && locks_are("refused")) {
    errno = ENOLCK;
    return -1;
  }
  const int result = real<int(int, int, ...)>("fcntl")(descriptor, command, argument);
  if (locks_output && result == 0 && static_cast<struct flock*>(argument)->l_len != 0 && !locks_are("ignored")) {
    const std::lock_guard lock(cache_mutex);
    partly_locked.insert(output_behind(descriptor));
  }
  return result;
}

ssize_t pwrite(int descriptor, const void* bytes, size_t count, off_t offset) {
  const std::string path = output_behind(descriptor);
  const std::lock_guard lock(cache_mutex);
  if (path.empty() || partly_locked.contains(path) || (fcntl(descriptor, F_GETFL, nullptr) & O_DSYNC) != 0) {
    return real<decltype(pwrite)>("pwrite")(descriptor, bytes, count, offset);
  }
  const off_t within = offset % page_bytes;
  const std::size_t taken = std::min<std::size_t>(count, page_bytes - within);
  std::string& page =
      dirty_pages[descriptor].try_emplace(offset - within, page_from_server(descriptor, offset - within)).first->second;
  page.resize(std::max(page.size(), within + taken));
  page.replace(within, taken, static_cast<const char*>(bytes), taken);
  return static_cast<ssize_t>(taken);
}

int fdatasync(int descriptor) {
  const std::lock_guard lock(cache_mutex);
  for (const auto& [start, page] : dirty_pages[descriptor]) {
    real<decltype(pwrite)>("pwrite")(descriptor, page.data(), page.size(), start);
  }
  dirty_pages.erase(descriptor);
  return real<decltype(fdatasync)>("fdatasync")(descriptor);
}

}  // extern "C"
