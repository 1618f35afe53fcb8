// A kernel is a function void(const Arguments&, operands...), whose operands' types say how it uses its tiles.
// It runs on a worker, beside other calls of itself. What it throws is thrown again by the next wait, on every rank.
#pragma once

#include "startile/data/block.hpp"

struct CUstream_st;

namespace startile {

/// A tile to read.
template <class T>
struct In : Block<const T> {};
/// A tile to write whole; its old contents are not there.
template <class T>
struct Out : Block<T> {};
/// A tile to change.
template <class T>
struct InOut : Block<T> {};

/// The first parameter of a kernel that needs nothing but its operands.
struct NoArguments {};

/// A `cuda` kernel is a host function that gets tiles in device memory. It launches on cuda_stream() and need not wait.
enum class Device { cpu, cuda };

/// Within a `cuda` kernel, the cudaStream_t of its worker.
CUstream_st* cuda_stream();

// The signatures of Startile's own codelets for which programs and plug-ins can add implementations.

template <class T>
struct GemmArguments {
  T alpha;
  T beta;
  Op op_a;
  Op op_b;
};

/// `gemm`: c = alpha op(a) op(b) + beta c. With beta = 0, c must not be read.
template <class T>
using Gemm = void(const GemmArguments<T>&, In<T> a, In<T> b, InOut<T> c);

/// Within a kernel of your own on that device: the same product, on any blocks in the device's memory. It takes the
/// implementation of `gemm` that is selected, if that is for this device, and otherwise the default.
template <Scalar T>
void multiply_blocks(Device device, const GemmArguments<T>& arguments, Block<const T> a, Block<const T> b, Block<T> c);

/// `symv`: y = A x for a symmetric or Hermitian tile, of which only the lower triangle may be read.
template <class T>
using Symv = void(const NoArguments&, In<T> a, In<T> x, Out<T> y);

/// `symv_pair`: y = A x and y_mirror = Aᴴ x_mirror for a tile off the diagonal.
template <class T>
using SymvPair = void(const NoArguments&, In<T> a, In<T> x, In<T> x_mirror, Out<T> y, Out<T> y_mirror);

}  // namespace startile
