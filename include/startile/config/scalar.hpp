#pragma once

#include <complex>
#include <concepts>
#include <cstdint>

/// Marks a function that CPU and CUDA kernels share.
#ifdef __CUDACC__
#define STARTILE_HOST_DEVICE __host__ __device__
#else
#define STARTILE_HOST_DEVICE
#endif

namespace startile {

/// Global indices, counts and sizes.
using Index = std::int64_t;

/// The element types of a matrix.
template <class T>
concept Scalar = std::same_as<T, float> || std::same_as<T, double> || std::same_as<T, std::complex<float>> ||
    std::same_as<T, std::complex<double>>;

/// How a matrix enters a product: as it is, transposed, or transposed and conjugated.
enum class Op { none, transpose, adjoint };

}  // namespace startile
