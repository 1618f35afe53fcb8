#include "config/blas.hpp"

#include <cblas.h>
#include <strings.h>

#include <algorithm>
#include <array>

#include "config/message.hpp"

namespace startile::detail {

SerialBlas::SerialBlas() : threads_(openblas_get_num_threads()) { openblas_set_num_threads(1); }

SerialBlas::~SerialBlas() { openblas_set_num_threads(threads_); }

std::string blas_version() {
  const std::string config = openblas_get_config();  // "OpenBLAS 0.3.21 DYNAMIC_ARCH ..."
  return config.substr(0, config.find(' ', config.find(' ') + 1));
}

std::string blas_kernel() { return openblas_get_corename(); }

VectorUnit cpu_vector_unit() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) return VectorUnit::avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return VectorUnit::avx2;
#endif
  return VectorUnit::other;
}

std::optional<std::string> blas_kernel_warning(std::string_view kernel, VectorUnit cpu) {
  constexpr std::array without_avx2{"generic", "Unknown",   "Katmai",  "Prescott",   "Core2",
                                    "Penryn",  "Atom",      "Nehalem", "Dunnington", "Nano",
                                    "Opteron", "Barcelona", "Bobcat",  "Sandybridge"};
  const std::string name(kernel);
  const bool fallback = std::any_of(without_avx2.begin(), without_avx2.end(),
                                    [&](const char* old) { return strcasecmp(old, name.c_str()) == 0; });
  if (!fallback || cpu == VectorUnit::other) return std::nullopt;
  const bool wide = cpu == VectorUnit::avx512;
  return fmt::format(
      "OpenBLAS is using its generic {} kernel on a CPU with {}, so products run several times slower than they could; "
      "set OPENBLAS_CORETYPE={} or install a newer OpenBLAS",
      kernel, wide ? "AVX-512" : "AVX2", wide ? "SkylakeX" : "Haswell");
}

}  // namespace startile::detail
