#include "tasks/factors/stages.hpp"

namespace startile::detail {
namespace {

/// Below this order, refinement costs about what single precision saves.
constexpr Index least_order_for_single = 2048;
/// The normal equations are worth a try from this ratio of A's sides on, and from so many entries.
constexpr Index least_aspect = 4;
constexpr Index least_entries_for_normal = 1 << 20;

}  // namespace

std::vector<Stage> stages_for(const DenseTraits& a, const SolveOptions& options) {
  const Method method = options.method;
  const bool chooses = method == Method::automatic;
  const auto [order, length] = std::minmax(a.rows, a.cols);
  const bool has_few_sides = options.right_hand_sides <= order / rows_per_right_side;
  const bool is_double = a.type == ScalarType::f64 || a.type == ScalarType::c128;
  const bool single_pays = chooses && is_double && order == length && order >= least_order_for_single && has_few_sides;
  std::vector<Stage> stages;
  const auto add = [&](Method own, Scaling scaling, bool tries_single, const std::string& why) {
    if (tries_single) stages.push_back({own, scaling, true, chooses ? why : ""});
    stages.push_back({own, scaling, false, chooses ? why : ""});
  };
  if (order != length) {
    const Scaling scaling = a.rows > a.cols ? Scaling::columns : Scaling::rows;
    const std::string shape = a.rows > a.cols ? "A is dense and tall" : "A is dense and wide";
    if (chooses && !options.mixed_precision && length >= least_aspect * order && a.has_moderate_entries &&
        order * length >= least_entries_for_normal && (has_few_sides || options.right_hand_sides == 1))
      add(Method::cholesky, scaling, false, shape + ", and so well conditioned that its normal equations lose nothing");
    add(Method::qr, scaling, options.mixed_precision, shape);
    return stages;
  }
  const bool tries_single = options.mixed_precision || single_pays;
  if (method == Method::cholesky || (chooses && a.may_be_definite)) {
    add(Method::cholesky, Scaling::symmetric, tries_single,
        has_imaginary_part(a.type) ? "A is Hermitian and dense, with a positive diagonal"
                                   : "A is symmetric and dense, with a positive diagonal");
  }
  if (method == Method::lu || chooses)
    add(Method::lu, Scaling::both, tries_single, "A is dense, and not positive definite");
  if (method == Method::qr || chooses) add(Method::qr, Scaling::both, !chooses && tries_single, "LU fell short");
  if (method == Method::qr) add(Method::qr, Scaling::columns, false, "");
  return stages;
}

}  // namespace startile::detail
