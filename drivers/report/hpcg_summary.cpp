#include "drivers/report/hpcg_summary.hpp"

#include "config/message.hpp"

namespace startile::detail {
namespace {

class SummaryText {
 public:
  using Entries = std::vector<std::pair<std::string, std::string>>;

  void section(const std::string& name, const Entries& entries) {
    text_ += name + "=\n";
    for (const auto& [key, value] : entries) text_ += fmt::format("{}::{}={}\n", name, key, value);
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_ = "HPCG-Benchmark\nversion=3.1\nImplementation=Startile " STARTILE_VERSION "\n";
};

std::string figure(double value) { return fmt::format("{:g}", value); }
std::string figure(Index value) { return std::to_string(value); }
std::string verdict(bool passed) { return passed ? "PASSED" : "FAILED"; }

SummaryText::Entries by_axis(const std::string& prefix, const Triple& size) {
  return {{prefix + "x", figure(size[0])}, {prefix + "y", figure(size[1])}, {prefix + "z", figure(size[2])}};
}

SummaryText::Entries by_kernel(const std::string& prefix, const PerKernel& values, double total) {
  return {{prefix + "DDOT", figure(values.dot)},
          {prefix + "WAXPBY", figure(values.waxpby)},
          {prefix + "SpMV", figure(values.spmv)},
          {prefix + "MG", figure(values.multigrid)},
          {prefix + "Total", figure(total)}};
}

void describe_problem(SummaryText& summary, const HpcgGrid& grid, const Runtime& runtime) {
  const auto& [local, ranks] = grid;
  summary.section("Machine Summary",
                  {{"Distributed Processes", figure(Index{runtime.ranks()})},
                   {"Threads per processes", figure(Index{runtime.cpu_workers() / runtime.ranks()})}});
  summary.section("Global Problem Dimensions",
                  by_axis("Global n", {local[0] * ranks[0], local[1] * ranks[1], local[2] * ranks[2]}));
  summary.section("Processor Dimensions", by_axis("np", ranks));
  summary.section("Local Domain Dimensions", by_axis("n", local));
  summary.section("Linear System Information", {{"Number of Equations", figure(grid.equations())},
                                                {"Number of Nonzero Terms", figure(grid.nonzeros(0))}});
  summary.section("Multigrid Information", {{"Number of coarse grid levels", figure(Index{HpcgGrid::levels - 1})}});
}

void describe_validation(SummaryText& summary, const Hpcg::Results& results) {
  summary.section("Spectral Convergence Tests",
                  {{"Result", verdict(results.spectrum_passes())},
                   {"Unpreconditioned::Maximum iteration count", figure(results.spectral_iterations)},
                   {"Unpreconditioned::Expected iteration count", "12"},
                   {"Preconditioned::Maximum iteration count", figure(results.preconditioned_spectral_iterations)},
                   {"Preconditioned::Expected iteration count", "2"}});
  summary.section("Departure from Symmetry |x'Ay-y'Ax|/(2*||x||*||A||*||y||)/epsilon",
                  {{"Result", verdict(results.symmetry_passes())},
                   {"Departure for SpMV", figure(results.spmv_asymmetry)},
                   {"Departure for MG", figure(results.multigrid_asymmetry)}});
  summary.section("Iteration Count Information",
                  {{"Result", verdict(results.reaches_reference)},
                   {"Reference CG iterations per set", figure(Hpcg::reference_iterations)},
                   {"Optimized CG iterations per set", figure(results.iterations_per_set)},
                   {"Total number of reference iterations", figure(results.sets * Hpcg::reference_iterations)},
                   {"Total number of optimized iterations", figure(results.sets * results.iterations_per_set)}});
  summary.section("Reproducibility Information", {{"Result", verdict(results.is_reproducible())},
                                                  {"Scaled residual mean", figure(results.mean)},
                                                  {"Scaled residual variance", figure(results.variance)}});
}

void describe_speed(SummaryText& summary, const HpcgRating& rating) {
  const PerKernel& seconds = rating.results.seconds;
  const PerKernel flops = rating.flops();
  summary.section("Benchmark Time Summary", by_kernel("", seconds, rating.seconds));

  SummaryText::Entries counts = by_kernel("Raw ", flops, flops.total());
  counts.back().first = "Total";
  counts.emplace_back("Total with convergence overhead", figure(rating.useful_flops()));
  summary.section("Floating Point Operations Summary", counts);

  const PerKernel each{flops.dot / seconds.dot / 1e9, flops.waxpby / seconds.waxpby / 1e9,
                       flops.spmv / seconds.spmv / 1e9, flops.multigrid / seconds.multigrid / 1e9};
  SummaryText::Entries rates = by_kernel("Raw ", each, flops.total() / rating.seconds / 1e9);
  rates.emplace_back("Total with convergence overhead", figure(rating.useful_flops() / rating.seconds / 1e9));
  rates.emplace_back("Total with convergence and optimization phase overhead", figure(rating.gflops()));
  summary.section("GFLOP/s Summary", rates);
}

SummaryText::Entries conclusion(const HpcgRating& rating) {
  if (!rating.is_valid()) return {{"HPCG result is", "INVALID."}};
  const std::string rated = "HPCG result is VALID with a GFLOP/s rating of";
  if (rating.seconds >= HpcgRating::official_seconds) return {{rated, figure(rating.gflops())}};
  return {{rated, figure(rating.gflops())},
          {"Results are valid but execution time (sec) is", figure(rating.seconds)},
          {"Official results execution time (sec) must be at least", figure(Index{HpcgRating::official_seconds})}};
}

}  // namespace

PerKernel HpcgRating::flops() const {
  const auto [dot, waxpby, spmv, multigrid] = hpcg_flops(grid, results.iterations_per_set);
  const auto sets = static_cast<double>(results.sets);
  return {sets * dot, sets * waxpby, sets * spmv, sets * multigrid};
}

double HpcgRating::useful_flops() const {
  return flops().total() * Hpcg::reference_iterations / static_cast<double>(results.iterations_per_set);
}

double HpcgRating::gflops() const {
  return useful_flops() / (seconds + static_cast<double>(results.sets) * results.setup_seconds / 10) / 1e9;
}

std::vector<std::string> HpcgRating::unofficial_because() const {
  std::vector<std::string> reasons;
  if (seconds < official_seconds) reasons.emplace_back("too short");
  if (memory_share < 0.25)
    reasons.push_back(fmt::format("in {:.2g}% of main memory, not a quarter", 100 * memory_share));
  if (variant != CgVariant::classic) reasons.emplace_back("not by the classic form of CG");
  return reasons;
}

std::string hpcg_summary(const HpcgRating& rating, const Runtime& runtime, double bytes_used) {
  SummaryText summary;
  describe_problem(summary, rating.grid, runtime);
  summary.section("Setup Information", {{"Setup Time", figure(rating.results.setup_seconds)}});
  summary.section("Memory Use Information", {{"Total memory used for data (Gbytes)", figure(bytes_used / 1e9)},
                                             {"Bytes per equation (Total memory / Number of Equations)",
                                              figure(bytes_used / static_cast<double>(rating.grid.equations()))}});
  describe_validation(summary, rating.results);
  describe_speed(summary, rating);
  summary.section("Final Summary", conclusion(rating));
  return summary.text();
}

}  // namespace startile::detail
