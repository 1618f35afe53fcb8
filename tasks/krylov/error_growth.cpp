#include "tasks/krylov/error_growth.hpp"

#include "tasks/vector/entrywise.hpp"
#include "tasks/vector/scaled_norms.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

template <Scalar T>
void weigh(const Matrix<T>& weights, const Matrix<T>& from, Matrix<T>& to) {
  const auto multiply = [](In<T> factors, In<T> entries, Out<T> products) {
    for (int k = 0; k < entries.rows; ++k) products[k] = real_part(factors[k]) * entries[k];
  };
  to.tiles().write_each_local([&](Index i, Index /*j*/) {
    submit_on_host<In<T>, In<T>, Out<T>>("weigh", multiply, weights.tiles()(i), from.tiles()(i), to.tiles()(i));
  });
}

}  // namespace

// Each product with D⁻¹A hands the error on by one neighbour. Growth that a symmetric scaling would not remove is
// divided out, since that is A's condition, which the tolerance does not promise to cover.
template <Scalar T>
long double error_growth(const System<T>& system, const Matrix<T>& r, const Matrix<T>& b) {
  constexpr int patience = 3;
  const Matrix<T>& inverse_diagonal = *system.inverse_diagonal;
  Matrix<T> residual = vector_like(r);
  Matrix<T> error = vector_like(r);
  combine<T>(1, r, 0, residual);
  add_randomly(epsilon<T>, b, residual);
  const ScaledNorms first = scaled_norms(inverse_diagonal, residual).front();
  long double most = 1;
  for (int idle = 0; idle < patience; ++idle) {
    weigh(inverse_diagonal, residual, error);
    system.a->apply(error, residual);
    const ScaledNorms norms = scaled_norms(inverse_diagonal, residual).front();
    const long double growth = norms[2] / first[2] * first[1] / norms[1];
    if (!std::isfinite(growth)) break;
    if (growth > 2 * most) idle = -1;
    most = std::max(most, growth);
    scale<T>(power_of_two_near<T>(first[1] / norms[1]), residual);
  }
  return most;
}

#define INSTANTIATE(T) template long double error_growth(const System<T>&, const Matrix<T>&, const Matrix<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
