#pragma once

#include "bindings/scalapack/front/arguments.hpp"
#include "bindings/scalapack/front/worth.hpp"

namespace startile::scalapack {

/// Collective. Has the engine make a call that is worth taking, if all ranks of the grid can. Returns whether it did.
bool take_together(const ProcessGrid& grid, const Work& work, const Arguments& arguments, const AnyCall& call);

}  // namespace startile::scalapack
