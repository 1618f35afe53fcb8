#include "drivers/commands/linear_system.hpp"

namespace startile::detail {
namespace {

int run_solve(const Options& options) {
  using enum Preconditioner;
  SolveOptions limits = solve_options(options);
  limits.method =
      options
          .choice("method", by_name({Method::automatic, Method::cg, Method::minres, Method::gmres, Method::bicgstab,
                                     Method::cgls, Method::cholesky, Method::lu, Method::qr, Method::direct}))
          .value_or(Method::automatic);
  limits.restart = options.integer("restart", 1).value_or(limits.restart);
  return solve_system(
      options, limits,
      options.choice("preconditioner", by_name({automatic, none, jacobi, sgs, ic0, ilu0, amg})).value_or(automatic));
}

}  // namespace

Command solve_command() {
  return {"solve",
          {"A", "[b]"},
          "Solves A x = b for any matrix: it picks a method, checks the answer, and says what it did.\n"
          "A rectangular A gets least squares. Each column of b gives a solution.\n"
          "b defaults to the one in A's file, else to ones.",
          "startile solve a.mtx b.csv -o x.npy",
          with_system_options(
              {{"method", "NAME", "auto (default), cg, minres, gmres, bicgstab, cgls, cholesky, lu, qr or direct"},
               {"preconditioner", "NAME", "auto (default), none, jacobi, sgs, ic0, ilu0 or amg"},
               {"restart", "N", "the vectors in the basis of GMRES (default 30)"},
               {"save-factors", "FILE", "save the dense factors of A"},
               {"factors", "FILE", "take those from a file, and do not factor A again"},
               intercept_option()}),
          run_solve};
}

}  // namespace startile::detail
