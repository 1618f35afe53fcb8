#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace startile::detail {

/// Memory that starts on a cache line, and if large on huge pages; null if there is none.
void* allocate_pages(std::size_t bytes);
void release_pages(void* pointer, std::size_t bytes);

/// Has the system provide the pages of such memory before their first use. Other threads may write there meanwhile.
void populate_pages(void* pointer, std::size_t bytes);

template <class T>
struct PageAllocator {
  using value_type = T;

  PageAllocator() = default;
  template <class U>
  explicit PageAllocator(const PageAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) {
    void* pointer = allocate_pages(count * sizeof(T));
    if (pointer == nullptr) throw std::bad_alloc();
    return static_cast<T*>(pointer);
  }
  void deallocate(T* pointer, std::size_t count) { release_pages(pointer, count * sizeof(T)); }
  template <class U>
  void construct(U* /*place*/) {}

  friend bool operator==(PageAllocator /*a*/, PageAllocator /*b*/) { return true; }
};

/// A large array of plain values. Resizing leaves new elements unset, so that their first use can be parallel.
template <class T>
using Buffer = std::vector<T, PageAllocator<T>>;

/// While it lives, StarPU allocates tiles with allocate_pages, and up to 64 MiB of freed ones are kept for reuse.
/// It replaces StarPU's pinned allocation, so it is for runs without a GPU.
class HugePages {
 public:
  /// Under a memory cap, small tiles go back to the system too.
  explicit HugePages(bool capped);
  HugePages(const HugePages&) = delete;
  HugePages& operator=(const HugePages&) = delete;
  ~HugePages();
};

}  // namespace startile::detail
