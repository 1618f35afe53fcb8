#include "tasks/solve/dense_system.hpp"

#include <cmath>
#include <vector>

#include "codelets/krylov/cg_vectors.hpp"
#include "config/message.hpp"
#include "startile/tasks/gemm.hpp"
#include "tasks/dense/dense_symmetry.hpp"
#include "tasks/dense/hermitian_operator.hpp"
#include "tasks/krylov/narrow.hpp"
#include "tasks/preconditioners/block_preconditioner.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

/// y = A x from all of A, for any number of columns.
template <Scalar T>
class GeneralOperator final : public SystemOperator<T> {
 public:
  explicit GeneralOperator(const Matrix<T>& a) : a_(a) {}

 private:
  void submit_product(const Matrix<T>& x, Matrix<T>& y) override {
    gemm<T>(1, a_, x, 0, y, GemmAlgorithm::stationary_a);
  }

  const Matrix<T>& a_;
};

template <Scalar T>
void add_tile_preconditioner(System<T>& system, Tiles<T>& a, Preconditioner kind) {
  double entries = 0;
  for (Index i = 0; i < a.rows().count(); ++i) entries += a.is_local(i, i) ? std::pow(a.rows().extent(i), 2) / 2 : 0;
  a.context().memory().require(entries * 2 * (sizeof(T) + sizeof(int)), "the matrix with its preconditioner");
  std::vector<LowerTriangle<T>> lowers(a.rows().count());
  for (Index i = 0; i < a.rows().count(); ++i) {
    submit_on_host<In<T>>(
        "lower", [&lower = lowers[i]](In<T> tile) { lower = lower_triangle<T>(tile); }, a(i, i));
  }
  a.context().wait();
  add_block_preconditioner<T>(system, a.shared_context(), kind, [&](Index i) { return std::move(lowers[i]); });
}

/// Takes A on trust.
template <Scalar T>
System<T> unchecked_system(Tiles<T>& a, Matrix<T> weights, Preconditioner kind) {
  const auto n = static_cast<double>(a.rows().size());
  System<T> system{.vectors = weights.tiles().tiling(),
                   .a = std::make_shared<HermitianOperator<T>>(a),
                   .repeatable = true,
                   .storage = "dense",
                   .matrix_bytes = n * (n + 1) / 2 * sizeof(T),
                   .remedy = "solve it directly with cholesky"};
  set_diagonal(system, std::move(weights), kind);
  if (kind == Preconditioner::sgs || kind == Preconditioner::ic0) add_tile_preconditioner(system, a, kind);
  return system;
}

/// For a Hermitian A with a diagonal entry that is not positive. Finds the zero rows, or says what else is wrong.
template <Scalar T>
std::optional<SolveResult> examine_diagonal(const Matrix<T>& a, std::vector<int>& zero_rows) {
  std::vector<double> diagonal(a.rows());
  visit_written_tiles("diagonal", a.tiles(), [&](In<T> tile, Index top, Index left) {
    for (int k = 0; top == left && k < tile.rows; ++k) diagonal[top + k] = real_part(tile(k, k));
  });
  a.tiles().context().world().sum_each(std::span(diagonal));
  const auto bad =
      find_entry<T>(a, [&](T value, Index /*row*/, Index col) { return value != T(0) && diagonal[col] <= 0; });
  if (bad) return bad_diagonal(bad->col, a.at(bad->col, bad->col), std::ranges::max(diagonal) > 0);
  for (const double entry : diagonal) zero_rows.push_back(entry == 0 ? 1 : 0);
  return std::nullopt;
}

/// Copies the tiles that a product reads, scaled so that the diagonal starts near 1.
template <Scalar T>
std::shared_ptr<NarrowSystem<T>> narrow_dense_system(Tiles<T>& a, const Matrix<T>& weights, Preconditioner kind) {
  double bytes = 0;
  const auto for_each_read = [&](auto visit) {
    a.for_each_local([&](Index i, Index j) { is_read(i, j, a.rows().count()) ? visit(i, j) : void(); });
  };
  for_each_read([&](Index i, Index j) { bytes += static_cast<double>(a.bytes(i, j)) / 2; });
  a.context().memory().require_tiles(bytes, std::pow(a.rows().longest(), 2), sizeof(T),
                                     "a copy of A in single precision");

  auto narrow = std::make_shared<NarrowSystem<T>>();
  narrow->scale = power_of_two_near<T>(wide_norm(weights));
  Tiles<Narrow<T>>& copy = narrow->matrix.emplace(make_matrix<Narrow<T>>(a.shared_context(), a.tiling())).tiles();
  for_each_read([&](Index i, Index j) { convert_tile(narrow->scale, a(i, j), copy(i, j)); });
  narrow->system = unchecked_system(copy, inverse_diagonal_of(copy), kind);
  return narrow;
}

}  // namespace

template <Scalar T>
Matrix<T> inverse_diagonal_of(Tiles<T>& a) {
  Matrix<T> weights = make_matrix<T>(
      a.shared_context(), {a.rows(), Axis(), [owner = a.tiling().owner](Index i, Index /*j*/) { return owner(i, i); }});
  const auto read = [](In<T> tile, Out<T> weight) {
    for (int k = 0; k < tile.rows; ++k) weight[k] = jacobi_weight(tile(k, k));
  };
  for (Index i = 0; i < a.rows().count(); ++i) {
    submit_on_host<In<T>, Out<T>>("diagonal", read, a(i, i), weights.tiles()(i));
  }
  return weights;
}

void check_dense_preconditioner(const Context& context, Preconditioner kind) {
  if (kind == Preconditioner::amg)
    refuse("multigrid needs a sparse matrix, and A is dense; take auto, or solve it with cholesky");
  if (context.scratch() == nullptr || (kind != Preconditioner::sgs && kind != Preconditioner::ic0)) return;
  refuse("sgs and ic0 cannot spill their factors; under a memory cap, take jacobi");
}

template <Scalar T>
System<T> dense_system(const Matrix<T>& a, Preconditioner preconditioner, bool mixed_precision) {
  if (mixed_precision) check_can_narrow<T>();
  check_dense_preconditioner(a.tiles().context(), preconditioner);
  if (a.rows() != a.cols()) refuse("CG needs a square matrix, not {}x{}", a.rows(), a.cols());
  Tiles<T>& tiles = a.tiles();
  if (tiles.rows() != tiles.cols()) refuse("CG needs square tiles, which wrap_rows does not give");
  const Asymmetry asymmetry = find_asymmetry(a);
  if (asymmetry.serious) return {.refusal = asymmetry.refusal};
  Matrix<T> weights = inverse_diagonal_of(tiles);
  std::vector<int> zero_rows;
  if (find_entry<T>(weights, [](T weight, Index /*row*/, Index /*col*/) { return weight == T(0); })) {
    if (auto refusal = examine_diagonal(a, zero_rows)) return {.refusal = refusal};
  }

  const auto narrow = mixed_precision && a.rows() > 0 ? narrow_dense_system(tiles, weights, preconditioner) : nullptr;
  System<T> system = unchecked_system(tiles, std::move(weights), preconditioner);
  if (asymmetry.any) system.exact_a = std::make_shared<GeneralOperator<T>>(a);
  system.takes_many = a.rows() >= least_order_for_groups;
  system.narrow = narrow;
  system.zero_rows = std::move(zero_rows);
  system.nearly_hermitian = asymmetry.any;
  return system;
}

#define INSTANTIATE(T)                               \
  template Matrix<T> inverse_diagonal_of(Tiles<T>&); \
  template System<T> dense_system(const Matrix<T>&, Preconditioner, bool);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
