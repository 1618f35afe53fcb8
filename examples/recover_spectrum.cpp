// Recovers a spectrum of 8 tones in 512 from 96 noisy samples at random times, and plots it beside the truth.
// Usage: recover_spectrum [PLOT.svg]
#include <algorithm>
#include <fstream>
#include <iostream>
#include <numbers>
#include <numeric>
#include <random>
#include <startile/startile.hpp>

using namespace startile;
using Complex = std::complex<double>;

namespace {

void plot(const char* path, const std::vector<Complex>& truth, const std::vector<Complex>& found) {
  std::ofstream svg(path);
  svg << "<svg xmlns='http://www.w3.org/2000/svg' viewBox='-20 -250 560 280' font-family='sans-serif' font-size='12'>"
         "<rect x='-20' y='-250' width='560' height='280' fill='white'/><path d='M0 0H512' stroke='black'/>"
         "<text y='-230' fill='steelblue'>| true amplitude</text><text x='120' y='-230' fill='orangered'>o "
         "recovered</text>"
         "<text y='18'>0</text><text x='230' y='18'>frequency</text><text x='500' y='18'>512</text>\n";
  for (std::size_t k = 0; k < truth.size(); ++k) {
    if (truth[k] != 0.0) svg << "<path d='M" << k << " 0V" << -100 * abs(truth[k]) << "' stroke='steelblue'/>\n";
    if (found[k] != 0.0)
      svg << "<circle cx='" << k << "' cy='" << -100 * abs(found[k]) << "' r='4' fill='none' stroke='orangered'/>\n";
  }
  svg << "</svg>\n";
}

}  // namespace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  constexpr Index frequencies = 512;
  constexpr Index samples = 96;
  constexpr Index tones = 8;
  std::mt19937 random(1);  // NOLINT(cert-msc*): every rank makes the same signal
  std::uniform_real_distribution<double> uniform;
  std::vector<Index> times(frequencies);
  std::iota(times.begin(), times.end(), 0);
  std::shuffle(times.begin(), times.end(), random);
  std::vector<Complex> truth(frequencies);
  std::generate_n(truth.begin(), tones, [&] { return Complex(0.3 + uniform(random), uniform(random)); });
  std::shuffle(truth.begin(), truth.end(), random);

  const auto wave = [&](Index sample, Index frequency) {
    return std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(times[sample] * frequency) / frequencies);
  };
  std::vector<Complex> measured(samples);
  for (Index i = 0; i < samples; ++i) {
    measured[i] = 0.2 * (uniform(random) - 0.5);
    for (Index k = 0; k < frequencies; ++k) measured[i] += wave(i, k) * truth[k];
  }

  const Runtime runtime;
  Matrix<Complex> a(runtime, samples, frequencies);
  Matrix<Complex> y(runtime, samples, 1);
  Matrix<Complex> x(runtime, frequencies, 1);
  a.fill(wave);
  y.fill([&](Index i, Index) { return measured[i]; });
  const RecoverResult result = recover(a, y, x, tones, {.rtol = 0.05});

  const std::vector<Complex> found = x.gather();
  double error = 0;
  for (Index k = 0; k < frequencies; ++k) error = std::max(error, abs(found[k] - truth[k]));
  if (runtime.rank() == 0) {
    const char* path = argc > 1 ? argv[1] : "spectrum.svg";
    plot(path, truth, found);
    std::cout << to_string(result.status) << "; no amplitude is off by more than " << error << "; see " << path << '\n';
  }
  return result.status == Status::converged && error < 0.05 ? 0 : 1;
}
