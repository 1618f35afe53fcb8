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

// Large tiles bypass malloc, so that freeing one returns its memory to the system.
int allocate(unsigned /*node*/, void** pointer, std::size_t bytes, int /*flags*/) {
  *pointer = nullptr;
  if (bytes < huge_page) return posix_memalign(pointer, cache_line, bytes) == 0 ? 0 : -ENOMEM;
  const std::size_t length = whole_pages(bytes);
  void* mapping = mmap(nullptr, length + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return -ENOMEM;
  const std::size_t head = -reinterpret_cast<std::uintptr_t>(mapping) % huge_page;
  char* start = static_cast<char*>(mapping) + head;
  if (head != 0) munmap(mapping, head);
  munmap(start + length, huge_page - head);
  madvise(start, length, MADV_HUGEPAGE);
  *pointer = start;
  return 0;
}

int release(unsigned /*node*/, void* pointer, std::size_t bytes, int /*flags*/) {
  if (bytes >= huge_page) return munmap(pointer, whole_pages(bytes));
  std::free(pointer);
  return 0;
}

}  // namespace

HugePages::HugePages() { starpu_malloc_set_hooks(allocate, release); }

HugePages::~HugePages() { starpu_malloc_set_hooks(nullptr, nullptr); }

}  // namespace startile::detail
