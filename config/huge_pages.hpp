#pragma once

namespace startile::detail {

/// While it lives, StarPU allocates tiles on cache lines, and large ones on huge pages.
/// It replaces StarPU's pinned allocation, so it is for runs without a GPU.
class HugePages {
 public:
  HugePages();
  HugePages(const HugePages&) = delete;
  HugePages& operator=(const HugePages&) = delete;
  ~HugePages();
};

}  // namespace startile::detail
