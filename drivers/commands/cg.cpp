#include "drivers/commands/linear_system.hpp"

namespace startile::detail {
namespace {

int run_cg(const Options& options) {
  using enum Preconditioner;
  SolveOptions limits = solve_options(options);
  limits.method = Method::cg;
  return solve_system(
      options, limits,
      options.choice("preconditioner", by_name({automatic, none, jacobi, sgs, ic0, amg})).value_or(jacobi));
}

}  // namespace

Command cg_command() {
  return {"cg",
          {"A", "[b]"},
          "Solves A x = b by conjugate gradients, for a symmetric or Hermitian positive definite A.\n"
          "A may be dense or sparse. Each column of b gives a solution.\n"
          "b defaults to the one in A's file, else to ones.",
          "startile cg a.mtx b.csv -o x.npy --preconditioner auto",
          with_system_options({{"preconditioner", "NAME", "auto, none, jacobi (default), sgs, ic0 or amg"}}),
          run_cg};
}

}  // namespace startile::detail
