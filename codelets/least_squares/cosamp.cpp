#include "codelets/least_squares/cosamp.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "codelets/least_squares/normal_product.hpp"
#include "codelets/least_squares/small_cgls.hpp"
#include "codelets/registry/registry.hpp"
#include "config/huge_pages.hpp"

namespace startile::detail {
namespace {

template <class T>
long double squared_modulus(T value) {
  return std::norm(scalar_cast<std::complex<long double>>(value));
}

template <class T>
T scaled(T value, long double factor) {
  return from_parts<T>(real_part(value) * factor, imaginary_part(value) * factor);
}

template <class Vector>
auto as_block(Vector& vector) {
  const auto size = static_cast<int>(vector.size());
  return Block<std::remove_reference_t<decltype(*vector.data())>>{vector.data(), size, 1, size};
}

/// The search for one signal of norm 1, among columns of norm 1.
template <class T>
class Pursuit {
 public:
  struct Estimate {
    std::vector<int> support;
    std::vector<T> x;
    /// Aᴴ (y − A x) and ‖y − A x‖.
    std::vector<T> proxy;
    double misfit = 0;
  };

  Pursuit(In<T> panel, std::vector<T> y, int sparsity, double target)
      : panel_(panel), y_(std::move(y)), sparsity_(sparsity), target_(target) {}

  /// Returns the best estimate, and counts the steps.
  Estimate run(Index most_steps, Index& steps) {
    constexpr int patience = 6;  // the misfit may rise for some steps before the support is found
    Estimate now = judged({}, std::vector<T>(panel_.rows));
    Estimate best = now;
    for (int idle = 0; best.misfit > target_ && idle < patience && steps < most_steps; ++steps) {
      std::vector<int> merged;
      std::ranges::set_union(largest(now.proxy, 2 * sparsity_), now.support, std::back_inserter(merged));
      const std::vector<T> wide = fit(merged, now.x);
      now.support = largest(wide, sparsity_);
      std::fill(now.x.begin(), now.x.end(), T(0));
      for (const int i : now.support) now.x[i] = wide[i];
      now = judged(now.support, now.x);
      idle = now.misfit < 0.999 * best.misfit ? 0 : idle + 1;
      if (now.misfit < best.misfit) best = now;
    }
    // Pruning left the values that suited the wider support.
    Estimate polished = judged(best.support, fit(best.support, best.x));
    return polished.misfit < best.misfit ? polished : best;
  }

 private:
  /// The places of up to `count` nonzeros, ascending. Of equal ones, the first.
  static std::vector<int> largest(const std::vector<T>& values, int count) {
    std::vector<std::pair<double, int>> order;
    for (int i = 0; i < std::ssize(values); ++i) {
      if (const double size = real_product(values[i], values[i]); size > 0) order.emplace_back(-size, i);
    }
    const auto end = order.begin() + std::min<Index>(count, std::ssize(order));
    std::nth_element(order.begin(), end, order.end());
    std::vector<int> places(end - order.begin());
    std::transform(order.begin(), end, places.begin(), [](const auto& entry) { return entry.second; });
    std::sort(places.begin(), places.end());
    return places;
  }

  [[nodiscard]] Estimate judged(std::vector<int> support, std::vector<T> x) const {
    Estimate estimate{std::move(support), std::move(x), std::vector<T>(panel_.rows)};
    Terms squares;
    kernel_named<T>(normal_product_codelet(), "simd")({}, panel_, {as_block(std::as_const(estimate.x))}, {as_block(y_)},
                                                      {as_block(estimate.proxy)}, {{&squares, 1, 1, 1}});
    estimate.misfit = std::sqrt(squares.value[0]);
    return estimate;
  }

  /// Least squares on some columns, by CGLS from a guess.
  [[nodiscard]] std::vector<T> fit(const std::vector<int>& support, const std::vector<T>& guess) const {
    std::vector<T> x(guess.size());
    if (support.empty()) return x;
    const auto count = static_cast<int>(support.size());
    const int padded =
        ceil_div(count, 16) * 16;  // columns of zeros fill the SIMD vectors, and stay out of the solution
    Buffer<T> columns(Index{padded} * panel_.cols, T(0));
    std::vector<T> values(padded);
    for (int k = 0; k < panel_.cols; ++k) {
      for (int i = 0; i < count; ++i) columns[Index{k} * padded + i] = panel_(support[i], k);
    }
    for (int i = 0; i < count; ++i) values[i] = guess[support[i]];

    const SmallArguments arguments{
        .rtol = std::min(target_, 1e-4) / 16, .noise = 4 * epsilon<T>, .iterations = 20 + 3 * count, .settles = true};
    ColumnOutcome outcome;
    kernel_named<T>(small_cgls_codelet(), "simd")(arguments, {{columns.data(), padded, panel_.cols, padded}},
                                                  {as_block(y_)}, {as_block(values)}, {{&outcome, 1, 1, 1}});
    for (int i = 0; i < count; ++i) x[support[i]] = values[i];
    return x;
  }

  In<T> panel_;
  const std::vector<T> y_;
  int sparsity_;
  double target_;
};

}  // namespace

template <Scalar T>
void normalise_columns(double scale, InOut<T> panel, Out<double> weights) {
  std::vector<long double> factors(panel.rows);
  for (int k = 0; k < panel.cols; ++k) {
    for (int i = 0; i < panel.rows; ++i) factors[i] += squared_modulus(panel(i, k));
  }
  for (long double& factor : factors) factor = factor > 0 ? 1 / std::sqrt(factor) : 0;
  for (int k = 0; k < panel.cols; ++k) {
    for (int i = 0; i < panel.rows; ++i) panel(i, k) = scaled(panel(i, k), factors[i]);
  }
  for (int i = 0; i < panel.rows; ++i) weights[i] = static_cast<double>(factors[i] * scale);
}

template <Scalar T>
void cosamp(const CosampArguments& arguments, In<T> panel, In<double> weights, In<T> y, Block<T> x,
            Out<ColumnOutcome> outcomes) {
  for (int j = 0; j < y.cols; ++j) {
    long double length = 0;
    for (int k = 0; k < y.rows; ++k) length += squared_modulus(y(k, j));
    length = std::sqrt(length);
    std::fill_n(&x(0, j), x.rows, T(0));
    outcomes[j] = {ColumnOutcome::converged};
    if (length == 0) continue;

    std::vector<T> unit(y.rows);
    for (int k = 0; k < y.rows; ++k) unit[k] = scaled(y(k, j), 1 / length);
    const double target = std::max(arguments.rtol, static_cast<double>(arguments.atol / length));
    Index steps = 0;
    const auto found = Pursuit<T>(panel, std::move(unit), arguments.sparsity, target).run(arguments.iterations, steps);
    for (const int i : found.support) x(i, j) = scaled(found.x[i], length * weights[i]);
    const bool in_range = std::all_of(&x(0, j), &x(x.rows, j), is_finite<T>);
    const double ending = !in_range                       ? ColumnOutcome::unsolved
                          : found.misfit <= target        ? ColumnOutcome::converged
                          : steps == arguments.iterations ? ColumnOutcome::out_of_iterations
                                                          : ColumnOutcome::stalled;
    outcomes[j] = {ending, static_cast<double>(steps), found.misfit, static_cast<double>(found.misfit * length)};
  }
}

#define INSTANTIATE(T)                                            \
  template void normalise_columns(double, InOut<T>, Out<double>); \
  template void cosamp(const CosampArguments&, In<T>, In<double>, In<T>, Block<T>, Out<ColumnOutcome>);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
