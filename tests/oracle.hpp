// Plain matrices in complex double precision, to judge the library's results by.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <complex>
#include <random>
#include <vector>

#include "config/scalar.hpp"
#include "startile/startile.hpp"
#include "tests/session.hpp"

namespace startile::test {

using Number = std::complex<double>;
using Scalars = testing::Types<float, double, std::complex<float>, std::complex<double>>;

struct Plain {
  Index rows = 0;
  Index cols = 0;
  std::vector<Number> entries;

  Plain(Index height, Index width, Number value = 0) : rows(height), cols(width), entries(height * width, value) {}
  /// Row by row.
  Plain(std::initializer_list<std::initializer_list<Number>> lines)
      : Plain(std::ssize(lines), std::ssize(*lines.begin())) {
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < cols; ++j) (*this)(i, j) = std::data(std::data(lines)[i])[j];
    }
  }
  template <Scalar T>
  explicit Plain(const Matrix<T>& matrix) : rows(matrix.rows()), cols(matrix.cols()) {
    const std::vector<T> all = matrix.gather();
    entries.assign(all.begin(), all.end());
  }

  Number& operator()(Index i, Index j) { return entries[i + j * rows]; }
  const Number& operator()(Index i, Index j) const { return entries[i + j * rows]; }

  [[nodiscard]] Plain under(Op op) const {
    if (op == Op::none) return *this;
    Plain turned(cols, rows);
    for (Index j = 0; j < cols; ++j) {
      for (Index i = 0; i < rows; ++i) turned(j, i) = op == Op::adjoint ? std::conj((*this)(i, j)) : (*this)(i, j);
    }
    return turned;
  }

  [[nodiscard]] double norm() const {
    long double sum = 0;
    for (const Number& entry : entries) sum += std::norm(std::complex<long double>(entry));
    return static_cast<double>(std::sqrt(sum));
  }

  template <Scalar T>
  [[nodiscard]] Matrix<T> as(const Layout& layout = {}, const Runtime& on = runtime()) const {
    Matrix<T> matrix(on, rows, cols, layout);
    matrix.fill([this](Index i, Index j) { return detail::scalar_cast<T>((*this)(i, j)); });
    return matrix;
  }
};

inline Plain column(std::initializer_list<Number> entries) { return Plain({entries}).under(Op::transpose); }

inline Plain operator*(const Plain& a, const Plain& b) {
  Plain c(a.rows, b.cols);
  for (Index j = 0; j < b.cols; ++j) {
    for (Index k = 0; k < a.cols; ++k) {
      for (Index i = 0; i < a.rows; ++i) c(i, j) += a(i, k) * b(k, j);
    }
  }
  return c;
}

inline Plain operator*(Number factor, Plain a) {
  for (Number& entry : a.entries) entry *= factor;
  return a;
}

inline Plain operator+(Plain a, const Plain& b) {
  for (std::size_t k = 0; k < a.entries.size(); ++k) a.entries[k] += b.entries.at(k);
  return a;
}

inline Plain operator-(const Plain& a, const Plain& b) { return a + -1.0 * b; }

inline Plain identity(Index n) {
  Plain a(n, n);
  for (Index k = 0; k < n; ++k) a(k, k) = 1;
  return a;
}

inline Plain triangle_of(Plain a, Triangle triangle, Number other = 0) {
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < a.rows; ++i) a(i, j) = (triangle == Triangle::lower ? i >= j : i <= j) ? a(i, j) : other;
  }
  return a;
}

/// Entries in [-1, 1] that T holds exactly.
template <Scalar T>
Plain random_plain(Index rows, Index cols, Index seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<detail::Real<T>> uniform(-1, 1);
  Plain a(rows, cols);
  for (Number& entry : a.entries) {
    const auto re = uniform(random);
    entry = detail::from_parts<T>(re, uniform(random));
  }
  return a;
}

/// Fails on NaN.
inline testing::AssertionResult is_near(const Plain& found, const Plain& expected, double relative) {
  if (found.rows != expected.rows || found.cols != expected.cols) return testing::AssertionFailure() << "shapes differ";
  const double error = (found - expected).norm();
  if (error <= relative * expected.norm()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the error is " << error << " against a norm of " << expected.norm();
}

/// Every grid that fits the ranks, also those that leave some out.
inline std::vector<Grid> all_grids() {
  std::vector<Grid> grids;
  for (int rows = 1; rows <= runtime().ranks(); ++rows) {
    for (int cols = 1; rows * cols <= runtime().ranks(); ++cols) grids.push_back({rows, cols});
  }
  return grids;
}

template <class Exception = InputError>
auto throws(const std::string& part_of_message) {
  return testing::ThrowsMessage<Exception>(testing::HasSubstr(part_of_message));
}

}  // namespace startile::test
