#include "data/io/checkpoint_migration.hpp"

namespace startile::detail {

void migrate_from_version_1(CheckpointHeader& header) {
  header.problem.try_emplace("kernel.gemm", "openblas");
  std::map<std::string, std::string>& state = header.state;
  if (!state.contains("cycle.within_period")) return;
  header.problem.try_emplace("vector-tile", header.problem["tile"]);  // beside a dense A, x had its tile
  header.problem.try_emplace("variant", "classic");                   // the only one of cgls
  // It saved CG where the rest of the iteration is the same tasks as a cycle's opening.
  state["cycle.opened"] = "0";
  state["step.z_curvature"] = "0";
  state.try_emplace("step.curvature", "0");
  state["cycle.coefficients"] = state.contains("refinement.coefficients") ? state.at("refinement.coefficients") : "";
  // It named the variant in use, of which the classic one, 0, is the others' fallback.
  if (state.contains("column.variant")) state["column.fell_back"] = state.at("column.variant") == "0" ? "1" : "0";
}

}  // namespace startile::detail
