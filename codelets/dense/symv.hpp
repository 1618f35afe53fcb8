// Products with a symmetric or Hermitian matrix that read each stored entry once, for itself and for its mirror.
#pragma once

#include "codelets/registry/codelet.hpp"

namespace startile::detail {

STARTILE_CODELET(symv, Symv)
STARTILE_CODELET(symv_pair, SymvPair)

}  // namespace startile::detail
