// The HPCG 3.1 benchmark: its validation, its timed sets and its rating.
#pragma once

#include <string>

#include "config/mpi/transport.hpp"
#include "data/problems/hpcg_grid.hpp"
#include "tasks/krylov/system.hpp"

namespace startile::detail {

enum class Smoothing {
  /// Natural order within coloured blocks; with one block, the natural order.
  blocks,
  /// Eight colours of points, for a GPU.
  colours,
  /// The natural order, each step as it is defined, with the reference implementations.
  reference
};

/// One number for each of the benchmark's kernels.
struct PerKernel {
  double dot = 0;
  double waxpby = 0;
  double spmv = 0;
  double multigrid = 0;

  [[nodiscard]] double total() const { return dot + waxpby + spmv + multigrid; }
};

/// The benchmark's count for one set of iterations.
PerKernel hpcg_flops(const HpcgGrid& grid, Index iterations);

/// Its steps are called once each, in their order. All are collective.
class Hpcg {
 public:
  static constexpr Index reference_iterations = 50;

  struct Results {
    double reference_residual = 0;
    double reference_seconds = 0;
    Index spectral_iterations = 0;
    Index preconditioned_spectral_iterations = 0;
    double spmv_asymmetry = 0;
    double multigrid_asymmetry = 0;
    double setup_seconds = 0;
    Index iterations_per_set = 0;
    bool reaches_reference = false;
    bool ended_early = false;
    Index sets = 0;
    /// The mean over the ranks.
    PerKernel seconds;
    /// Over the sets' scaled residuals.
    double mean = 0;
    double variance = 0;
    /// ‖b − A x‖ / ‖b‖ after the last set, recomputed.
    double true_residual = 0;

    [[nodiscard]] bool spectrum_passes() const {
      return spectral_iterations <= 12 && preconditioned_spectral_iterations <= 2;
    }
    [[nodiscard]] bool symmetry_passes() const { return spmv_asymmetry <= 1 && multigrid_asymmetry <= 1; }
    [[nodiscard]] bool is_reproducible() const { return variance < 1e-6; }
    /// What makes the run invalid; nothing if it is valid.
    [[nodiscard]] std::vector<std::string> failures() const;
  };

  /// `block_rows` is about the size of a block, or 0 to suit the workers. Throws InputError for a bad grid, and
  /// SystemError for one that does not fit in memory.
  Hpcg(const Runtime& runtime, const HpcgGrid& grid, Smoothing smoothing, CgVariant variant, Index block_rows,
       TransportKind transport);

  /// Runs one set in the reference ordering, whose residual the timed sets must reach.
  void run_reference();
  void test_spectrum();
  /// Generates and packs the problem.
  void set_up();
  void test_symmetry();
  /// Finds how many iterations a set needs, and how many sets fill the time.
  void calibrate(double seconds);
  void run_sets();
  void check_last_set();

  [[nodiscard]] const Results& results() const { return results_; }
  [[nodiscard]] const PointOrder& order() const { return order_; }
  /// May be called from any thread.
  [[nodiscard]] std::string progress() const;

 private:
  struct Problem {
    System<double> system;
    Matrix<double> b;
    Matrix<double> x;
    CgVariant variant;
  };

  struct Outcome {
    Index iterations;
    double scaled_residual;
  };

  [[nodiscard]] Problem make_problem(const PointOrder& order, bool plain, bool exaggerated) const;
  /// From x = 0.
  static Outcome iterate(Problem& problem, Index iterations, double tolerance);

  std::shared_ptr<Context> context_;
  HpcgGrid grid_;
  Smoothing smoothing_;
  CgVariant variant_;
  PointOrder order_;
  std::shared_ptr<TransportQueue> queue_;
  std::optional<Problem> problem_;
  std::atomic<Index> set_ = 0;
  Results results_;
};

}  // namespace startile::detail
