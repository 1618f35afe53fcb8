#include "config/huge_pages.hpp"

#include <starpu.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>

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

template <std::size_t MappedFrom>
void set_hooks() {
  starpu_malloc_set_hooks(
      [](unsigned /*node*/, void** pointer, std::size_t bytes, int /*flags*/) {
        *pointer = allocate_from(MappedFrom, bytes);
        return *pointer != nullptr ? 0 : -ENOMEM;
      },
      [](unsigned /*node*/, void* pointer, std::size_t bytes, int /*flags*/) {
        release_from(MappedFrom, pointer, bytes);
        return 0;
      });
}

}  // namespace

// Large arrays bypass malloc, so that freeing one returns its memory to the system.
void* allocate_pages(std::size_t bytes) { return allocate_from(huge_page, bytes); }

void release_pages(void* pointer, std::size_t bytes) { release_from(huge_page, pointer, bytes); }

// Each thread's part of malloc would keep the most that it ever held, which adds up to several times a cap.
HugePages::HugePages(bool capped) { capped ? set_hooks<huge_page / 32>() : set_hooks<huge_page>(); }

HugePages::~HugePages() { starpu_malloc_set_hooks(nullptr, nullptr); }

}  // namespace startile::detail
