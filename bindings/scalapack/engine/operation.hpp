// ScaLAPACK's routines in Startile's terms.
#pragma once

#include <deque>
#include <startile/startile.hpp>

#include "bindings/scalapack/call.hpp"

namespace startile::scalapack {

/// All but gemm work on tiled copies. Each asks for its memory before it changes an array, so that ScaLAPACK can still
/// take over.
template <Scalar T>
class Operation {
 public:
  /// `point` is this rank's position in the grid, row by row.
  Operation(const Runtime& runtime, MPI_Comm grid, int point, const Call<T>& call)
      : runtime_(runtime), grid_(grid), point_(point), call_(call) {}

  /// Whether the arrays are still as they were, after compute() has thrown an Error.
  [[nodiscard]] bool is_untouched() const { return !borrowed_; }

  void compute() {
    switch (call_.routine) {
      case Routine::gemm:
        return gemm(runtime_, call_.alpha, call_.a, call_.op_a, call_.b, call_.op_b, call_.beta, call_.c);
      case Routine::syrk:
      case Routine::herk:
        update_rank();
        break;
      case Routine::trsm:
        solve_triangle();
        break;
      case Routine::potrf:
      case Routine::potrs:
      case Routine::posv:
        by_cholesky(call_.routine != Routine::potrs, call_.routine != Routine::potrf);
        break;
      case Routine::getrf:
      case Routine::getrs:
      case Routine::gesv:
        by_lu(call_.routine != Routine::getrs, call_.routine != Routine::getrf);
        break;
    }
    runtime_.wait();
  }

  void deliver() {
    if (borrowed_) give_back(std::move(*borrowed_), call_.a);
    for (const Copy& held : copies_) {
      if (held.is_result) copy(held.tiled, held.array, held.triangle);
    }
    runtime_.wait();
    for_each_own_row(std::ssize(new_pivots_),
                     [&](Index k, int& pivot) { pivot = static_cast<int>(call_.a.rows.start + new_pivots_[k] + 1); });
    if (call_.info != nullptr) *call_.info = failure_ ? static_cast<int>(*failure_ + 1) : 0;
  }

 private:
  enum Access { read, write, update };
  struct Copy {
    Matrix<T> tiled;
    BlockCyclic<T> array;
    std::optional<Triangle> triangle;
    bool is_result;
  };

  Matrix<T>& tiled(const BlockCyclic<T>& array, const Layout& layout, Access access,
                   std::optional<Triangle> triangle = std::nullopt) {
    copies_.push_back({Matrix<T>(runtime_, array.rows.size, array.cols.size, layout), array, triangle, access != read});
    if (access != write) copy(array, copies_.back().tiled, triangle);
    return copies_.back().tiled;
  }

  /// The tiles that suit a triangle of that order, on the grid that suits a product.
  [[nodiscard]] Layout layout_of(Index order, const GemmShape& product) const {
    return plan_gemm<T>(runtime_, product, {plan_cholesky<T>(runtime_, order).layout.tile}).layout;
  }

  /// As in the BLAS, a matrix whose factor is 0 is not read.
  void update_rank() {
    const Index n = call_.c.rows.size;
    const bool is_plain = call_.op_a == Op::none;
    BlockCyclic<T> factor = call_.a;
    Index& k = (is_plain ? factor.cols : factor.rows).size;
    if (call_.alpha == T(0)) k = 0;
    if (k == 0 && call_.beta == T(1)) return;
    const Layout layout = layout_of(n, {n, n, k, call_.op_a, is_plain ? Op::transpose : Op::none});
    Matrix<T>& c = tiled(call_.c, layout, call_.beta == T(0) ? write : update, call_.triangle);
    const View<T> a(tiled(factor, layout, read), call_.op_a);
    call_.routine == Routine::herk ? rank_update<T>(std::real(call_.alpha), a, std::real(call_.beta), c, call_.triangle)
                                   : symmetric_rank_update<T>(call_.alpha, a, call_.beta, c, call_.triangle);
  }

  void solve_triangle() {
    const Index order = call_.a.rows.size;
    const Layout layout = layout_of(order, {call_.b.rows.size, call_.b.cols.size, order});
    Matrix<T>& b = tiled(call_.b, layout, call_.alpha == T(0) ? write : update);
    if (call_.alpha == T(0)) return;
    if (call_.alpha != T(1)) scale<T>(call_.alpha, b);
    triangular_solve<T>({tiled(call_.a, layout, read, call_.triangle), call_.op_a}, call_.triangle, b, call_.side,
                        call_.diagonal);
  }

  void by_cholesky(bool factors, bool solves) {
    const Layout layout = plan_cholesky<T>(runtime_, call_.a.rows.size).layout;
    Matrix<T>& a = tiled(call_.a, layout, factors ? update : read, call_.triangle);
    if (factors) failure_ = cholesky(a, call_.triangle, OtherTriangle::untouched);
    if (solves && !failure_) cholesky_solve(a, tiled(call_.b, layout, update), call_.triangle);
  }

  void by_lu(bool factors, bool solves) {
    const Layout layout = plan_factors<T>(runtime_, call_.a.rows.size, call_.a.cols.size, 0, {0}, Method::lu).layout;
    Matrix<T>* b = solves ? &tiled(call_.b, layout, update) : nullptr;
    Matrix<T>& a = factors ? borrowed_.emplace(borrow(runtime_, call_.a, layout)) : tiled(call_.a, layout, read);
    const Pivots pivots = factors ? lu(a) : given_pivots();
    if (factors) std::tie(new_pivots_, failure_) = std::tie(pivots.rows, pivots.zero);
    if (solves && !failure_) lu_solve<T>({a, call_.op_a}, pivots, *b);
  }

  /// A pivot lies with its row of A, in every column of the grid. It names a row of the whole matrix, from 1.
  template <class Visit>
  void for_each_own_row(Index count, const Visit& visit) const {
    const CyclicAxis& rows = call_.a.rows;
    const int place = point_ / call_.a.cols.places;
    for (Index k = 0; k < count; ++k) {
      if (rows.place_of(rows.start + k) == place) visit(k, call_.pivots[rows.count_before(rows.start + k, place)]);
    }
  }

  [[nodiscard]] Pivots given_pivots() const {
    std::vector<Index> rows(call_.a.rows.size, -1);
    for_each_own_row(std::ssize(rows), [&](Index k, int pivot) { rows[k] = pivot - 1 - call_.a.rows.start; });
    MPI_Allreduce(MPI_IN_PLACE, rows.data(), static_cast<int>(rows.size()), MPI_INT64_T, MPI_MAX, grid_);
    return {std::move(rows)};
  }

  const Runtime& runtime_;
  MPI_Comm grid_;
  int point_;
  const Call<T>& call_;
  std::deque<Copy> copies_;
  std::optional<Matrix<T>> borrowed_;
  std::vector<Index> new_pivots_;
  std::optional<Index> failure_;
};

}  // namespace startile::scalapack
