// Fits a Gaussian process to noisy samples of a curve. It picks the length scale by the marginal likelihood, and plots
// the prediction with two standard deviations on either side.
// Usage: gaussian_process [PLOT.svg]
#include <algorithm>
#include <cmath>
#include <fstream>
#include <iostream>
#include <random>
#include <startile/startile.hpp>

using namespace startile;
using Points = std::vector<double>;

namespace {

constexpr double noise = 0.1;
constexpr Layout layout{64};

double curve(double t) { return std::sin(t) + 0.4 * std::cos(2.3 * t); }

/// The covariances of two sets of points, with `nugget` added on the diagonal.
Matrix<double> covariance(const Runtime& runtime, const Points& s, const Points& t, double length, double nugget = 0) {
  Matrix<double> k(runtime, std::ssize(s), std::ssize(t), layout);
  k.fill([&](Index i, Index j) { return std::exp(-std::pow((s[i] - t[j]) / length, 2) / 2) + (i == j ? nugget : 0); });
  return k;
}

/// With K = L Lᵀ for the samples, and z = L⁻¹ y.
struct Fit {
  double length;
  Matrix<double> l;
  Matrix<double> z;
  double log_likelihood = -HUGE_VAL;

  Fit(const Runtime& runtime, const Points& t, const Points& y, double scale)
      : length(scale), l(covariance(runtime, t, t, scale, noise * noise)), z(runtime, std::ssize(y), 1, layout) {
    if (cholesky(l)) return;
    z.fill([&](Index i, Index) { return y[i]; });
    triangular_solve(l, Triangle::lower, z);
    log_likelihood = -(dot(z, z) + cholesky_log_determinant(l)) / 2;
  }
};

void plot(const char* path, const Points& t, const Points& y, const Points& grid, const Points& mean,
          const Points& spread) {
  std::ofstream svg(path);
  const auto point = [&](double x, double value) { svg << ' ' << 56 * x << ',' << -50 * value; };
  const auto line = [&](const char* style, const auto& value) {
    svg << "<polyline fill='none' " << style << " points='";
    for (std::size_t k = 0; k < grid.size(); ++k) point(grid[k], value(k));
    svg << "'/>\n";
  };
  svg << "<svg xmlns='http://www.w3.org/2000/svg' viewBox='-10 -150 580 280' font-family='sans-serif' font-size='12'>"
         "<rect x='-10' y='-150' width='580' height='280' fill='white'/><text y='-132'>dots: samples; dashed: the true "
         "curve; blue: the prediction and two standard deviations</text><polygon fill='lightsteelblue' points='";
  for (std::size_t k = 0; k < grid.size(); ++k) point(grid[k], mean[k] + 2 * spread[k]);
  for (std::size_t k = grid.size(); k-- > 0;) point(grid[k], mean[k] - 2 * spread[k]);
  svg << "'/>\n";
  line("stroke='steelblue' stroke-width='2'", [&](std::size_t k) { return mean[k]; });
  line("stroke='black' stroke-dasharray='4'", [&](std::size_t k) { return curve(grid[k]); });
  for (std::size_t k = 0; k < t.size(); ++k)
    svg << "<circle cx='" << 56 * t[k] << "' cy='" << -50 * y[k] << "' r='1.5'/>\n";
  svg << "</svg>\n";
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  std::mt19937 random(1);          // NOLINT(cert-msc*): every rank makes the same samples
  Points t(200);
  Points y;
  for (double& place : t) {
    place = std::uniform_real_distribution(0.0, 7.0)(random);
    place += place > 4 ? 2 : 0;  // a gap, where the prediction is less sure
    y.push_back(curve(place) + std::normal_distribution(0.0, noise)(random));
  }
  Points grid(201);
  for (std::size_t k = 0; k < grid.size(); ++k) grid[k] = 0.05 * static_cast<double>(k);

  const Runtime runtime;
  Fit best(runtime, t, y, 0.25);
  for (const double length : {0.5, 0.75, 1.0, 1.5, 2.0}) {
    if (Fit fit(runtime, t, y, length); fit.log_likelihood > best.log_likelihood) best = std::move(fit);
  }

  // With V = L⁻¹ K(samples, grid), the prediction has the mean Vᵀ z and the covariance K(grid, grid) − Vᵀ V.
  Matrix<double> v = covariance(runtime, t, grid, best.length);
  Matrix<double> posterior = covariance(runtime, grid, grid, best.length);
  Matrix<double> prediction(runtime, std::ssize(grid), 1, layout);
  triangular_solve(best.l, Triangle::lower, v);
  gemm(1, transpose(v), best.z, 0, prediction);
  rank_update(-1, transpose(v), 1, posterior);

  const Points mean = prediction.gather();
  const Points covariances = posterior.gather();
  Points spread;
  double worst = 0;
  for (std::size_t k = 0; k < grid.size(); ++k) {
    spread.push_back(std::sqrt(covariances[k * (grid.size() + 1)]));
    worst = std::max(worst, std::abs(mean[k] - curve(grid[k])) / spread[k]);
  }
  if (runtime.rank() == 0) {
    const char* path = argc > 1 ? argv[1] : "gaussian_process.svg";
    plot(path, t, y, grid, mean, spread);
    std::cout << "length scale " << best.length << "; the true curve is within " << worst
              << " standard deviations; see " << path << '\n';
  }
  return worst > 0.5 && worst < 4 && std::ranges::min(spread) < noise / 2 ? 0 : 1;
}
