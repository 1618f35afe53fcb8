// A fully connected layer, y = W x. Each operation works on the first `count` columns of its tiles.
#pragma once

#include "learning/codelets/blocks.hpp"

namespace startile::learning {

struct DenseArguments {
  int count;
  /// Whether the layer's outputs, or going backward its inputs, went through max(0, ·).
  bool is_rectified;
};

/// y = 0 where the input is not positive. A NaN passes.
template <class T>
struct RectifyEntry {
  Block<const T> input;
  Block<T> y;

  STARTILE_HOST_DEVICE void operator()(int i, int j) const {
    const T value = y(i, j);
    y(i, j) = input(i, j) <= 0 ? T(0) : value;
  }
};

/// A rectified y feeds another layer, and so ends in a row of ones.
struct DenseForward {
  static constexpr const char* name = "dense_forward";

  template <class Backend, class T>
  static void run(const DenseArguments& arguments, In<T> weights, In<T> x, Out<T> y) {
    const Block<T> used = columns_of(y, 0, arguments.count);
    multiply<Backend>(weights, Op::none, columns_of(x, 0, used.cols), Op::none, rows_of(used, 0, weights.rows));
    if (!arguments.is_rectified) return;
    Backend::each(weights.rows, used.cols, RectifyEntry<T>{to_read(y), y});
    append_ones<Backend>(used);
  }
};

/// The loss's derivatives by x, from those by W x in the first rows of `dy`. It serves an LSTM's inputs too.
struct DenseBackward {
  static constexpr const char* name = "dense_backward";

  template <class Backend, class T>
  static void run(const DenseArguments& arguments, In<T> weights, In<T> dy, In<T> x, Out<T> dx) {
    const auto& [count, is_rectified] = arguments;
    multiply<Backend>(columns_of(weights, 0, dx.rows), Op::transpose,
                      columns_of(rows_of(dy, 0, weights.rows), 0, count), Op::none, columns_of(dx, 0, count));
    if (is_rectified) Backend::each(dx.rows, count, RectifyEntry<T>{x, dx});
  }
};

/// Those by W.
struct DenseGradient {
  static constexpr const char* name = "dense_gradient";

  template <class Backend, class T>
  static void run(const int& count, In<T> dy, In<T> x, Out<T> gradient) {
    multiply<Backend>(columns_of(dy, 0, count), Op::none, columns_of(x, 0, count), Op::transpose, gradient);
  }
};

}  // namespace startile::learning
