#include "config/runtime/cpu_type.hpp"

#include <vector>

#include "config/runtime/blas.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace startile::detail {
namespace {

std::vector<void (*)(CpuType)>& cpu_type_listeners() {
  static std::vector<void (*)(CpuType)> listeners;
  return listeners;
}

}  // namespace

CpuType cpu_type_of(std::string_view vendor, unsigned family, bool has_avx512) {
  return vendor == "AMD" && family == 26 && has_avx512 ? CpuType::zen5 : CpuType::other;
}

CpuType own_cpu_type() {
#ifdef __x86_64__
  unsigned signature = 0;
  unsigned unused = 0;
  __get_cpuid(1, &signature, &unused, &unused, &unused);
  const unsigned family = (signature >> 8U & 0xfU) + (signature >> 20U & 0xffU);
  return cpu_type_of(__builtin_cpu_is("amd") ? "AMD" : "", family, cpu_vector_unit() == VectorUnit::avx512);
#else
  return CpuType::other;
#endif
}

void announce_cpu_type(CpuType type) {
  for (const auto listener : cpu_type_listeners()) listener(type);
}

bool listen_for_cpu_type(void (*listener)(CpuType)) {
  cpu_type_listeners().push_back(listener);
  return true;
}

}  // namespace startile::detail
