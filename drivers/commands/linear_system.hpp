// What `cg` and `solve` share: they differ in their options alone.
#pragma once

#include "drivers/commands/solver.hpp"

namespace startile::detail {

template <class Choice>
std::vector<std::pair<std::string, Choice>> by_name(std::initializer_list<Choice> choices) {
  std::vector<std::pair<std::string, Choice>> named;
  for (const Choice choice : choices) named.emplace_back(to_string(choice), choice);
  return named;
}

/// Adds the options for multigrid, renumbering and CG's variants, and those that solve_options reads.
std::vector<OptionSpec> with_system_options(std::vector<OptionSpec> own);

/// Runs a Solver, and returns the exit code. `limits` lacks what the options above say.
int solve_system(const Options& options, SolveOptions limits, Preconditioner preconditioner);

}  // namespace startile::detail
