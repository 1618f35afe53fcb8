// From the options of `train` and its data to a network and a recipe, with the defaults.
#pragma once

#include "learning/cli/arguments.hpp"
#include "learning/network/model.hpp"
#include "learning/training/recipe.hpp"

namespace startile::learning {

/// Both throw InputError for options that fit neither each other nor the data.
Architecture choose_architecture(const Runtime& runtime, const Arguments& arguments, const Dataset& data);
Recipe choose_recipe(const Runtime& runtime, const Arguments& arguments, const Architecture& architecture,
                     const Samples& samples);

}  // namespace startile::learning
