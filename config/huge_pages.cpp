#include "config/huge_pages.hpp"

#include <starpu.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <mutex>

#include "config/scalar.hpp"

namespace startile::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20U;
constexpr std::size_t cache_line = 64;

std::size_t whole_pages(std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return ceil_div(bytes, page) * page;
}

void* allocate_from(std::size_t mapped_from, std::size_t bytes) {
  void* pointer = nullptr;
  if (bytes < mapped_from) return posix_memalign(&pointer, cache_line, bytes) == 0 ? pointer : nullptr;
  const std::size_t length = whole_pages(bytes);
  const std::size_t slack = bytes < huge_page ? 0 : huge_page;
  pointer = mmap(nullptr, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pointer == MAP_FAILED) return nullptr;
  if (slack == 0) return pointer;
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(pointer) % huge_page;
  char* start = static_cast<char*>(pointer) + head;
  if (head != 0) munmap(pointer, head);
  munmap(start + length, huge_page - head);
  madvise(start, length, MADV_HUGEPAGE);
  return start;
}

void release_from(std::size_t mapped_from, void* pointer, std::size_t bytes) {
  if (bytes < mapped_from) {
    std::free(pointer);
  } else {
    munmap(pointer, whole_pages(bytes));
  }
}

/// Keeps the memory of freed tiles for the next ones of their size, such as the vectors of another solve: fresh pages
/// cost more than reading a tile. Spare and used memory together never exceed the most that was used.
class SparePages {
 public:
  /// Under a cap one tile comes for each that goes, so all are kept, and even small ones bypass malloc, whose threads
  /// would each keep the most that they ever held.
  explicit SparePages(bool capped)
      : mapped_from_(capped ? least_kept : huge_page), most_(capped ? SIZE_MAX : 32 * huge_page) {}
  SparePages(const SparePages&) = delete;
  SparePages& operator=(const SparePages&) = delete;
  ~SparePages() { release(SIZE_MAX); }

  void* take(std::size_t bytes) {
    if (bytes >= least_kept) {
      const std::lock_guard lock(mutex_);
      if (const auto same = spare_.find(bytes); same != spare_.end()) {
        held_ -= bytes;
        return spare_.extract(same).mapped();
      }
      release(bytes);
    }
    return allocate_from(mapped_from_, bytes);
  }

  void give(void* pointer, std::size_t bytes) {
    if (bytes >= least_kept) {
      const std::lock_guard lock(mutex_);
      if (bytes <= most_ - held_) {
        held_ += bytes;
        spare_.emplace(bytes, pointer);
        return;
      }
    }
    release_from(mapped_from_, pointer, bytes);
  }

 private:
  static constexpr std::size_t least_kept = huge_page / 32;

  void release(std::size_t at_least) {
    for (const std::size_t before = held_; before - held_ < at_least && !spare_.empty();) {
      const auto smallest = spare_.extract(spare_.begin());
      release_from(mapped_from_, smallest.mapped(), smallest.key());
      held_ -= smallest.key();
    }
  }

  std::size_t mapped_from_;
  std::size_t most_;
  std::mutex mutex_;
  std::multimap<std::size_t, void*> spare_;
  std::size_t held_ = 0;
};

/// A long array ends on a whole huge page too, which takes one fault where its small pages would take hundreds.
std::size_t padded(std::size_t bytes) {
  return bytes >= 2 * huge_page ? ceil_div(bytes, huge_page) * huge_page : bytes;
}

SparePages* spare_pages = nullptr;

int allocate_tile(unsigned /*node*/, void** pointer, std::size_t bytes, int /*flags*/) {
  *pointer = spare_pages->take(bytes);
  return *pointer != nullptr ? 0 : -ENOMEM;
}

int release_tile(unsigned /*node*/, void* pointer, std::size_t bytes, int /*flags*/) {
  spare_pages->give(pointer, bytes);
  return 0;
}

}  // namespace

// Large arrays bypass malloc, so that freeing one returns its memory to the system.
void* allocate_pages(std::size_t bytes) { return allocate_from(huge_page, padded(bytes)); }

void release_pages(void* pointer, std::size_t bytes) { release_from(huge_page, pointer, padded(bytes)); }

// One at a time, since no other thread can map memory during a call.
void populate_pages([[maybe_unused]] void* pointer, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_POPULATE_WRITE
  for (std::size_t done = 0; done + huge_page <= bytes; done += huge_page)
    madvise(static_cast<char*>(pointer) + done, huge_page, MADV_POPULATE_WRITE);
#endif
}

HugePages::HugePages(bool capped) {
  spare_pages = new SparePages(capped);
  starpu_malloc_set_hooks(allocate_tile, release_tile);
}

HugePages::~HugePages() {
  starpu_malloc_set_hooks(nullptr, nullptr);
  delete std::exchange(spare_pages, nullptr);
}

}  // namespace startile::detail
