// The numbers come from perf/scalapack.py on two ranks of one core each. They rest on shapes alone, never on a clock,
// so that a program's results are the same in every run.
#include "bindings/scalapack/front/worth.hpp"

#include <algorithm>
#include <cmath>

namespace startile::scalapack {
namespace {

struct Limits {
  /// The least cube root of m n k. It grows with the square root of the ranks, as the tiles for them must.
  double size;
  int least_m_or_n;
  int least_k;
  /// The flops on each rank from which a single call repays the start.
  double repaying_flops;
  /// Per m n k, for a real square matrix.
  double flops;
};

/// Calls of that many flops on each rank take 25 times as long as the start.
constexpr double flops_that_hide_a_start = 200e9;

Limits limits_of(const Work& work) {
  const bool is_close = work.suits_scalapack;
  switch (work.routine) {
    case Routine::gemm:
      return {1536, 384, 128, 50e9, 2};
    case Routine::syrk:
    case Routine::herk:
      return {3072, 4096, 512, 150e9, 1};
    case Routine::trsm:
    case Routine::potrs:
    case Routine::getrs:
      return {is_close ? 6144.0 : 2048, 1024, 1024, is_close ? 400e9 : 50e9, work.routine == Routine::trsm ? 1.0 : 2};
    case Routine::potrf:
    case Routine::posv:
      return {4096, 4096, 4096, is_close ? 200e9 : 85e9, 1.0 / 3};
    case Routine::getrf:
    case Routine::gesv:
      break;
  }
  return {is_close ? 8192.0 : 2048, 2048, 2048, is_close ? 400e9 : 60e9, 2.0 / 3};
}

double volume_of(const Work& work) { return static_cast<double>(work.m) * work.n * work.k; }

}  // namespace

bool is_worth_taking(const Work& work, const ProcessGrid& grid) {
  if (grid.min_size) return *grid.min_size == 0 || volume_of(work) >= std::pow(*grid.min_size, 3);
  const Limits limits = limits_of(work);
  if (std::min(work.m, work.n) < limits.least_m_or_n || work.k < limits.least_k) return false;
  if (work.routine == Routine::getrf && work.m / 2 > work.n) return false;  // one task factors each tall panel
  return volume_of(work) >= std::pow(limits.size * std::sqrt(grid.rows * grid.cols / 2.0), 3);
}

Repayment repayment_of(const Work& work, const ProcessGrid& grid) {
  if (grid.min_size) return {1, 1};
  const Limits limits = limits_of(work);
  const int ranks = grid.rows * grid.cols;
  const double flops = limits.flops * volume_of(work) * work.cost / ranks;
  // On one rank, ScaLAPACK's product is one call of the BLAS, which only a GPU or more threads can beat.
  const bool gains = ranks > 1 || work.routine != Routine::gemm;
  return {flops / (gains ? limits.repaying_flops : flops_that_hide_a_start), flops / flops_that_hide_a_start};
}

}  // namespace startile::scalapack
