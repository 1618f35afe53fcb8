#include "tasks/krylov/endings.hpp"

#include "config/message.hpp"

namespace startile::detail {
namespace {

const char* or_wider(ScalarType type) {
  return type == ScalarType::f32 || type == ScalarType::c64 ? " or use double precision" : "";
}

}  // namespace

std::string out_of_iterations_message(double relative_residual, Index iterations, const std::string& remedy) {
  return fmt::format(
      "the relative residual is still {:.2g} after {} iterations; allow more, {}, or go on from this solution as the "
      "first guess",
      relative_residual, iterations, remedy);
}

std::string stopped_message(double relative_residual, Index iterations) {
  return fmt::format("the callback stopped the solve after {}, at a relative residual of {:.2g}",
                     counted(iterations, "iteration"), relative_residual);
}

std::string breakdown_message(Ending why, double relative_residual, Index iterations) {
  const char* cause =
      why == Ending::zero_pivot  ? "A p is orthogonal to BiCGStab's shadow residual; take the method gmres or auto"
      : why == Ending::zero_step ? "A s is orthogonal to s, so BiCGStab cannot shorten s; take the method gmres or auto"
                                 : "A is singular on the space that was searched, so there may be no solution; the "
                                   "method direct can tell, and cgls fits b";
  return fmt::format("the method broke down in iteration {}, at a relative residual of {:.3g}: {}", iterations,
                     relative_residual, cause);
}

std::string no_gain_message(double relative_residual, Index iterations, const std::string& remedy) {
  return fmt::format("the relative residual no longer falls from {:.2g}, after {}; {}", relative_residual,
                     counted(iterations, "iteration"), remedy);
}

std::string outside_range_message(ScalarType type, double relative_residual) {
  if (relative_residual < 1e-3) {
    return fmt::format(
        "A is singular in {}, and b is slightly outside its range: the best x leaves a relative residual of {:.2g}; if "
        "that is rounding in b, loosen the tolerance to {:.1g}{}",
        name_of(type), relative_residual, 2 * relative_residual, or_wider(type));
  }
  return fmt::format(
      "A is singular in {}, and b is outside its range: the best x leaves a relative residual of {:.2g}; look for a "
      "missing boundary condition, or fit b with cgls{}",
      name_of(type), relative_residual, or_wider(type));
}

std::string uneven_rows_message(long double spread) {
  return fmt::format(
      "the rows of A differ in size by {:.1g}, and the large ones do not determine x, so the small ones may not be "
      "fitted; scale the rows of A and b to one size, or drop redundant columns",
      static_cast<double>(spread));
}

std::string Stall::message() const {
  const std::string state =
      relative_residual > tolerance
          ? fmt::format("the relative residual stalls at {:.2g}", relative_residual)
          : fmt::format("the relative residual is {:.2g}, but with A's small {} scaled up it stalls at {:.2g}",
                        relative_residual, least_squares ? "columns" : "rows", scaled_residual);
  const std::string cause =
      lacks_scaling && least_squares ? "A's columns are uneven and not independent; drop the redundant ones, or loosen"
      : lacks_scaling ? "A's diagonal is too uneven to go without a preconditioner; take jacobi, or loosen"
                      : fmt::format("A is too ill-conditioned for {}{}, or {}; loosen", name_of(type),
                                    nearly_hermitian ? " or for its slight asymmetry" : "",
                                    least_squares ? "b lies almost outside its range" : "singular");
  return fmt::format("{}, above the {:.2g} asked for: {} the tolerance{}", state, tolerance, cause, or_wider(type));
}

}  // namespace startile::detail
