#include "tasks/solve/sparse_system.hpp"

#include "codelets/krylov/cg_vectors.hpp"
#include "config/message.hpp"
#include "tasks/krylov/cg.hpp"
#include "tasks/krylov/narrow.hpp"
#include "tasks/preconditioners/block_preconditioner.hpp"
#include "tasks/sparse/sparse_operator.hpp"
#include "tasks/sparse/sparse_symmetry.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

bool is_factored(Preconditioner kind) { return kind == Preconditioner::sgs || kind == Preconditioner::ic0; }

/// Takes A on trust.
template <Scalar T>
System<T> packed_system(const SparseBlocks<T>& a, const Buffer<T>& diagonal, Preconditioner preconditioner) {
  const auto product = std::make_shared<SparseOperator<T>>(a, true);
  System<T> system{
      .vectors = a.tiling,
      .a = product,
      .repeatable = true,
      .storage = product->storage(),
      .matrix_bytes = product->bytes(),
      .remedy = preconditioner == Preconditioner::ic0 ? "give ic0 larger blocks (the tile)" : "precondition with ic0"};
  if (is_factored(preconditioner)) {
    add_block_preconditioner<T>(system, a.context, preconditioner,
                                [&](Index i) { return lower_triangle(a.block(i - a.first_block)); });
  }
  Matrix<T> inverse_diagonal = make_matrix<T>(a.context, a.tiling);
  visit_tiles<Out>("weights", inverse_diagonal.tiles(), [&](Out<T> weights, Index top, Index /*left*/) {
    const T* entry = &diagonal[top - a.own.first_row];
    std::transform(entry, entry + weights.rows, weights.data, jacobi_weight<T>);
  });
  set_diagonal(system, std::move(inverse_diagonal), preconditioner);
  return system;
}

/// Scaled so that the diagonal starts near 1.
template <Scalar T>
std::shared_ptr<NarrowSystem<T>> narrow_sparse_system(const SparseBlocks<T>& a, const Buffer<T>& diagonal,
                                                      Preconditioner preconditioner) {
  double least = HUGE_VAL;
  for (const T entry : diagonal) least = entry != T(0) ? std::min<double>(least, real_part(entry)) : least;
  auto narrow = std::make_shared<NarrowSystem<T>>();
  narrow->scale = 1 / power_of_two_near<T>(a.context->world().min(least));
  const auto rounded = [scale = static_cast<Real<T>>(narrow->scale)](const Buffer<T>& values) {
    Buffer<Narrow<T>> made(values.size());
    std::transform(values.begin(), values.end(), made.begin(),
                   [&](T value) { return scalar_cast<Narrow<T>>(scale * value); });
    return made;
  };
  const SparseBlocks<Narrow<T>> copy{
      {a.context, a.rows, a.cols, {a.own.first_row, a.own.starts, a.own.columns, rounded(a.own.values)}},
      a.tiling,
      a.first_block,
      a.own_blocks};
  narrow->system = packed_system(copy, rounded(diagonal), preconditioner);
  return narrow;
}

}  // namespace

template <Scalar T>
System<T> sparse_system(const SparseBlocks<T>& a, Preconditioner preconditioner, CgVariant variant,
                        bool mixed_precision) {
  if (mixed_precision) check_can_narrow<T>();
  if (a.rows != a.cols) refuse("CG needs a square matrix, not {}x{}", a.rows, a.cols);
  Buffer<T> diagonal;
  SparseVerdict verdict = examine(a, diagonal);
  if (verdict.refusal) return {.refusal = verdict.refusal};

  const auto entries = static_cast<double>(a.own.entries());
  const double copies =
      (is_factored(preconditioner) ? 2 : 1) * (mixed_precision ? 2.5 : 1) + (verdict.exactly_hermitian ? 0 : 1);
  const double vector =
      static_cast<double>(a.own.rows()) * sizeof(T) + static_cast<double>(a.own_blocks) * bytes_per_handle;
  a.context->memory().require(entries * (sizeof(Index) + sizeof(T) + copies * (sizeof(int) + sizeof(T))) +
                                  (solver_vectors(variant) + 4) * vector,
                              "solving with this sparse matrix");

  System<T> system = packed_system(a, diagonal, preconditioner);
  if (!verdict.exactly_hermitian) system.exact_a = std::make_shared<SparseOperator<T>>(a, false);
  system.zero_rows = std::move(verdict.zero_rows);
  system.nearly_hermitian = !verdict.exactly_hermitian;
  if (mixed_precision && a.rows > 0) system.narrow = narrow_sparse_system(a, diagonal, preconditioner);
  return system;
}

#define INSTANTIATE(T) template System<T> sparse_system(const SparseBlocks<T>&, Preconditioner, CgVariant, bool);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
