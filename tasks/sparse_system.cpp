#include "tasks/sparse_system.hpp"

#include "codelets/cg_vectors.hpp"
#include "config/message.hpp"
#include "tasks/block_preconditioner.hpp"
#include "tasks/sparse_operator.hpp"
#include "tasks/sparse_symmetry.hpp"
#include "tasks/submit.hpp"

namespace startile::detail {

template <Scalar T>
System<T> sparse_system(const SparseBlocks<T>& a, Preconditioner preconditioner, CgVariant variant) {
  if (a.rows != a.cols) refuse("CG needs a square matrix, not {}x{}", a.rows, a.cols);
  Buffer<T> diagonal;
  const SparseVerdict verdict = examine(a, diagonal);
  if (verdict.refusal) return {.refusal = verdict.refusal};

  const bool factored = preconditioner == Preconditioner::sgs || preconditioner == Preconditioner::ic0;
  constexpr double bytes_per_handle = 8192;
  const auto entries = static_cast<double>(a.own.entries());
  const double copies = 1 + (factored ? 1 : 0) + (verdict.exactly_hermitian ? 0 : 1);
  const double vector =
      static_cast<double>(a.own.rows()) * sizeof(T) + static_cast<double>(a.own_blocks) * bytes_per_handle;
  a.context->memory().require(entries * (sizeof(Index) + sizeof(T) + copies * (sizeof(int) + sizeof(T))) +
                                  (solver_vectors(variant) + 4) * vector,
                              "solving with this sparse matrix");

  const auto product = std::make_shared<SparseOperator<T>>(a, true);
  System<T> system{.vectors = a.tiling,
                   .a = product,
                   .repeatable = true,
                   .storage = product->storage(),
                   .matrix_bytes = product->bytes()};
  if (!verdict.exactly_hermitian) system.exact_a = std::make_shared<SparseOperator<T>>(a, false);
  if (factored) {
    add_block_preconditioner<T>(system, a.context, preconditioner,
                                [&](Index i) { return lower_triangle(a.block(i - a.first_block)); });
  } else if (preconditioner == Preconditioner::jacobi) {
    system.weights = make_matrix<T>(a.context, a.tiling);
    visit_tiles<Out>("weights", system.weights->tiles(), [&](Out<T> weights, Index top, Index /*left*/) {
      const T* entry = &diagonal[top - a.own.first_row];
      std::transform(entry, entry + weights.rows, weights.data, jacobi_weight<T>);
    });
  }
  return system;
}

#define INSTANTIATE(T) template System<T> sparse_system(const SparseBlocks<T>&, Preconditioner, CgVariant);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
