#pragma once

#include <dlfcn.h>

#include "bindings/scalapack/front/log.hpp"

namespace startile::scalapack {

/// One of ScaLAPACK's own routines, and the count of its calls.
class Original {
 public:
  explicit Original(const std::string& name)
      : tally_(tally_of(name)), address_(dlsym(RTLD_NEXT, (name + '_').c_str())) {}

  /// `take` returns whether Startile made the call. What ScaLAPACK calls on its behalf stays with ScaLAPACK.
  template <class Take, class... Parameters>
  void call_unless(const Take& take, Parameters... parameters) const {
    const bool is_inner = is_within_original;
    if (!is_inner && take()) return void(++tally_.taken);
    if (!is_inner) ++tally_.passed;
    is_within_original = true;
    // Fortran expects the length of a text after the other arguments, and no routine reads more than one.
    reinterpret_cast<void (*)(Parameters..., std::size_t)>(address_)(parameters..., 1);
    is_within_original = is_inner;
  }

 private:
  static inline thread_local bool is_within_original = false;
  Tally& tally_;
  void* address_;
};

}  // namespace startile::scalapack
