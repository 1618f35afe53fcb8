#pragma once

#include "codelets/least_squares/column_outcome.hpp"
#include "tasks/vector/retile.hpp"

namespace startile::detail {

/// Collective. Deals the columns of b and x out to the ranks in batches, has submit_batch(b, x, outcomes) submit a task
/// for each, and waits. Every rank gets the outcomes of all columns.
template <Scalar T, class SubmitBatch>
std::vector<ColumnOutcome> solve_in_batches(const Matrix<T>& b, Matrix<T>& x, Index width,
                                            const SubmitBatch& submit_batch) {
  const std::shared_ptr<Context>& context = b.tiles().shared_context();
  const Axis batches(b.cols(), width);
  const auto in_turn = ranks_in_turn(context->ranks());
  const auto is_dealt = [&](const Matrix<T>& matrix) {
    return batches.count() == 1 && matrix.tile_rows() * matrix.tile_cols() == 1 && matrix.tiles().owner(0, 0) == 0;
  };
  const auto dealt = [&](const Matrix<T>& matrix, std::optional<Tiles<T>>& copy) -> Tiles<T>& {
    if (is_dealt(matrix)) return matrix.tiles();
    retile(matrix.tiles(), copy.emplace(context, Tiling{Axis(matrix.rows(), matrix.rows()), batches, in_turn}));
    return *copy;
  };

  std::vector<ColumnOutcome> outcomes(b.cols());
  {
    std::optional<Tiles<T>> b_copy;
    std::optional<Tiles<T>> x_copy;
    Tiles<T>& right_sides = dealt(b, b_copy);
    Tiles<T>& solutions = dealt(x, x_copy);
    Tiles<ColumnOutcome> records(context, {batches, Axis(), in_turn});
    records.for_each_local(
        [&](Index k, Index j) { records.adopt(k, j, &outcomes[batches.start(k)], batches.extent(k)); });
    for (Index k = 0; k < batches.count(); ++k) submit_batch(right_sides(0, k), solutions(0, k), records(k));
    if (x_copy) retile(*x_copy, x.tiles());
    context->wait();
  }
  constexpr std::size_t fields = sizeof(ColumnOutcome) / sizeof(double);
  context->world().sum_each(std::span(reinterpret_cast<double*>(outcomes.data()), outcomes.size() * fields));
  return outcomes;
}

}  // namespace startile::detail
