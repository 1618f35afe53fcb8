// OpenBLAS's set-up.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace startile::detail {

/// While it lives, OpenBLAS stays on the calling thread: StarPU's workers are the parallelism.
class SerialBlas {
 public:
  SerialBlas();
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
  ~SerialBlas();

 private:
  int threads_;
};

std::string blas_version();

/// The set of kernels that OpenBLAS chose for this CPU, such as "SkylakeX".
std::string blas_kernel();

enum class VectorUnit { other, avx2, avx512 };
VectorUnit cpu_vector_unit();

/// A warning if `kernel` is a fallback for old CPUs and this one could do better.
std::optional<std::string> blas_kernel_warning(std::string_view kernel, VectorUnit cpu);

}  // namespace startile::detail
