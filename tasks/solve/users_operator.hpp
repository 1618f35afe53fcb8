#pragma once

#include "tasks/solve/set_up.hpp"

namespace startile::detail {

/// A user's operator, as a solver may call it. It gets vectors like the right-hand side, none of its tasks is skipped,
/// and what it throws on one rank is thrown on all.
template <Scalar T>
class UsersOperator final : public SystemOperator<T> {
 public:
  UsersOperator(Operator<T>& map, const TileStore& right_side)
      : map_(map),
        x_(right_side.shared_context(), right_side.tiling().column()),
        y_(right_side.shared_context(), right_side.tiling().column()) {}

 private:
  void submit_product(const Matrix<T>& x, Matrix<T>& y) override {
    Context& context = x.tiles().context();
    const UsersTasks users(context.submission());
    const Matrix<T>& input = x_.read(x, 0);
    y_.write(y, 0, false, [&](Matrix<T>& output) { context.submit_together([&] { map_.apply(input, output); }); });
  }

  Operator<T>& map_;
  ColumnBuffer<T> x_;
  ColumnBuffer<T> y_;
};

/// For a user's A. Its systems get their operators with each right-hand side.
template <Scalar T>
class OperatorSetUp final : public SetUp<T> {
 public:
  Traits traits() override { return {}; }
  System<T> system(Method method, Preconditioner /*kind*/) override { return {.is_general = method != Method::cg}; }
};

}  // namespace startile::detail
