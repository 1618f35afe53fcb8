#include "tasks/check/check.hpp"

#include <cmath>
#include <mutex>
#include <vector>

#include "codelets/dense/gemm.hpp"
#include "config/message.hpp"
#include "data/sparse/sparse_blocks.hpp"
#include "startile/data/sparse_matrix.hpp"
#include "tasks/check/probe.hpp"
#include "tasks/least_squares/scales.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/scaled_norms.hpp"

namespace startile {
namespace detail {
namespace {

/// γ: how far a sum of products may err, as a part of its terms' sizes.
template <Scalar T>
Wide rounding_of_sums(Index terms) {
  const Implementation* selected = gemm_codelet().selected();
  const bool is_used = selected != nullptr && selected->kernel(scalar_type<T>) != nullptr;
  return epsilon<T> * (16 + static_cast<Wide>(terms) / 4) + (is_used ? 2 * selected->coarse_epsilon : 0);
}

template <Scalar T>
Wide largest_entry(const Matrix<T>& a) {
  std::mutex mutex;
  Wide largest = 0;
  visit_written_tiles("check", a.tiles(), [&](In<T> tile, Index /*top*/, Index /*left*/) {
    Real<T> own = 0;
    for (int j = 0; j < tile.cols; ++j) {
      for (int i = 0; i < tile.rows; ++i) own = std::max(own, magnitude(tile(i, j)));
    }
    const std::lock_guard lock(mutex);
    largest = std::max<Wide>(largest, own);
  });
  return a.tiles().context().world().max(largest);
}

void worsen(CheckResult& result, Wide error, Wide allowed) {
  const auto ratio = static_cast<double>(error == 0 ? 0 : error / allowed);
  result.error_ratio = std::max(result.error_ratio, std::isnan(ratio) ? HUGE_VAL : ratio);
}

template <Scalar T>
std::vector<Wide> diagonal_of(const Matrix<T>& a) {
  std::vector<Wide> diagonal(a.rows());
  visit_written_tiles("check", a.tiles(), [&](In<T> tile, Index top, Index left) {
    for (Index k = std::max(top, left); k < std::min(top + tile.rows, left + tile.cols); ++k)
      diagonal[k] = std::abs(tile(k - top, k - left));
  });
  a.tiles().context().world().sum_each(std::span(diagonal));
  return diagonal;
}

template <Scalar T>
std::vector<Wide> diagonal_of(const SparseMatrix<T>& a) {
  const Csr<T>& own = a.blocks().own;
  std::vector<Wide> diagonal(a.rows());
  for (Index row = own.first_row; row < own.first_row + own.rows(); ++row) diagonal[row] = std::abs(own.at(row, row));
  a.blocks().context->world().sum_each(std::span(diagonal));
  return diagonal;
}

template <Scalar T>
std::vector<Wide> largest_in_rows(const Matrix<T>& a) {
  std::vector<Wide> largest(a.rows());
  std::mutex mutex;
  visit_written_tiles("check", a.tiles(), [&](In<T> tile, Index top, Index /*left*/) {
    const std::lock_guard lock(mutex);
    for (int j = 0; j < tile.cols; ++j) {
      for (int i = 0; i < tile.rows; ++i) largest[top + i] = std::max<Wide>(largest[top + i], magnitude(tile(i, j)));
    }
  });
  a.tiles().context().world().max_each(std::span(largest));
  return largest;
}

template <Scalar T>
std::vector<Wide> largest_in_rows(const SparseMatrix<T>& a) {
  const Csr<T>& own = a.blocks().own;
  std::vector<Wide> largest(a.rows());
  for (Index r = 0; r < own.rows(); ++r) {
    Wide& most = largest[own.first_row + r];
    for (Index k = own.starts[r]; k < own.starts[r + 1]; ++k) most = std::max<Wide>(most, magnitude(own.values[k]));
  }
  a.blocks().context->world().max_each(std::span(largest));
  return largest;
}

/// The largest entry over the smallest that is positive.
Wide spread_among(const std::vector<Wide>& entries) {
  Wide least = HUGE_VALL;
  Wide most = 0;
  for (const Wide entry : entries) {
    if (entry > 0) std::tie(least, most) = std::pair{std::min(least, entry), std::max(most, entry)};
  }
  return most / least;
}

/// Norms of an equation's two sides, with row i divided by diagonal[i] to the power `halves` / 2.
struct Misfit {
  Wide residual = 0;
  Wide right_side = 0;
  /// Of the terms, which bounds the rounding.
  Wide size = 0;
};

template <class T>
Misfit misfit_of(const Probe<T>& wanted, const Probe<T>& found, const std::vector<Wide>& diagonal, int halves) {
  Misfit squares;
  for (std::size_t i = 0; i < wanted.values.size(); ++i) {
    const Wide weight = halves == 0        ? 1
                        : diagonal[i] <= 0 ? 0
                                           : 1 / (halves == 1 ? diagonal[i] : diagonal[i] * diagonal[i]);
    squares.residual += weight * std::norm(wanted.values[i] - found.values[i]);
    squares.right_side += weight * std::norm(wanted.values[i]);
    squares.size += weight * std::norm(wanted.sizes[i] + found.sizes[i]);
  }
  return {std::sqrt(squares.residual), std::sqrt(squares.right_side), std::sqrt(squares.size)};
}

/// What an iterative solver promises. An empty diagonal leaves the plain norm alone.
struct Promise {
  double rtol;
  double atol;
  std::vector<Wide> diagonal;
  Wide slack;
  /// `diagonal` has the sizes of the rows, and only the residual over those counts.
  bool is_general = false;
};

template <Scalar T>
void hold_to(const Promise& promise, const Probe<T>& wanted, const Probe<T>& found, const Probe<T>& x,
             CheckResult& result) {
  const auto& [rtol, atol, diagonal, slack, is_general] = promise;
  // The solver's own residual, in working precision, is only this accurate.
  const auto judge = [&](const Misfit& misfit, Wide allowed) {
    worsen(result, misfit.residual, allowed + 4 * epsilon<T> * misfit.size);
  };
  const Misfit plain = misfit_of(wanted, found, diagonal, 0);
  judge(plain, std::max<Wide>(rtol * plain.right_side, atol));
  if (diagonal.empty() || rtol * plain.right_side <= atol) return;
  const Misfit in_x = misfit_of(wanted, found, diagonal, 2);
  if (is_general) return judge(in_x, slack * rtol * in_x.right_side);
  const Misfit invariant = misfit_of(wanted, found, diagonal, 1);
  judge(invariant, slack * rtol * invariant.right_side);
  const Wide length = misfit_of(x, x, diagonal, 0).right_side;
  judge(in_x, std::min(slack * rtol * in_x.right_side, length > 0 ? std::cbrt(rtol) * length : HUGE_VALL));
}

/// For c = a b.
void check_shapes(const auto& a, const auto& b, const auto& c) {
  if (a.cols() == b.rows() && c.rows() == a.rows() && c.cols() == b.cols()) return;
  refuse("cannot compare {}x{} times {}x{} with {}x{}", a.rows(), a.cols(), b.rows(), b.cols(), c.rows(), c.cols());
}

// A matrix counts as uneven here only if it surely did for the solver, which rounds its scales.
template <Scalar T, class AnyMatrix>
CheckResult compare_solution(const AnyMatrix& a, const Matrix<T>& b, const Matrix<T>& x, Promise promise) {
  if (spread_among(promise.diagonal) <= 2 * scaled_slack) promise.diagonal.clear();
  CheckResult result;
  for (Index col = 0; col < b.cols() && x.rows() > 0; ++col) {
    const Probe<T> solution = column_of(x, col);
    hold_to(promise, column_of(b, col), multiply<T>(a, solution, Growth::sum), solution, result);
  }
  return result;
}

// Rounding errs by at most γ (|A| |B|)ᵢⱼ in an entry. Random signs add a row's errors like a 2-norm, which is at most
// γ Σₖ |aᵢₖ| ‖B(k, :)‖.
// No row's bound is less than `mixing`.
template <Scalar T, class AnyMatrix>
CheckResult compare_product(T alpha, const AnyMatrix& a, View<T> b, T beta, const Matrix<T>* c0, const Matrix<T>& c,
                            Wide mixing) {
  check_shapes(a, b, c);
  if (beta != T(0) && (c0 == nullptr || c0->rows() != c.rows() || c0->cols() != c.cols()))
    refuse("a check with a beta needs a c0 of c's shape");
  if (c.rows() == 0 || c.cols() == 0) return {};
  const Probe<T> signs = random_signs<T>(c.cols());
  const Probe<T> nothing(c.rows());
  const Probe<T> found = multiply<T>(c, signs, Growth::root_of_squares);
  const Probe<T> product =
      alpha == T(0) ? nothing : multiply(a, multiply(b, signs, Growth::root_of_squares), Growth::sum);
  const Probe<T> added = beta == T(0) ? nothing : multiply<T>(*c0, signs, Growth::root_of_squares);

  const auto wide_alpha = scalar_cast<WideOf<T>>(alpha);
  const auto wide_beta = scalar_cast<WideOf<T>>(beta);
  const auto terms = static_cast<Wide>(a.cols());
  const Wide gamma = rounding_of_sums<T>(a.cols());
  const Wide underflow = 4 * (terms + 2) * static_cast<Wide>(c.cols()) * std::max<Wide>(1, std::abs(wide_alpha)) *
                         std::numeric_limits<Real<T>>::denorm_min();
  CheckResult result;
  for (Index i = 0; i < c.rows(); ++i) {
    const WideOf<T> expected = wide_alpha * product.values[i] + wide_beta * added.values[i];
    if (!is_finite(expected) && !is_finite(found.values[i])) continue;
    const Wide size = std::abs(wide_alpha) * std::max(product.sizes[i], mixing) + std::abs(wide_beta) * added.sizes[i];
    worsen(result, std::abs(found.values[i] - expected), gamma * size + underflow);
  }
  return result;
}

}  // namespace

// L Lᴴ differs from A by at most γ |L| |Lᴴ|.
template <Scalar T>
std::function<CheckResult(const Matrix<T>&)> prepare_factor_check(const Matrix<T>& a) {
  const Probe<T> signs = random_signs<T>(a.cols());
  return [signs, expected = multiply<T>(a, signs, Growth::sum, true)](const Matrix<T>& l) {
    const Probe<T> found = multiply<T>(l, multiply(adjoint(l), signs, Growth::root_of_squares), Growth::sum);
    const Wide underflow = 4 * std::pow(static_cast<Wide>(l.rows()), 2) * std::numeric_limits<Real<T>>::denorm_min();
    CheckResult result;
    for (Index i = 0; i < l.rows(); ++i) {
      worsen(result, std::abs(found.values[i] - expected.values[i]),
             rounding_of_sums<T>(l.rows()) * found.sizes[i] + underflow);
    }
    return result;
  };
}

// The solve is exact for a matrix within about 3γ ‖A‖ of A.
template <Scalar T>
CheckResult check_direct_solution(const GivenMatrix<T>& a, const Matrix<T>& inverse_diagonal, const Matrix<T>& b,
                                  const Matrix<T>& x) {
  if (x.rows() == 0) return {};
  const Probe<T> signs = random_signs<T>(b.cols());
  const Probe<T> wanted = multiply<T>(b, signs, Growth::root_of_squares);
  const Probe<T> found =
      multiply<T>(a.matrix, multiply<T>(x, signs, Growth::root_of_squares), Growth::sum, a.is_mirrored, a.load);
  std::vector<Wide> diagonal;
  for (const WideOf<T> weight : column_of(inverse_diagonal, 0).values) diagonal.push_back(1 / real_part(weight));
  CheckResult result;
  for (const int halves : {0, 1, 2}) {
    const Misfit misfit = misfit_of(wanted, found, diagonal, halves);
    worsen(result, misfit.residual, 3 * rounding_of_sums<T>(b.rows()) * misfit.size);
  }
  return result;
}

}  // namespace detail

template <Scalar T>
CheckResult check_product(std::type_identity_t<T> alpha, std::type_identity_t<View<T>> a,
                          std::type_identity_t<View<T>> b, std::type_identity_t<T> beta,
                          const Matrix<std::type_identity_t<T>>* c0, const Matrix<T>& c, int strassen_levels) {
  // Each level halves the terms of a sum and multiplies their bound by 18.
  const long double mixing = strassen_levels == 0
                                 ? 0
                                 : std::pow(4.5L, strassen_levels) * a.cols() * detail::largest_entry(a.matrix()) *
                                       detail::largest_entry(b.matrix()) * std::sqrt(c.cols());
  return detail::compare_product<T>(alpha, a, b, beta, c0, c, mixing);
}

template <Scalar T>
CheckResult check_product(std::type_identity_t<T> alpha, const SparseMatrix<T>& a, std::type_identity_t<View<T>> b,
                          std::type_identity_t<T> beta, const Matrix<std::type_identity_t<T>>* c0, const Matrix<T>& c) {
  return detail::compare_product<T>(alpha, a, b, beta, c0, c, 0);
}

template <Scalar T, detail::DenseOrSparse<T> AnyMatrix>
CheckResult check_solution(const AnyMatrix& a, const Matrix<T>& b, const Matrix<T>& x, double rtol, double atol,
                           bool scaled) {
  using namespace detail;
  check_shapes(a, x, b);
  if (scaled && a.rows() != a.cols())
    refuse("a check with scaled rows needs a square matrix, not {}x{}", a.rows(), a.cols());
  return compare_solution(a, b, x, {rtol, atol, scaled ? diagonal_of(a) : std::vector<Wide>(), scaled_slack});
}

template <Scalar T, detail::DenseOrSparse<T> AnyMatrix>
CheckResult check_general_solution(const AnyMatrix& a, const Matrix<T>& b, const Matrix<T>& x, double rtol,
                                   double atol) {
  detail::check_shapes(a, x, b);
  return detail::compare_solution(a, b, x, {rtol, atol, detail::largest_in_rows(a), detail::scaled_slack, true});
}

template <Scalar T, detail::DenseOrSparse<T> AnyMatrix>
CheckResult check_least_squares(const AnyMatrix& a, const Matrix<T>& b, const Matrix<T>& x, double damping, double rtol,
                                double atol, bool scaled) {
  using namespace detail;
  check_shapes(a, x, b);
  if (x.rows() == 0) return {};
  const Wide squared_damping = static_cast<Wide>(damping) * damping;
  Promise promise{rtol, atol, {}, 1};
  for (const Wide column : scales_of(a).columns)
    promise.diagonal.push_back(column > 0 ? column * column + squared_damping : 0);
  if (!scaled || std::sqrt(spread_among(promise.diagonal)) <= 2 * even_spread<T>) promise.diagonal.clear();
  CheckResult result;
  for (Index col = 0; col < b.cols(); ++col) {
    const Probe<T> solution = column_of(x, col);
    Probe<T> found = multiply_adjoint(a, multiply<T>(a, solution, Growth::sum));
    for (Index i = 0; i < x.rows(); ++i) {
      found.values[i] += squared_damping * solution.values[i];
      found.sizes[i] += squared_damping * solution.sizes[i];
    }
    hold_to(promise, multiply_adjoint(a, column_of(b, col)), found, solution, result);
  }
  return result;
}

#define INSTANTIATE(T)                                                                                                 \
  template CheckResult check_least_squares(const SparseMatrix<T>&, const Matrix<T>&, const Matrix<T>&, double, double, \
                                           double, bool);                                                              \
  template CheckResult check_least_squares(const Matrix<T>&, const Matrix<T>&, const Matrix<T>&, double, double,       \
                                           double, bool);                                                              \
  template std::function<CheckResult(const Matrix<T>&)> detail::prepare_factor_check(const Matrix<T>&);                \
  template CheckResult detail::check_direct_solution(const detail::GivenMatrix<T>&, const Matrix<T>&,                  \
                                                     const Matrix<T>&, const Matrix<T>&);                              \
  template CheckResult check_product<T>(T, const SparseMatrix<T>&, View<T>, T, const Matrix<T>*, const Matrix<T>&);    \
  template CheckResult check_product<T>(T, View<T>, View<T>, T, const Matrix<T>*, const Matrix<T>&, int);              \
  template CheckResult check_solution(const SparseMatrix<T>&, const Matrix<T>&, const Matrix<T>&, double, double,      \
                                      bool);                                                                           \
  template CheckResult check_general_solution(const SparseMatrix<T>&, const Matrix<T>&, const Matrix<T>&, double,      \
                                              double);                                                                 \
  template CheckResult check_general_solution(const Matrix<T>&, const Matrix<T>&, const Matrix<T>&, double, double);   \
  template CheckResult check_solution(const Matrix<T>&, const Matrix<T>&, const Matrix<T>&, double, double, bool);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
