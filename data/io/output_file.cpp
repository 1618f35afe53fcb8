#include "data/io/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "config/message.hpp"

namespace startile::detail {
namespace {

namespace fs = std::filesystem;

/// The file that a chain of symbolic links ends at, whether or not it exists.
fs::path follow_links(fs::path path) {
  std::error_code error;
  for (int depth = 0; depth < 40 && fs::is_symlink(path, error); ++depth) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

/// Locks the one byte that stands for a rank. Rank 0's lock shows that a run is alive. Every rank's keeps Linux's NFS
/// client from widening a write to whole pages, which would put stale bytes over those of another node: it does so
/// unless the file has a lock on a part of it, or is synchronous (fs/nfs/write.c, nfs_can_extend_write).
bool lock_for_rank(int descriptor, int rank) {
  struct flock part {};
  part.l_type = F_WRLCK;
  part.l_whence = SEEK_SET;
  part.l_start = rank;
  part.l_len = 1;
  return fcntl(descriptor, F_OFD_SETLK, &part) == 0;
}

/// Removes a partial file of ours that no live run has locked.
void remove_if_stale(const std::string& path) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (descriptor < 0) return;
  struct stat opened {};
  struct stat named {};
  if (lock_for_rank(descriptor, 0) && fstat(descriptor, &opened) == 0 && lstat(path.c_str(), &named) == 0 &&
      opened.st_ino == named.st_ino && opened.st_uid == geteuid()) {
    unlink(path.c_str());
  }
  close(descriptor);
}

/// Locks a file just created, and says whether it is still there: another run may have taken it for stale.
bool keep(int descriptor) {
  struct stat status {};
  const bool locked_by_another = !lock_for_rank(descriptor, 0) && (errno == EAGAIN || errno == EACCES);
  return !locked_by_another && fstat(descriptor, &status) == 0 && status.st_nlink > 0;
}

}  // namespace

OutputFile::OutputFile(const Communicator& ranks, std::string path) : ranks_(ranks), path_(std::move(path)) {
  try {
    ranks_.together([&] {
      if (ranks_.rank() == 0) cleanup_.emplace([&] { return create(); });
    });
    partial_ = ranks_.broadcast(partial_);
    ranks_.together([&] {
      if (ranks_.size() > 1) join();
    });
  } catch (const Error&) {
    abandon();
    throw;
  }
}

OutputFile::~OutputFile() { abandon(); }

std::string OutputFile::create() {
  target_ = follow_links(path_);
  struct stat existing {};
  const bool exists = stat(target_.c_str(), &existing) == 0;
  if (!exists && errno != ENOENT) complain(errno);
  if (exists && !S_ISREG(existing.st_mode)) refuse("{}: cannot write: it is not a regular file", path_);
  if (exists && access(target_.c_str(), W_OK) != 0) complain(errno);

  const std::string name = target_.filename().string().substr(0, 200);
  for (int attempt = 0; descriptor_ < 0; ++attempt) {
    const std::string partial = target_.parent_path() / fmt::format(".{}.partial{}", name, attempt);
    remove_if_stale(partial);
    const int descriptor = open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno != EEXIST) complain(errno);
    if (descriptor >= 0 && keep(descriptor)) {
      descriptor_ = descriptor;
      partial_ = fs::absolute(partial);
    } else if (descriptor >= 0) {
      close(descriptor);
    }
  }
  if (exists) fchmod(descriptor_, (existing.st_mode & ACCESSPERMS) | S_IWUSR);
  return partial_;
}

void OutputFile::join() {
  const auto reopen = [&](int flags) {
    if (descriptor_ >= 0) close(descriptor_);
    descriptor_ = open(partial_.c_str(), O_WRONLY | O_CLOEXEC | flags);
    if (descriptor_ >= 0) return;
    refuse("{}: rank {} cannot write there ({}); all ranks must share the folder", path_, ranks_.rank(),
           std::strerror(errno));
  };
  if (ranks_.rank() != 0) {
    reopen(0);
    // A launcher may kill rank 0 outright when a signal has ended this rank.
    cleanup_.emplace([&] { return partial_; });
  }
  if (!lock_for_rank(descriptor_, ranks_.rank())) reopen(O_DSYNC);
}

void OutputFile::abandon() {
  if (ranks_.rank() == 0 && !partial_.empty()) unlink(partial_.c_str());
  cleanup_.reset();
  if (descriptor_ >= 0) close(descriptor_);
  descriptor_ = -1;
}

void OutputFile::complain(int error) const {
  const bool path_is_wrong = error == ENOENT || error == EACCES || error == EPERM || error == ENOTDIR ||
                             error == EROFS || error == ENAMETOOLONG || error == ELOOP;
  if (path_is_wrong)
    refuse("{}: cannot write: {}", path_, error == ENOENT ? "its folder does not exist" : std::strerror(error));
  fail("{}: cannot write: {}", path_, std::strerror(error));
}

void OutputFile::reserve(Index bytes) {
  ranks_.together([&] {
    if (ranks_.rank() != 0 || bytes == 0 || fallocate(descriptor_, 0, 0, bytes) == 0) return;
    if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) {
      fail("{}: cannot write {}: {}", path_, format_bytes(static_cast<double>(bytes)), std::strerror(errno));
    }
  });
}

void OutputFile::write(Index offset, std::span<const char> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) complain(errno);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void OutputFile::sync() {
  ranks_.together([&] {
    if (fdatasync(descriptor_) != 0 && errno != EINVAL) complain(errno);
  });
}

void OutputFile::flush() {
  sync();
  // This node's cached pages lack what other nodes wrote into them.
  if (ranks_.on_this_node().size() < ranks_.size()) posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
}

void OutputFile::commit() {
  sync();
  ranks_.together([&] {
    if (ranks_.rank() == 0 && rename(partial_.c_str(), target_.c_str()) != 0) complain(errno);
  });
  partial_.clear();
  cleanup_.reset();
}

}  // namespace startile::detail
