// What the operations share.
//
// An operation is written once, as `run<Backend>`, from products and from loops over entries. A backend has:
//
//   device                          where its blocks lie
//   each(rows, cols, entry)         calls entry(i, j) for all i and j, in any order
//   add_up(rows, cols, term, total) adds every term(i, j) to *total
//   Factor<T>(a, op)                a matrix that many products share, with add_product(b, c, soon) for c += op(a) b,
//                                   which may meanwhile fetch the block `soon` into a cache
#pragma once

#include <cmath>
#include <type_traits>

#include "startile/codelets/kernel.hpp"

namespace startile::learning {

template <class T>
Block<T> rows_of(Block<T> block, int first, int count) {
  return {block.data + first, count, block.cols, block.ld};
}

template <class T>
Block<T> columns_of(Block<T> block, int first, int count) {
  return {block.data + Index{first} * block.ld, block.rows, count, block.ld};
}

template <class T>
Block<const std::remove_const_t<T>> to_read(Block<T> block) {
  return {block.data, block.rows, block.cols, block.ld};
}

/// c = op_a(a) op_b(b).
template <class Backend, class T, class A, class B>
void multiply(Block<A> a, Op op_a, Block<B> b, Op op_b, Block<T> c) {
  multiply_blocks<T>(Backend::device, {1, 0, op_a, op_b}, to_read(a), to_read(b), c);
}

/// A Factor that prepares nothing.
template <Device Where, class T>
struct PlainFactor {
  PlainFactor(Block<const T> matrix, Op how) : a(matrix), op(how) {}
  void add_product(Block<const T> b, Block<T> c, Block<T> /*soon*/) const {
    multiply_blocks<T>(Where, {1, 1, op, Op::none}, a, b, c);
  }

  Block<const T> a;
  Op op;
};

/// Zero for a number that can no longer matter. One that went on shrinking would become subnormal, and some CPUs take a
/// hundred times as long over those.
template <class T>
STARTILE_HOST_DEVICE T flushed(T x) {
  return std::fabs(x) < T(0x1p-80) ? T(0) : x;
}

template <class T>
struct FillEntry {
  Block<T> to;
  T value;

  STARTILE_HOST_DEVICE void operator()(int i, int j) const { to(i, j) = value; }
};

template <class T>
struct CopyEntry {
  Block<const T> from;
  Block<T> to;

  STARTILE_HOST_DEVICE void operator()(int i, int j) const { to(i, j) = from(i, j); }
};

template <class Backend, class T>
void fill(Block<T> block, std::type_identity_t<T> value) {
  Backend::each(block.rows, block.cols, FillEntry<T>{block, value});
}

/// A layer's inputs end in a row of ones, so its biases are one more column of weights.
template <class Backend, class T>
void append_ones(Block<T> outputs) {
  fill<Backend>(rows_of(outputs, outputs.rows - 1, 1), 1);
}

}  // namespace startile::learning
