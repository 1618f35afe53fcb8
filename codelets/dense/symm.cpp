// The vectors' rows lie across the SIMD lanes, so each entry of A is broadcast and either product can read A in any
// order. A block of A is copied into the cache once, and serves both while the next one is fetched.
#include "codelets/dense/symm.hpp"

#include "config/huge_pages.hpp"
#include "data/transpose.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/dense/symm.cpp"
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

template <class T>
class PairProduct {
  using R = Real<T>;
  /// A patch of a result stays in registers: this many rows of a group of columns, which is two vectors wide.
  static constexpr int patch_rows = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 12 : 6;
  static constexpr int group_reals = 2 * lanes<R>;
  static constexpr int group_cols = group_reals / parts<T>;
  static constexpr int block_rows = 384 / sizeof(T);
  static constexpr int block_cols = 48;
  static constexpr int block_ld = block_rows * parts<T>;

  /// Some columns by groups, and each group by rows.
  struct Groups {
    R* data;
    Index stride;
    [[nodiscard]] R* at(int group, Index row) const { return data + group * stride + row * group_reals; }
  };

 public:
  PairProduct(In<T> a, int columns) : a_(a), groups_(ceil_div(columns, group_cols)) {
    thread_local Buffer<R> room;
    const Index rows = Index{a.rows} + a.cols + 2 * patch_rows;
    room.resize(block_ld * block_cols + rows * (parts<T> + 1) * groups_ * group_reals);
    std::fill(room.begin(), room.end(), R(0));
    block_ = room.data();
    free_ = block_ + block_ld * block_cols;
  }

  void run(In<T> x, In<T> x_mirror, Out<T> y, Out<T> y_mirror) {
    const Groups factors = pack(x, 1);
    const Groups mirror_factors = pack(x_mirror, -1);
    const Groups sums = claim(y.rows + patch_rows);
    const Groups mirror_sums = claim(y_mirror.rows + patch_rows);
    const int patches = groups_ * (block_rows + (y_mirror ? block_cols : 0)) / patch_rows;
    fetched_by_patch_ = ceil_div(block_cols, patches);
    for (int left = 0; left < a_.cols; left += block_cols) {
      for (int top = 0; top < a_.rows; top += block_rows) {
        const Block<const T> block = block_at(top, left);
        copy_to_cache(block);
        next_ = top + block_rows < a_.rows ? block_at(top + block_rows, left) : block_at(0, left + block.cols);
        for (int group = 0; group < groups_; ++group) {
          for (int i = 0; i < block.rows; i += patch_rows) {
            add_patch<parts<T>, block_ld>(block_ + i * parts<T>, block.cols, factors.at(group, left * parts<T>),
                                          sums.at(group, top + i));
          }
          for (int j = 0; y_mirror && j < block.cols; j += patch_rows) {
            add_patch<block_ld, parts<T>>(block_ + j * block_ld, block.rows, mirror_factors.at(group, top * parts<T>),
                                          mirror_sums.at(group, left + j));
          }
        }
      }
    }
    unpack(sums, y);
    unpack(mirror_sums, y_mirror);
  }

 private:
  [[nodiscard]] Block<const T> block_at(int top, int left) const {
    return {&a_(top, left), std::min(block_rows, a_.rows - top), std::min(block_cols, a_.cols - left), a_.ld};
  }

  HWY_INLINE void copy_to_cache(Block<const T> block) {
    for (int j = 0; j < block.cols; ++j) {
      const auto* column = reinterpret_cast<const R*>(&block(0, j));
      R* copy = block_ + j * block_ld;
      if (block.rows < block_rows) {
        std::copy_n(column, block.rows * parts<T>, copy);
        continue;
      }
#pragma GCC unroll 16
      for (int i = 0; i < block_ld; i += lanes<R>) Whole().store(Whole().load(column + i), copy + i);
    }
  }

  Groups claim(Index rows) {
    const Index stride = rows * group_reals;
    return {std::exchange(free_, free_ + groups_ * stride), stride};
  }

  /// A complex row becomes two: x for an entry's real part, and sign · i x for its imaginary part.
  Groups pack(In<T> x, R sign) {
    const Groups packed = claim(Index{x.rows} * parts<T>);
    for (int j = 0; j < x.cols; j += group_cols) {
      const Block<T> rows{reinterpret_cast<T*>(packed.at(j / group_cols, 0)), std::min(group_cols, x.cols - j), x.rows,
                          group_cols * parts<T>};
      copy_transposed<T>({&x(0, j), x.rows, rows.rows, x.ld}, rows);
      for (int i = 0; is_complex<T> && i < x.rows; ++i) {
        for (int k = 0; k < rows.rows; ++k)
          rows(group_cols + k, i) = sign * from_parts<T>(-imaginary_part(rows(k, i)), real_part(rows(k, i)));
      }
    }
    return packed;
  }

  static void unpack(const Groups& sums, Out<T> y) {
    for (int j = 0; j < y.cols; j += group_cols) {
      const int cols = std::min(group_cols, y.cols - j);
      copy_transposed<T>({reinterpret_cast<const T*>(sums.at(j / group_cols, 0)), cols, y.rows, group_cols},
                         {&y(0, j), y.rows, cols, y.ld});
    }
  }

  HWY_INLINE void fetch_some_of_next() {
    for (int k = 0; k < fetched_by_patch_ && next_.cols > 0; ++k, --next_.cols, next_.data += next_.ld) {
      for (int i = 0; i <= next_.rows; i += 64 / sizeof(T)) __builtin_prefetch(next_.data + i, 0, 2);
    }
  }

  /// Row r of y gains the sum over k of a[r RowStep + k Step] times row k of x.
  template <int RowStep, int Step>
  HWY_INLINE void add_patch(const R* a, int count, const R* x, R* y) {
    fetch_some_of_next();
    const Whole memory;
    std::array<Vec<R>, 2 * patch_rows> sums;
#pragma GCC unroll 24
    for (int v = 0; v < 2 * patch_rows; ++v) sums[v] = memory.load(y + v * lanes<R>);
#pragma GCC unroll 4
    for (int k = 0; k < count; ++k, a += Step) {
#pragma GCC unroll 2
      for (int part = 0; part < parts<T>; ++part, x += group_reals) {
        const Vec<R> low = memory.load(x);
        const Vec<R> high = memory.load(x + lanes<R>);
#pragma GCC unroll 12
        for (int r = 0; r < patch_rows; ++r) {
          const Vec<R> entry = splat(a[r * RowStep + part]);
          sums[2 * r] = hn::MulAdd(entry, low, sums[2 * r]);
          sums[2 * r + 1] = hn::MulAdd(entry, high, sums[2 * r + 1]);
        }
      }
    }
#pragma GCC unroll 24
    for (int v = 0; v < 2 * patch_rows; ++v) memory.store(sums[v], y + v * lanes<R>);
  }

  In<T> a_;
  int groups_;
  R* block_;
  R* free_;
  Block<const T> next_;  // what is left to fetch of the next block
  int fetched_by_patch_ = 0;
};

template <class T>
void symm_pair(const NoArguments& /*none*/, In<T> a, In<T> x, In<T> x_mirror, Out<T> y, Out<T> y_mirror) {
  PairProduct<T>(a, x.cols).run(x, x_mirror, y, y_mirror);
}

[[maybe_unused]] Kernels<SymmPair> symm_pair_simd() { return STARTILE_KERNELS(symm_pair); }

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {

template <class T>
void symm_pair_reference(const NoArguments& /*none*/, In<T> a, In<T> x, In<T> x_mirror, Out<T> y, Out<T> y_mirror) {
  for (int c = 0; c < x.cols; ++c) {
    std::fill_n(&y(0, c), y.rows, T(0));
    for (int j = 0; j < a.cols; ++j) {
      for (int i = 0; i < a.rows; ++i) y(i, c) += a(i, j) * x(j, c);
      if (!y_mirror) continue;
      y_mirror(j, c) = 0;
      for (int i = 0; i < a.rows; ++i) y_mirror(j, c) += conjugate(a(i, j)) * x_mirror(i, c);
    }
  }
}

STARTILE_IMPLEMENT_SIMD(symm_pair);
STARTILE_IMPLEMENT(symm_pair, reference, cpu, STARTILE_KERNELS(symm_pair_reference));

}  // namespace
}  // namespace startile::detail
#endif
