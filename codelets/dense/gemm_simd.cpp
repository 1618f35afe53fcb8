// A product in Goto's blocking, around one kernel that keeps a patch of C in registers.
//
// A complex product is a real one of twice the rows and depth: a column a of A becomes the columns a and i a, which
// meet the real and imaginary parts of B. For a few real columns, A is not packed but streams from memory.
#include "codelets/dense/gemm.hpp"
#include "config/huge_pages.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codelets/dense/gemm_simd.cpp"
#include <hwy/foreach_target.h>

#include "codelets/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace startile::detail::HWY_NAMESPACE {
namespace {

template <class T>
class PackedProduct {
  using R = Real<T>;
  static constexpr bool has_32_registers = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64;
  /// Of a patch, in entries.
  static constexpr int height = 3 * lanes<R> / parts<T>;
  static constexpr int width = has_32_registers ? 8 : 4;
  /// A block of A stays in the second cache, and a panel of B in the third.
  static constexpr int block_rows = 8 * height;
  static constexpr int block_depth = (has_32_registers ? 384 : 256) / parts<T>;
  static constexpr int panel_cols = 2304;
  /// Between packed columns of B, so that they fall into different sets of the cache.
  static constexpr int b_stride = block_depth + 64 / sizeof(T);

 public:
  PackedProduct(const GemmArguments<T>& arguments, In<T> a, In<T> b, InOut<T> c)
      : arguments_(arguments),
        a_(a),
        b_(b),
        c_(c),
        streams_(!is_complex<T> && arguments.op_a == Op::none && c.cols <= 32) {
    thread_local Buffer<T> packed(block_rows * block_depth * parts<T> + (panel_cols + width) * b_stride);
    left_ = packed.data();
    right_ = left_ + block_rows * block_depth * parts<T>;
  }

  void run() {
    const int inner = inner_size(arguments_, a_);
    const int step = streams_ ? 32 : ceil_div(inner, std::max(1, ceil_div(inner, block_depth)));
    for (int left = 0; left < c_.cols; left += panel_cols) {
      const int cols = std::min(panel_cols, c_.cols - left);
      for (first_ = 0; first_ < inner; first_ += step) {
        depth_ = std::min(step, inner - first_);
        pack_right(left, cols);
        int top = 0;
        for (; streams_ && top + height <= c_.rows; top += height) stream(top);
        for (; top < c_.rows; top += block_rows) multiply_block(top, std::min(block_rows, c_.rows - top), left, cols);
      }
    }
  }

 private:
  /// Where the kernel finds A, and what it fetches into the second cache meanwhile: more of A if that streams, with
  /// `step` between its columns, and otherwise a column of B.
  struct Feed {
    const T* a;
    const T* wanted;
    Index step;
  };

  void stream(int top) {
    constexpr int lead = 4 * height;
    const T* a = &a_(top, first_);
    const Index ahead = top + lead < c_.rows ? lead : lead - c_.rows + Index{depth_} * a_.ld;
    for (int j = 0; j < c_.cols; j += width) multiply_patch<true>({a, a + ahead, a_.ld}, top, height, j, j);
  }

  void multiply_block(int top, int rows, int left, int cols) {
    pack_left(top, rows);
    for (int j = 0; j < cols; j += width) {
      for (int i = 0; i < rows; i += height) {
        const T* next_column = right_ + (j + width + i / height % width) * b_stride;
        multiply_patch<false>({left_ + i * depth_ * parts<T>, next_column, 1}, top + i, std::min(height, rows - i),
                              left + j, j);
      }
    }
  }

  void pack_left(int top, int rows) {
    const auto put = [&](int patch_top, int i, int k, T value) HWY_ATTR {
      T* place = left_ + (patch_top * depth_ + k * height) * parts<T> + i;
      *place = value;
      if constexpr (is_complex<T>) place[height] = {-value.imag(), value.real()};
    };
    if (arguments_.op_a != Op::none) {
      const bool conjugates = arguments_.op_a != Op::transpose;
      for (int i = 0; i < rows; ++i) {
        const T* row = &a_(first_, top + i);
        for (int k = 0; k < depth_; k += 64 / sizeof(T)) __builtin_prefetch(row + Index{2} * a_.ld + k);
#pragma GCC unroll 8
        for (int k = 0; k < depth_; ++k) put(i - i % height, i % height, k, conjugates ? conjugate(row[k]) : row[k]);
      }
      return;
    }
    const int whole = rows / height * height;
    for (int k = 0; k < depth_; ++k) {
      for (int patch_top = 0; patch_top < whole; patch_top += height) {
        const T* column = &a_(top + patch_top, first_ + k);
        for (int i = 0; i < height; i += 64 / sizeof(T)) __builtin_prefetch(column + Index{4} * a_.ld + i);
#pragma omp simd
        for (int i = 0; i < height; ++i) put(patch_top, i, k, column[i]);
      }
    }
    for (int k = 0; k < depth_; ++k) {
      for (int i = whole; i < rows; ++i) put(whole, i - whole, k, a_(top + i, first_ + k));
    }
  }

  void pack_right(int left, int cols) {
    if (arguments_.op_b == Op::none) {
      for (int j = 0; j < cols; ++j) std::copy_n(&b_(first_, left + j), depth_, right_ + j * b_stride);
      return;
    }
    constexpr int run = 64;
    for (int start = 0; start < cols; start += run) {
      for (int k = 0; k < depth_; ++k) {
        for (int j = start; j < std::min(cols, start + run); ++j) {
          right_[j * b_stride + k] = entry_of(b_, arguments_.op_b, first_ + k, left + j);
        }
      }
    }
  }

  /// A patch at the edge goes through a whole one, whose other entries are then dropped.
  template <bool Streams>
  void multiply_patch(const Feed& feed, int top, int rows, int left, int packed_col) {
    const int cols = std::min(width, c_.cols - left);
    const T* b = right_ + packed_col * b_stride;
    if (rows == height && cols == width) return kernel<3, Streams>(feed, b, &c_(top, left), c_.ld);
    std::array<T, height * width> patch{};
    for (int j = 0; j < cols && beta() != T(0); ++j) std::copy_n(&c_(top, left + j), rows, &patch[j * height]);
    3 * rows <= height ? kernel<1, Streams>(feed, b, patch.data(), height)
                       : kernel<3, Streams>(feed, b, patch.data(), height);
    for (int j = 0; j < cols; ++j) std::copy_n(&patch[j * height], rows, &c_(top, left + j));
  }

  template <int Vectors, bool Streams>
  HWY_NOINLINE void kernel(const Feed& feed, const T* b, T* c, Index ld) const {
    std::array<Vec<R>, Vectors * width> sums;
#pragma GCC unroll 24
    for (Vec<R>& sum : sums) sum = splat(R(0));
    const auto place = [&](int k)
                           HWY_ATTR { return reinterpret_cast<R*>(c + k / Vectors * ld) + k % Vectors * lanes<R>; };
    const auto* left = reinterpret_cast<const R*>(feed.a);
    const auto* right = reinterpret_cast<const R*>(b);
    const auto* wanted = reinterpret_cast<const R*>(feed.wanted);
    const Index step = Streams ? feed.step : 3 * lanes<R>;
    const auto advance = [&]() __attribute__((always_inline)) HWY_ATTR {
      std::array<Vec<R>, Vectors> column;
#pragma GCC unroll 3
      for (int v = 0; v < Vectors; ++v) {
        column[v] = Whole().load(left + v * lanes<R>);
        if constexpr (Streams) __builtin_prefetch(wanted + v * lanes<R>, 0, 2);
      }
#pragma GCC unroll 24
      for (int k = 0; k < Vectors * width; ++k) {
        sums[k] = hn::MulAdd(column[k % Vectors], splat(right[k / Vectors * b_stride * parts<T>]), sums[k]);
      }
      left += step;
      ++right;
      wanted += Streams ? step : 1;
    };
    int steps = depth_ * parts<T>;
    for (int turn = 0; !Streams && steps >= 8; steps -= 8, ++turn) {
      __builtin_prefetch(wanted, 0, 2);
      if (turn < Vectors * width) __builtin_prefetch(place(turn), 1, 2);
#pragma GCC unroll 2
      for (int k = 0; k < 8; ++k) advance();
    }
    for (; steps > 0; --steps) advance();

    const auto alpha = Multiplier<T>::by(arguments_.alpha);
    const T old = beta();
#pragma GCC unroll 24
    for (int k = 0; k < Vectors * width; ++k) {
      Vec<R> value = old == T(0) ? splat(R(0)) : Whole().load(place(k));
      if (old != T(0) && old != T(1)) value = Multiplier<T>::by(old).multiply_add(value, splat(R(0)));
      Whole().store(alpha.multiply_add(sums[k], value), place(k));
    }
  }

  [[nodiscard]] T beta() const { return first_ == 0 ? arguments_.beta : T(1); }

  GemmArguments<T> arguments_;
  In<T> a_;
  In<T> b_;
  InOut<T> c_;
  bool streams_;
  T* left_;
  T* right_;
  int first_ = 0;  // of the inner indices that are packed
  int depth_ = 0;
};

template <class T>
void gemm(const GemmArguments<T>& arguments, In<T> a, In<T> b, InOut<T> c) {
  PackedProduct<T>(arguments, a, b, c).run();
}

[[maybe_unused]] Kernels<Gemm> gemm_simd() { return STARTILE_KERNELS(gemm); }

}  // namespace
}  // namespace startile::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace startile::detail {
namespace {
HWY_EXPORT(gemm_simd);
}  // namespace

Kernels<Gemm> gemm_simd_kernels() { return HWY_DYNAMIC_DISPATCH(gemm_simd)(); }

}  // namespace startile::detail
#endif
