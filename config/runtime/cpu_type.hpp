// The kind of CPU that default kernels are chosen for. No clock is involved, so the choice is the same in every run.
#pragma once

#include <string_view>

namespace startile::detail {

enum class CpuType { other, zen5 };

/// From what the CPU says of itself.
CpuType cpu_type_of(std::string_view vendor, unsigned family, bool has_avx512);
CpuType own_cpu_type();

/// A runtime announces the type that all its ranks share, or else `other`, before it submits a task.
void announce_cpu_type(CpuType type);
/// Returns true, to initialise a static with.
bool listen_for_cpu_type(void (*listener)(CpuType));

}  // namespace startile::detail
