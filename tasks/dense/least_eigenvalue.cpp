#include "tasks/dense/least_eigenvalue.hpp"

#include <cmath>
#include <random>

#include "startile/tasks/cholesky.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/scaled_norms.hpp"

namespace startile::detail {

// For H = D^-½ A D^-½, the iterate is v = D^½ z, and H⁻¹v comes from solving A z' = D z.
template <Scalar T>
double least_scaled_eigenvalue(const Matrix<T>& l, const Matrix<T>& inverse_diagonal) {
  constexpr int most_steps = 3;
  Matrix<T> z = vector_like(inverse_diagonal);
  const auto change_z = [&](auto change) {
    z.tiles().write_each_local([&](Index i, Index /*j*/) {
      const auto apply = [=](In<T> weights, InOut<T> entries) {
        std::mt19937_64 random(i);
        for (int k = 0; k < entries.rows; ++k) entries[k] = change(entries[k], real_part(weights[k]), random);
      };
      submit_on_host<In<T>, InOut<T>>("inverse_iteration", apply, inverse_diagonal.tiles()(i), z.tiles()(i));
    });
  };
  const auto length = [&] { return static_cast<double>(scaled_norms(inverse_diagonal, z, true).front()[1]); };
  change_z([](T /*zero*/, Real<T> weight, std::mt19937_64& random) {
    return T(std::uniform_real_distribution<Real<T>>(-1, 1)(random) * std::sqrt(weight));
  });
  // The first step may be too high by as much as a random vector can miss the eigenvector.
  const double surely_regular = 1e5 * std::sqrt(l.rows()) * epsilon<T>;
  double eigenvalue = 0;
  double size = length();
  for (int step = 0; step < most_steps && eigenvalue <= surely_regular; ++step) {
    change_z([size](T entry, Real<T> weight, std::mt19937_64& /*random*/) {
      return entry / static_cast<Real<T>>(size) / weight;
    });
    cholesky_solve(l, z);
    size = length();
    if (!std::isfinite(size)) return 0;
    eigenvalue = 1 / size;
  }
  return eigenvalue;
}

#define INSTANTIATE(T) template double least_scaled_eigenvalue(const Matrix<T>&, const Matrix<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
