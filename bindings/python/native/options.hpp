// A solver's options, from a dictionary whose keys and types the package has checked.
#pragma once

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "operands.hpp"

namespace startile::python {

inline std::string path_from(const nb::bytes& path) { return {path.c_str(), path.size()}; }

template <class Value>
std::optional<Value> option(const nb::dict& options, const char* key) {
  return options.contains(key) ? std::optional(nb::cast<Value>(options[key])) : std::nullopt;
}

/// The first choice is the default. Throws InputError, with the names that exist, for an unknown one.
template <class Choice>
Choice choice(const nb::dict& options, const char* key, std::initializer_list<Choice> choices) {
  const std::optional<std::string> name = option<std::string>(options, key);
  std::string names;
  for (const Choice known : choices) {
    if (!name || to_string(known) == *name) return known;
    names.append(names.empty() ? "" : ", ").append(to_string(known));
  }
  throw InputError(std::string(key) + " must be one of " + names + ", not '" + *name + "'");
}

template <Scalar T>
struct Options {
  explicit Options(const nb::dict& given) {
    using enum Preconditioner;
    solve.rtol = option<double>(given, "rtol");
    solve.atol = option<double>(given, "atol").value_or(0);
    solve.max_iterations = option<Index>(given, "max_iterations");
    solve.fixed_iterations = option<Index>(given, "iterations");
    solve.restart = option<Index>(given, "restart").value_or(solve.restart);
    solve.right_hand_sides = option<Index>(given, "right_hand_sides").value_or(1);
    solve.mixed_precision = option<bool>(given, "mixed_precision").value_or(false);
    solve.method = choice(given, "method",
                          {Method::automatic, Method::cg, Method::minres, Method::gmres, Method::bicgstab, Method::cgls,
                           Method::cholesky, Method::lu, Method::qr, Method::direct});
    solve.variant = choice(given, "variant", {CgVariant::classic, CgVariant::single_reduction, CgVariant::pipelined});
    solve.reorder = choice(given, "reorder", {Ordering::automatic, Ordering::none, Ordering::rcm});
    kind = choice(given, "preconditioner", {automatic, none, jacobi, sgs, ic0, ilu0, amg});
    if (given.contains("M")) m = operand_from<T>(given["M"]);
    if (given.contains("coordinates")) coordinates.emplace(given["coordinates"]);
    if (given.contains("near_null_space")) near_null_space.emplace(given["near_null_space"]);
    multigrid.block_size = option<int>(given, "block_size").value_or(0);
    multigrid.will_update = option<bool>(given, "will_update").value_or(true);
    damping = option<double>(given, "damp").value_or(0);
    const auto [rows, cols] = option<std::pair<int, int>>(given, "grid").value_or(std::pair{0, 0});
    wish = {option<Index>(given, "tile").value_or(0), {rows, cols}};
    checks = option<bool>(given, "check").value_or(false);
    polls_signals = option<bool>(given, "polls_signals").value_or(false);
    if (given.contains("listener")) listener = given["listener"];
    if (const auto path = option<nb::bytes>(given, "factors")) factors = path_from(*path);
    if (const auto path = option<nb::bytes>(given, "checkpoint")) checkpoint = path_from(*path);
    checkpoint_every = option<double>(given, "checkpoint_every").value_or(600);
  }

  SolveOptions solve;
  Preconditioner kind;
  std::optional<Operand<T>> m;
  MultigridOptions<T> multigrid;
  std::optional<Dense<double>> coordinates;
  std::optional<Dense<T>> near_null_space;
  double damping;
  Layout wish;
  bool checks;
  bool polls_signals;
  /// If set, a function that hears of each iteration.
  nb::handle listener;
  std::optional<std::string> factors;
  std::optional<std::string> checkpoint;
  double checkpoint_every;
};

}  // namespace startile::python
