// Right-hand sides that share their passes over A: for the first residual, in the first cycle, and for the residual
// after that. A column that needs more than one cycle goes on alone.
#pragma once

#include <deque>
#include <numeric>

#include "tasks/krylov/refinement.hpp"

namespace startile::detail {

/// Zeros, with all columns in each tile.
template <Scalar T>
Matrix<T> side_by_side(const TileStore& vector, Index columns) {
  return make_matrix<T>(vector.shared_context(), {vector.rows(), Axis(columns, columns), vector.tiling().owner});
}

/// A, for the columns that are not known to have ended. The products of the others stay as they are.
template <Scalar T>
class UnfinishedColumns final : public SystemOperator<T> {
 public:
  UnfinishedColumns(std::shared_ptr<SystemOperator<T>> a, Index columns) : a_(std::move(a)), columns_(columns) {
    std::iota(columns_.begin(), columns_.end(), 0);
  }

  void drop(Index column) { std::erase(columns_, column); }

 private:
  void submit_product(const Matrix<T>& x, Matrix<T>& y) override {
    const Index count = std::ssize(columns_);
    if (2 * count > x.cols()) return a_->apply(x, y);  // too few have ended to pay for the copies
    Matrix<T> inputs = side_by_side<T>(x.tiles(), count);
    Matrix<T> outputs = side_by_side<T>(x.tiles(), count);
    for (Index k = 0; k < count; ++k) copy_column(x, columns_[k], inputs, k);
    a_->apply(inputs, outputs);
    for (Index k = 0; k < count; ++k) copy_column(outputs, k, y, columns_[k]);
  }

  std::shared_ptr<SystemOperator<T>> a_;
  std::vector<Index> columns_;
};

template <Scalar T>
class ColumnGroup {
 public:
  /// For `count` columns of b and x from `first` on, and a system that takes many.
  ColumnGroup(const System<T>& system, const KrylovMethod& method, const SolveOptions& options, const Matrix<T>& b,
              Matrix<T>& x, Index first, Index count)
      : system_(system), method_(method), options_(options), x_(x), first_(first) {
    for (Index j = first; j < first + count; ++j) {
      const auto copy_of = [&](const Matrix<T>& matrix) {
        Matrix<T> vector = make_matrix<T>(b.tiles().shared_context(), system.vectors);
        copy_column(matrix, j, vector, 0);
        return vector;
      };
      Column& column = columns_.emplace_back(Column{copy_of(b), copy_of(x), options});
      if (options.monitor) column.options.monitor = std::bind_front(&ColumnGroup::hear, this);
      column.refinement = std::make_unique<Refinement<T>>(system, method, column.b, column.x, column.options, j);
    }
  }

  /// Collective.
  std::vector<SolveResult> solve() {
    start();
    share_first_cycle();
    std::vector<SolveResult> results;
    for (Column& column : columns_) {
      heard_ = first_ + std::ssize(results);
      for (const auto& [iteration, residual] : column.unheard) options_.monitor(heard_, iteration, residual);
      results.push_back(column.result ? *column.result : column.refinement->refine(std::move(column.attempt)));
      copy_column(column.x, 0, x_, heard_);
    }
    return results;
  }

 private:
  struct Column {
    Matrix<T> b;
    Matrix<T> x;
    SolveOptions options;
    std::unique_ptr<Refinement<T>> refinement{};
    std::optional<Attempt<T>> attempt{};
    std::optional<SolveResult> result{};
    std::vector<std::pair<Index, double>> unheard{};
  };

  /// The monitor hears of one column after another.
  void hear(Index column, Index iteration, double residual) {
    if (column == heard_) return options_.monitor(column, iteration, residual);
    columns_[column - first_].unheard.emplace_back(iteration, residual);
  }

  /// Sets each of these columns' r to A times vector_of(column).
  template <class VectorOf>
  void multiply(const std::vector<Column*>& columns, VectorOf vector_of) {
    Matrix<T> inputs = side_by_side<T>(columns_.front().b.tiles(), std::ssize(columns));
    Matrix<T> products = side_by_side<T>(inputs.tiles(), inputs.cols());
    for (Index k = 0; k < inputs.cols(); ++k) copy_column(vector_of(*columns[k]), 0, inputs, k);
    (system_.exact_a ? system_.exact_a : system_.a)->apply(inputs, products);
    for (Index k = 0; k < inputs.cols(); ++k) copy_column(products, k, columns[k]->refinement->r(), 0);
  }

  template <class Test>
  std::vector<Column*> columns_where(Test test) {
    std::vector<Column*> found;
    for (Column& column : columns_) {
      if (test(column)) found.push_back(&column);
    }
    return found;
  }

  void start() {
    const std::vector<Column*> guessed = columns_where([](const Column& column) { return wide_norm(column.x) != 0; });
    if (!guessed.empty()) multiply(guessed, [](const Column& column) -> const Matrix<T>& { return column.x; });
    for (Column& column : columns_) column.result = column.refinement->start(Product::given);
  }

  void share_first_cycle() {
    const std::vector<Column*> open = columns_where([](const Column& column) { return !column.result; });
    if (open.empty()) return;
    Matrix<T> r = side_by_side<T>(columns_.front().b.tiles(), std::ssize(open));
    Matrix<T> steps = side_by_side<T>(r.tiles(), r.cols());
    std::vector<CycleLimits> limits;
    for (Index k = 0; k < r.cols(); ++k) {
      limits.push_back(open[k]->attempt.emplace(open[k]->refinement->prepare_first()).limits);
      copy_column(open[k]->refinement->r(), 0, r, k);
    }
    const auto unfinished = std::make_shared<UnfinishedColumns<T>>(system_.a, r.cols());
    System<T> shared = system_;
    shared.a = unfinished;
    if (r.cols() == 1) shared.a = system_.a;  // which one task may repeat
    const auto monitor = [&](Index k, const Progress& state) {
      if (state.ending != Ending::none) unfinished->drop(k);
      return open[k]->refinement->hear(*open[k]->attempt, state);
    };
    const std::vector<CycleResult> cycles = method_.run<T>({shared, r, steps, std::move(limits), monitor});
    for (Index k = 0; k < r.cols(); ++k) {
      copy_column(steps, k, open[k]->attempt->x, 0);
      open[k]->refinement->take_step(*open[k]->attempt, cycles[k]);
    }
    multiply(open, [](const Column& column) -> const Matrix<T>& { return column.attempt->x; });
  }

  const System<T>& system_;
  const KrylovMethod& method_;
  const SolveOptions& options_;
  Matrix<T>& x_;
  Index first_;
  Index heard_ = first_;
  std::deque<Column> columns_;
};

}  // namespace startile::detail
