// A model as a .npz file. docs/learning.md lists its arrays.
#pragma once

#include "learning/network/model.hpp"

namespace startile::learning {

/// Collective. The file appears whole or not at all.
void save_model(const Runtime& runtime, const Model& model, const std::string& path);

/// Collective. Throws InputError for a file that is no model, or is of a later version.
Model load_model(const Runtime& runtime, const std::string& path);

}  // namespace startile::learning
