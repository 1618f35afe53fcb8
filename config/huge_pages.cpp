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

/// Tiles under a memory cap, where one comes for each that goes. Fresh pages cost more than reading the tile, and each
/// thread's part of malloc would keep the most that it ever held. Spare and used memory together never exceed the
/// most that was used.
class SparePages {
 public:
  void* take(std::size_t bytes) {
    if (bytes < mapped_from) return allocate_from(mapped_from, bytes);
    const std::lock_guard lock(mutex_);
    if (const auto same = spare_.find(bytes); same != spare_.end()) return spare_.extract(same).mapped();
    release(bytes);
    return allocate_from(mapped_from, bytes);
  }

  void give(void* pointer, std::size_t bytes) {
    if (bytes < mapped_from) return release_from(mapped_from, pointer, bytes);
    const std::lock_guard lock(mutex_);
    spare_.emplace(bytes, pointer);
  }

  void release(std::size_t at_least) {
    for (std::size_t freed = 0; freed < at_least && !spare_.empty();) {
      const auto smallest = spare_.extract(spare_.begin());
      release_from(mapped_from, smallest.mapped(), smallest.key());
      freed += smallest.key();
    }
  }

 private:
  static constexpr std::size_t mapped_from = huge_page / 32;
  std::mutex mutex_;
  std::multimap<std::size_t, void*> spare_;
};

SparePages* spare_pages = nullptr;  // under a cap

int allocate_tile(unsigned /*node*/, void** pointer, std::size_t bytes, int /*flags*/) {
  *pointer = spare_pages != nullptr ? spare_pages->take(bytes) : allocate_pages(bytes);
  return *pointer != nullptr ? 0 : -ENOMEM;
}

int release_tile(unsigned /*node*/, void* pointer, std::size_t bytes, int /*flags*/) {
  spare_pages != nullptr ? spare_pages->give(pointer, bytes) : release_pages(pointer, bytes);
  return 0;
}

}  // namespace

// Large arrays bypass malloc, so that freeing one returns its memory to the system.
void* allocate_pages(std::size_t bytes) { return allocate_from(huge_page, bytes); }

void release_pages(void* pointer, std::size_t bytes) { release_from(huge_page, pointer, bytes); }

HugePages::HugePages(bool capped) {
  if (capped) spare_pages = new SparePages;
  starpu_malloc_set_hooks(allocate_tile, release_tile);
}

HugePages::~HugePages() {
  starpu_malloc_set_hooks(nullptr, nullptr);
  if (spare_pages != nullptr) spare_pages->release(SIZE_MAX);
  delete std::exchange(spare_pages, nullptr);
}

}  // namespace startile::detail
