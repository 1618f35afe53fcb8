// This file is compiled once for each instruction set.
#if defined(STARTILE_PACKED_FACTOR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STARTILE_PACKED_FACTOR_INL
#undef STARTILE_PACKED_FACTOR_INL
#else
#define STARTILE_PACKED_FACTOR_INL
#endif

#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>

#include "learning/codelets/blocks.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::learning::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
inline constexpr int lanes = static_cast<int>(hn::MaxLanes(hn::ScalableTag<T>()));

/// A recurrence multiplies one matrix by a few columns in every step. gemm would pack that matrix each time, which
/// takes a third as long as the product with 16 columns. This packs it once, into strips in the order of their use.
template <class T>
class PackedFactor {
  using Tag = hn::ScalableTag<T>;
  /// Of a patch of the result, which stays in registers.
  static constexpr int height = 3 * lanes<T>;
  static constexpr int width = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 8 : 4;
  /// A strip stays in the first cache while the columns pass by.
  static constexpr int most_depth = 20480 / (height * sizeof(T));
  /// The kernel fetches a line of the cache for each run of columns. In a burst, fetches would stall it.
  static constexpr int run = 4;
  static constexpr int line = 64 / sizeof(T);

 public:
  PackedFactor(Block<const T> a, Op op)
      : rows_(op == Op::none ? a.rows : a.cols),
        inner_(op == Op::none ? a.cols : a.rows),
        depth_((inner_ - 1) / ((inner_ - 1) / most_depth + 1) + 1) {
    thread_local std::pair<hwy::AlignedFreeUniquePtr<T[]>, Index> room;  // NOLINT(*-avoid-c-arrays)
    if (const Index size = Index{rows_ + height} * inner_; size > room.second)
      room = {hwy::AllocateAligned<T>(size), size};
    if (!room.first) throw std::bad_alloc();
    strips_ = room.first.get();
    for_each_strip([&](T* strip, int top, int rows, int first, int depth) HWY_ATTR {
      if (rows < height) std::fill_n(strip, depth * height, 0);
      if (op == Op::none) {
        for (int k = 0; k < depth; ++k) {
#pragma omp simd
          for (int i = 0; i < rows; ++i) strip[k * height + i] = a(top + i, first + k);
        }
      } else {
        for (int i = 0; i < rows; ++i) {
          for (int k = 0; k < depth; ++k) strip[k * height + i] = a(first + k, top + i);
        }
      }
    });
  }

  void add_product(Block<const T> b, Block<T> c, Block<T> soon) const {
    Index fetched = 0;
    for_each_strip([&](const T* strip, int top, int rows, int first, int depth) HWY_ATTR {
      const Block<const T> part = rows_of(b, first, depth);
      const auto kernel = rows <= lanes<T> ? add_patch<1> : rows <= 2 * lanes<T> ? add_patch<2> : add_patch<3>;
      for (int left = 0; left < c.cols; left += width, fetched += depth / run * line) {
        const int cols = std::min(width, c.cols - left);
        // The first four patches each fetch a quarter of the next strip.
        const T* next = strip + depth * height + std::min(left / width, 3) * (depth * height / 4);
        kernel(strip, columns_of(part, left, cols), {&c(top, left), rows, cols, c.ld}, next,
               fetched < Index{soon.ld} * soon.cols ? soon.data + fetched : strip);
      }
    });
  }

 private:
  template <class Visit>
  HWY_INLINE void for_each_strip(const Visit& visit) const {
    T* strip = strips_;
    for (int top = 0; top < rows_; top += height) {
      for (int first = 0; first < inner_; first += depth_) {
        const int depth = std::min(depth_, inner_ - first);
        visit(strip, top, std::min(height, rows_ - top), first, depth);
        strip += depth * height;
      }
    }
  }

  template <int Vectors>
  HWY_NOINLINE static void add_patch(const T* strip, Block<const T> b, Block<T> c, const T* next, const T* soon) {
    std::array<hn::Vec<Tag>, Vectors * width> sums;
    std::array<const T*, width> columns;
#pragma GCC unroll 24
    for (auto& sum : sums) sum = hn::Zero(Tag());
#pragma GCC unroll 8
    for (int j = 0; j < width; ++j) {
      columns[j] = &b(0, std::min(j, b.cols - 1));  // a narrow patch computes its last column again
      for (int i = 0; i < height; i += line) __builtin_prefetch(&c(0, std::min(j, c.cols - 1)) + i, 1);
    }
    const auto add_column = [&](Index k) __attribute__((always_inline)) HWY_ATTR {
      std::array<hn::Vec<Tag>, Vectors> column;
#pragma GCC unroll 3
      for (int v = 0; v < Vectors; ++v) column[v] = hn::Load(Tag(), strip + k * height + v * lanes<T>);
#pragma GCC unroll 24
      for (int s = 0; s < Vectors * width; ++s)
        sums[s] = hn::MulAdd(column[s % Vectors], hn::Set(Tag(), columns[s / Vectors][k]), sums[s]);
    };
    Index k = 0;
    for (; k + run <= b.rows; k += run) {
      __builtin_prefetch(soon + k * (line / run), 0, 2);
      for (int i = 0; i < height; i += line) __builtin_prefetch(next + k * (height / 4) + i, 0, 2);
#pragma GCC unroll 4
      for (int more = 0; more < run; ++more) add_column(k + more);
    }
    for (; k < b.rows; ++k) add_column(k);
    if (c.rows == Vectors * lanes<T> && c.cols == width) {
#pragma GCC unroll 24
      for (int s = 0; s < Vectors * width; ++s) {
        T* place = &c(s % Vectors * lanes<T>, s / Vectors);
        hn::StoreU(hn::Add(hn::LoadU(Tag(), place), sums[s]), Tag(), place);
      }
      return;
    }
    std::array<T, Vectors * lanes<T> * width> whole;
#pragma GCC unroll 24
    for (int s = 0; s < Vectors * width; ++s) hn::StoreU(sums[s], Tag(), &whole[s * lanes<T>]);
    for (int j = 0; j < c.cols; ++j) {
#pragma omp simd
      for (int i = 0; i < c.rows; ++i) c(i, j) += whole[j * Vectors * lanes<T> + i];
    }
  }

  int rows_;
  int inner_;
  int depth_;
  T* strips_;  // the thread's own, so it has one PackedFactor at a time
};

}  // namespace startile::learning::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
