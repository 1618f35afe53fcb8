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
    const Index down = op == Op::none ? 1 : a.ld;
    const Index across = op == Op::none ? a.ld : 1;
    for_each_strip([&](T* strip, int top, int rows, int first, int depth) HWY_ATTR {
      for (int k = 0; k < depth; ++k) {
        for (int i = 0; i < height; ++i)
          strip[k * height + i] = i < rows ? a[(top + i) * down + (first + k) * across] : 0;
      }
    });
  }

  void add_product(Block<const T> b, Block<T> c) const {
    for_each_strip([&](const T* strip, int top, int rows, int first, int depth) HWY_ATTR {
      const Block<const T> part = rows_of(b, first, depth);
      for (int left = 0; left < c.cols; left += width) {
        const int cols = std::min(width, c.cols - left);
        const Block<T> patch{&c(top, left), rows, cols, c.ld};
        // The first four patches each fetch a quarter of the next strip.
        const T* wanted = strip + depth * height + std::min(left / width, 3) * (depth * height / 4);
        rows <= lanes<T> ? add_patch<1>(strip, columns_of(part, left, cols), patch, wanted)
                         : add_patch<3>(strip, columns_of(part, left, cols), patch, wanted);
      }
    });
  }

 private:
  template <class Visit>
  HWY_INLINE void for_each_strip(const Visit& visit) const {
    T* strip = strips_;
    for (int first = 0; first < inner_; first += depth_) {
      const int depth = std::min(depth_, inner_ - first);
      for (int top = 0; top < rows_; top += height, strip += depth * height)
        visit(strip, top, std::min(height, rows_ - top), first, depth);
    }
  }

  template <int Vectors>
  HWY_NOINLINE static void add_patch(const T* strip, Block<const T> b, Block<T> c, const T* wanted) {
    std::array<hn::Vec<Tag>, Vectors * width> sums;
    std::array<const T*, width> columns;
#pragma GCC unroll 24
    for (auto& sum : sums) sum = hn::Zero(Tag());
#pragma GCC unroll 8
    for (int j = 0; j < width; ++j) {
      columns[j] = &b(0, std::min(j, b.cols - 1));  // a narrow patch computes its last column again
      for (int i = 0; i < height; i += 64 / sizeof(T)) __builtin_prefetch(&c(0, std::min(j, c.cols - 1)) + i, 1);
    }
#pragma GCC unroll 4
    for (Index k = 0; k < b.rows; ++k) {
      __builtin_prefetch(wanted + k * (height / 4), 0, 2);
      std::array<hn::Vec<Tag>, Vectors> column;
#pragma GCC unroll 3
      for (int v = 0; v < Vectors; ++v) column[v] = hn::Load(Tag(), strip + k * height + v * lanes<T>);
#pragma GCC unroll 24
      for (int s = 0; s < Vectors * width; ++s)
        sums[s] = hn::MulAdd(column[s % Vectors], hn::Set(Tag(), columns[s / Vectors][k]), sums[s]);
    }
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
