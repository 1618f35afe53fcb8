// OpenBLAS's set-up.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace startile::detail {

/// Held by each task on a core. While any is held, OpenBLAS keeps to one thread, since each core has a worker. After
/// that the program has its own setting back.
class SerialBlas {
 public:
  SerialBlas();
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
  ~SerialBlas();
};

/// While it lives, OpenBLAS has at most so many threads. It is for a library that the host calls while no task runs.
class BlasThreadLimit {
 public:
  explicit BlasThreadLimit(int most);
  BlasThreadLimit(const BlasThreadLimit&) = delete;
  BlasThreadLimit& operator=(const BlasThreadLimit&) = delete;
  ~BlasThreadLimit();

 private:
  int before_;
};

/// For each thread that calls OpenBLAS: its OpenMP build takes the size of a team from the caller's own limit.
void keep_blas_on_this_thread();

/// Held round each call of OpenBLAS by a worker. OpenBLAS has a fixed number of buffers, and some versions mishandle
/// callers beyond that, so those wait here.
class BlasTurn {
 public:
  BlasTurn();
  BlasTurn(const BlasTurn&) = delete;
  BlasTurn& operator=(const BlasTurn&) = delete;
  ~BlasTurn();
};

/// How many threads may be inside an OpenBLAS of this configuration at once, beside `own_threads` of its own.
int most_blas_callers(std::string_view configuration, int own_threads);

std::string blas_version();

/// The set of kernels that OpenBLAS chose for this CPU, such as "SkylakeX".
std::string blas_kernel();

enum class VectorUnit { other, avx2, avx512 };
VectorUnit cpu_vector_unit();

/// A warning if `kernel` is a fallback for old CPUs and this one could do better.
std::optional<std::string> blas_kernel_warning(std::string_view kernel, VectorUnit cpu);

}  // namespace startile::detail
