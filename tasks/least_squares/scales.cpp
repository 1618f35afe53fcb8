#include "tasks/least_squares/scales.hpp"

#include <cfloat>
#include <climits>
#include <cmath>
#include <mutex>

#include "tasks/submit/submit.hpp"

namespace startile::detail {
namespace {

/// Within √2 of the modulus, and never infinite.
template <Scalar T>
Real<T> larger_part(T value) {
  return std::max(std::abs(real_part(value)), std::abs(imaginary_part(value)));
}

constexpr int of_zero_row = INT_MIN;

int exponent_of_row(double largest) { return largest > 0 ? std::ilogb(largest) : of_zero_row; }

/// The largest over the smallest, of the rows that are not zero.
long double spread_of_rows(const std::vector<int>& exponents) {
  const int most = exponents.empty() ? of_zero_row : std::ranges::max(exponents);
  int least = most;
  for (const int exponent : exponents) least = exponent != of_zero_row ? std::min(least, exponent) : least;
  return std::ldexp(1.0L, most - least);
}

std::vector<double> reciprocals_of(std::vector<double> columns) {
  for (double& largest : columns) largest = 1 / std::max(largest, DBL_MIN);
  return columns;
}

}  // namespace

template <Scalar T>
Scales scales_of(const Matrix<T>& a) {
  const Communicator& world = a.tiles().context().world();
  std::mutex mutex;
  Scales scales{std::vector<double>(a.cols())};
  visit_written_tiles("column_scales", a.tiles(), [&](In<T> tile, Index /*top*/, Index left) {
    std::vector<Real<T>> own(tile.cols);
    for (int j = 0; j < tile.cols; ++j) {
      const Real<T>* column = reals(tile) + Index{j} * tile.ld * parts<T>;
      Real<T> largest = 0;
#pragma omp simd reduction(max : largest)
      for (int i = 0; i < tile.rows * parts<T>; ++i) largest = std::max(largest, std::abs(column[i]));
      own[j] = largest;
    }
    const std::lock_guard lock(mutex);
    for (int j = 0; j < tile.cols; ++j) scales.columns[left + j] = std::max<double>(scales.columns[left + j], own[j]);
  });
  world.max_each(std::span(scales.columns));

  const std::vector<double> factors = reciprocals_of(scales.columns);
  std::vector<int> exponents(a.rows(), of_zero_row);
  std::vector<int> given_exponents = exponents;
  visit_written_tiles("row_scales", a.tiles(), [&](In<T> tile, Index top, Index left) {
    std::vector<double> own(tile.rows);
    std::vector<double> given(tile.rows);
    for (int j = 0; j < tile.cols; ++j) {
      const T* column = &tile(0, j);
#pragma omp simd
      for (int i = 0; i < tile.rows; ++i) {
        const double size = larger_part(column[i]);
        own[i] = std::max(own[i], factors[left + j] * size);
        given[i] = std::max(given[i], size);
      }
    }
    const std::lock_guard lock(mutex);
    for (int i = 0; i < tile.rows; ++i) {
      exponents[top + i] = std::max(exponents[top + i], exponent_of_row(own[i]));
      given_exponents[top + i] = std::max(given_exponents[top + i], exponent_of_row(given[i]));
    }
  });
  world.max_each(std::span(exponents));
  world.max_each(std::span(given_exponents));
  scales.row_spread = spread_of_rows(exponents);
  scales.given_row_spread = spread_of_rows(given_exponents);
  return scales;
}

template <Scalar T>
Scales scales_of(const SparseBlocks<T>& a) {
  const Csr<T>& own = a.own;
  Scales scales{std::vector<double>(a.cols)};
  for (Index k = 0; k < own.entries(); ++k) {
    double& largest = scales.columns[own.columns[k]];
    largest = std::max<double>(largest, larger_part(own.values[k]));
  }
  a.context->world().max_each(std::span(scales.columns));

  const std::vector<double> factors = reciprocals_of(scales.columns);
  double least = 1;
  double least_given = DBL_MAX;
  for (Index row = 0; row < own.rows(); ++row) {
    double largest = 0;
    double given = 0;
    for (Index k = own.starts[row]; k < own.starts[row + 1]; ++k) {
      largest = std::max(largest, factors[own.columns[k]] * larger_part(own.values[k]));
      given = std::max<double>(given, larger_part(own.values[k]));
    }
    if (largest > 0) least = std::min(least, largest);
    if (given > 0) least_given = std::min(least_given, given);
  }
  scales.row_spread = std::ldexp(1.0L, -exponent_of_row(a.context->world().min(least)));
  const double most_given = a.cols > 0 ? std::ranges::max(scales.columns) : 0;
  scales.given_row_spread =
      spread_of_rows({exponent_of_row(most_given), exponent_of_row(a.context->world().min(least_given))});
  return scales;
}

#define INSTANTIATE(T)                         \
  template Scales scales_of(const Matrix<T>&); \
  template Scales scales_of(const SparseBlocks<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
