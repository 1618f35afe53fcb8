// How much work one call of a kernel is, for the rates in a trace.
#pragma once

#include <functional>
#include <string_view>

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

struct Work {
  /// Only the dense products and factorisations count these. A complex multiplication and addition are eight.
  double flops = 0;
  /// Each byte that the call reads or writes counts once.
  double bytes = 0;
};

/// `call` must call the kernel that it is given, with the task's arguments and tiles. That kernel reads no entry.
Work work_of(std::string_view codelet, ScalarType type, double bytes_of_tiles,
             const std::function<void(AnyKernel)>& call);

}  // namespace startile::detail
