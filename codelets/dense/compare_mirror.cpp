#include "codelets/dense/compare_mirror.hpp"

#include <algorithm>
#include <vector>

#include "data/transpose.hpp"

namespace startile::detail {
namespace {

template <class T>
void compare_mirror_reference(const NoArguments& /*none*/, In<T> a, In<T> mirror, In<Real<T>> row_scales,
                              In<Real<T>> col_scales, Out<Mismatch> mismatch) {
  *mismatch = {};
  for (int j = 0; j < a.cols; ++j) {
    for (int i = 0; i < a.rows; ++i) compare_entry<T>(a, mirror, row_scales.data, col_scales.data, i, j, *mismatch);
  }
}

/// Transposes the mirror a cache-sized patch at a time, so that both tiles are read along their columns.
template <class T>
void compare_mirror_blocked(const NoArguments& /*none*/, In<T> a, In<T> mirror, In<Real<T>> row_scales,
                            In<Real<T>> col_scales, Out<Mismatch> mismatch) {
  constexpr int edge = 2048 / sizeof(T);
  constexpr int padded = edge + 64 / sizeof(T);
  std::vector<T> buffer(std::size_t{padded} * std::min(edge, a.cols));
  *mismatch = {};
  for (int left = 0; left < a.cols; left += edge) {
    for (int top = 0; top < a.rows; top += edge) {
      const Block<T> patch{buffer.data(), std::min(edge, a.rows - top), std::min(edge, a.cols - left), padded};
      copy_transposed<T>({&mirror(left, top), patch.cols, patch.rows, mirror.ld}, patch);
      for (int j = 0; j < patch.cols; ++j) {
        const T* column = &a(top, left + j);
        Real<T> differences = 0;
#pragma omp simd reduction(+ : differences)
        for (int i = 0; i < patch.rows; ++i) differences += magnitude(column[i] - conjugate(patch(i, j)));
        if (differences == 0) continue;
        for (int i = 0; i < patch.rows; ++i) {
          compare_entry<T>(a, mirror, row_scales.data, col_scales.data, top + i, left + j, *mismatch);
        }
      }
    }
  }
}

STARTILE_IMPLEMENT(compare_mirror, blocked, cpu, STARTILE_KERNELS(compare_mirror_blocked));
STARTILE_IMPLEMENT(compare_mirror, reference, cpu, STARTILE_KERNELS(compare_mirror_reference));

}  // namespace
}  // namespace startile::detail
