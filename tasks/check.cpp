#include "tasks/check.hpp"

#include <cmath>
#include <mutex>
#include <random>
#include <vector>

#include "codelets/gemm.hpp"
#include "data/sparse_blocks.hpp"
#include "startile/data/sparse_matrix.hpp"
#include "tasks/submit.hpp"

namespace startile::detail {
namespace {

using Wide = long double;
template <class T>
using WideOf = std::conditional_t<is_complex<T>, std::complex<Wide>, Wide>;

/// A vector that every rank has, with a size for each entry that bounds its rounding error.
template <class T>
struct Probe {
  std::vector<WideOf<T>> values;
  std::vector<Wide> sizes;

  explicit Probe(Index count) : values(count), sizes(count) {}

  void sum_over(const Communicator& ranks) {
    ranks.sum_each(std::span(reinterpret_cast<Wide*>(values.data()), values.size() * parts<T>));
    ranks.sum_each(std::span(sizes));
  }
};

/// How the sizes of a product come from those of its terms.
enum class Growth { sum, root_of_squares };

/// y += op(tile) x.
template <Scalar T>
void multiply_tile(In<T> tile, Op op, const WideOf<T>* x, const Wide* x_sizes, Growth growth, Probe<T>& y) {
  constexpr int chunk = 16;  // columns at a time, so that sums stay in registers and lines stay in the cache
  const int inner = op == Op::none ? tile.cols : tile.rows;
  for (int start = 0; start < inner; start += chunk) {
    for (int i = 0; i < static_cast<int>(y.values.size()); ++i) {
      WideOf<T> value = 0;
      Wide size = 0;
      for (int j = start; j < std::min(inner, start + chunk); ++j) {
        const T stored = op == Op::none ? tile(i, j) : tile(j, i);
        const auto entry = scalar_cast<WideOf<T>>(op == Op::adjoint ? conjugate(stored) : stored);
        const Wide term = (std::fabs(real_part(entry)) + std::fabs(imaginary_part(entry))) * x_sizes[j];
        value += entry * x[j];
        size += growth == Growth::sum ? term : term * term;
      }
      y.values[i] += value;
      y.sizes[i] += size;
    }
  }
}

/// With `hermitian`, the lower triangle of the matrix stands for the upper one too.
template <Scalar T>
Probe<T> multiply(const View<T>& a, const Probe<T>& x, Growth growth, bool hermitian = false) {
  Probe<T> y(a.rows());
  std::mutex mutex;
  const auto add = [&](In<T> tile, Op op, Index top, Index left) {
    const int rows = op == Op::none ? tile.rows : tile.cols;
    if (op != Op::none) std::swap(top, left);
    Probe<T> part(rows);
    multiply_tile(tile, op, &x.values[left], &x.sizes[left], growth, part);
    const std::lock_guard lock(mutex);
    for (int i = 0; i < rows; ++i) {
      y.values[top + i] += part.values[i];
      y.sizes[top + i] += part.sizes[i];
    }
  };
  visit_written_tiles("check", a.matrix().tiles(), [&](In<T> tile, Index top, Index left) {
    if (!hermitian) return add(tile, a.op(), top, left);
    for (int j = 0; j < (top == left ? tile.cols : top > left ? 1 : 0); ++j) {
      // A tile on the diagonal goes column by column.
      const int below = top == left ? j + 1 : 0;
      const In<T> part{{&tile(below, j), tile.rows - below, top == left ? 1 : tile.cols, tile.ld}};
      const T diagonal = real_part(tile(j, j));
      if (top == left) add({{&diagonal, 1, 1, 1}}, Op::none, top + j, left + j);
      if (part.rows == 0) continue;
      add(part, Op::none, top + below, left + j);
      add(part, Op::adjoint, top + below, left + j);
    }
  });
  y.sum_over(a.matrix().tiles().context().world());
  if (growth == Growth::root_of_squares) {
    for (Wide& size : y.sizes) size = std::sqrt(size);
  }
  return y;
}

template <Scalar T>
Probe<T> multiply(const SparseMatrix<T>& a, const Probe<T>& x, Growth /*sum*/, bool turned = false) {
  const Csr<T>& own = a.blocks().own;
  Probe<T> y(turned ? a.cols() : a.rows());
  for (Index row = 0; row < own.rows(); ++row) {
    for (Index k = own.starts[row]; k < own.starts[row + 1]; ++k) {
      const Index to = turned ? own.columns[k] : own.first_row + row;
      const Index from = turned ? own.first_row + row : own.columns[k];
      y.values[to] += scalar_cast<WideOf<T>>(turned ? conjugate(own.values[k]) : own.values[k]) * x.values[from];
      y.sizes[to] += magnitude(own.values[k]) * x.sizes[from];
    }
  }
  y.sum_over(a.blocks().context->world());
  return y;
}

template <Scalar T>
Probe<T> multiply_adjoint(const SparseMatrix<T>& a, const Probe<T>& x) {
  return multiply(a, x, Growth::sum, true);
}

template <Scalar T>
Probe<T> multiply_adjoint(const Matrix<T>& a, const Probe<T>& x) {
  return multiply(adjoint(a), x, Growth::sum);
}

template <Scalar T>
Probe<T> column_of(const Matrix<T>& a, Index col) {
  Probe<T> column(a.rows());
  visit_tiles<In>("check", a.tiles(), [&](In<T> tile, Index top, Index left) {
    if (col < left || col >= left + tile.cols) return;
    for (int i = 0; i < tile.rows; ++i) {
      column.values[top + i] = scalar_cast<WideOf<T>>(tile(i, col - left));
      column.sizes[top + i] = std::abs(column.values[top + i]);
    }
  });
  column.sum_over(a.tiles().context().world());
  return column;
}

template <Scalar T>
Probe<T> random_signs(Index count) {
  Probe<T> signs(count);
  std::mt19937_64 random(count);
  for (Index j = 0; j < count; ++j) {
    // Sizes other than 1, or swapping two columns could go unseen half the time.
    signs.sizes[j] = 1 + static_cast<Wide>(random() % 1024) / 1024;
    signs.values[j] = random() % 2 == 0 ? signs.sizes[j] : -signs.sizes[j];
  }
  return signs;
}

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

}  // namespace

// Rounding errs by at most γ (|A| |B|)ᵢⱼ in an entry. Random signs add a row's errors like a 2-norm, which is at most
// γ Σₖ |aᵢₖ| ‖B(k, :)‖.
template <Scalar T>
CheckResult check_product(T alpha, View<T> a, View<T> b, T beta, const Matrix<T>* c0, const Matrix<T>& c,
                          int strassen_levels) {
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
  // Each level halves the terms of a sum and multiplies their bound by 18.
  const Wide mixing = strassen_levels == 0 ? 0
                                           : std::pow(4.5L, strassen_levels) * terms * largest_entry(a.matrix()) *
                                                 largest_entry(b.matrix()) * std::sqrt(static_cast<Wide>(c.cols()));
  CheckResult result;
  for (Index i = 0; i < c.rows(); ++i) {
    const WideOf<T> expected = wide_alpha * product.values[i] + wide_beta * added.values[i];
    if (!is_finite(expected) && !is_finite(found.values[i])) continue;
    const Wide size = std::abs(wide_alpha) * std::max(product.sizes[i], mixing) + std::abs(wide_beta) * added.sizes[i];
    worsen(result, std::abs(found.values[i] - expected), gamma * size + underflow);
  }
  return result;
}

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
CheckResult check_direct_solution(const Matrix<T>& a, const Matrix<T>& b, const Matrix<T>& x) {
  const Probe<T> signs = random_signs<T>(b.cols());
  const Probe<T> wanted = multiply<T>(b, signs, Growth::root_of_squares);
  const Probe<T> found = multiply<T>(a, multiply<T>(x, signs, Growth::root_of_squares), Growth::sum, true);
  Wide residual = 0;
  Wide size = 0;
  for (Index i = 0; i < b.rows(); ++i) {
    residual += std::norm(wanted.values[i] - found.values[i]);
    size += std::norm(wanted.sizes[i] + found.sizes[i]);
  }
  CheckResult result;
  worsen(result, std::sqrt(residual), 3 * rounding_of_sums<T>(a.rows()) * std::sqrt(size));
  return result;
}

template <Scalar T, class AnyMatrix>
CheckResult check_solution(const AnyMatrix& a, const Matrix<T>& b, const Matrix<T>& x, double rtol, double atol) {
  CheckResult result;
  for (Index col = 0; col < b.cols(); ++col) {
    const Probe<T> wanted = column_of(b, col);
    const Probe<T> found = multiply<T>(a, column_of(x, col), Growth::sum);
    Wide residual = 0;
    Wide norm_b = 0;
    Wide rounding = 0;
    for (Index i = 0; i < b.rows(); ++i) {
      residual += std::norm(wanted.values[i] - found.values[i]);
      norm_b += std::norm(wanted.values[i]);
      rounding += std::norm(found.sizes[i] + wanted.sizes[i]);
    }
    // The solver's own residual, in working precision, is only this accurate.
    worsen(result, std::sqrt(residual),
           std::max<Wide>(rtol * std::sqrt(norm_b), atol) + 4 * epsilon<T> * std::sqrt(rounding));
  }
  return result;
}

template <Scalar T, class AnyMatrix>
CheckResult check_least_squares(const AnyMatrix& a, const Matrix<T>& b, const Matrix<T>& x, double damping, double rtol,
                                double atol) {
  const Wide squared_damping = static_cast<Wide>(damping) * damping;
  CheckResult result;
  for (Index col = 0; col < b.cols(); ++col) {
    const Probe<T> solution = column_of(x, col);
    const Probe<T> wanted = multiply_adjoint(a, column_of(b, col));
    const Probe<T> found = multiply_adjoint(a, multiply<T>(a, solution, Growth::sum));
    Wide residual = 0;
    Wide right_side = 0;
    Wide rounding = 0;
    for (Index i = 0; i < x.rows(); ++i) {
      residual += std::norm(wanted.values[i] - found.values[i] - squared_damping * solution.values[i]);
      right_side += std::norm(wanted.values[i]);
      rounding += std::norm(wanted.sizes[i] + found.sizes[i] + squared_damping * solution.sizes[i]);
    }
    worsen(result, std::sqrt(residual),
           std::max<Wide>(rtol * std::sqrt(right_side), atol) + 4 * epsilon<T> * std::sqrt(rounding));
  }
  return result;
}

#define INSTANTIATE(T)                                                                                                 \
  template CheckResult check_least_squares(const SparseMatrix<T>&, const Matrix<T>&, const Matrix<T>&, double, double, \
                                           double);                                                                    \
  template CheckResult check_least_squares(const Matrix<T>&, const Matrix<T>&, const Matrix<T>&, double, double,       \
                                           double);                                                                    \
  template std::function<CheckResult(const Matrix<T>&)> prepare_factor_check(const Matrix<T>&);                        \
  template CheckResult check_direct_solution(const Matrix<T>&, const Matrix<T>&, const Matrix<T>&);                    \
  template CheckResult check_product(T, View<T>, View<T>, T, const Matrix<T>*, const Matrix<T>&, int);                 \
  template CheckResult check_solution(const SparseMatrix<T>&, const Matrix<T>&, const Matrix<T>&, double, double);     \
  template CheckResult check_solution(const Matrix<T>&, const Matrix<T>&, const Matrix<T>&, double, double);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
