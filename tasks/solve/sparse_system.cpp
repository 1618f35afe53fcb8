#include "tasks/solve/sparse_system.hpp"

#include "codelets/krylov/cg_vectors.hpp"
#include "config/message.hpp"
#include "tasks/checkpoint/checkpoint.hpp"
#include "tasks/krylov/cg.hpp"
#include "tasks/krylov/narrow.hpp"
#include "tasks/preconditioners/block_preconditioner.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

bool is_factored(Preconditioner kind) { return kind == Preconditioner::sgs || kind == Preconditioner::ic0; }

/// Takes A on trust. `amg` is null for any other kind.
template <Scalar T>
System<T> packed_system(const SparseBlocks<T>& a, const Buffer<T>& diagonal,
                        const std::shared_ptr<SparseOperator<T>>& product, Preconditioner kind,
                        const std::shared_ptr<Amg<T>>& amg) {
  System<T> system{.vectors = a.tiling,
                   .a = product,
                   .preconditioner = amg,
                   .repeatable = true,
                   .storage = product->storage(),
                   .matrix_bytes = product->bytes() + (amg ? amg->bytes_per_cycle() : 0),
                   .remedy = amg ? "give multigrid the coordinates or the near-null space of the problem"
                                 : "take the preconditioner auto"};
  if (amg) system.flatness = amg->rounding();
  if (is_factored(kind)) {
    add_block_preconditioner<T>(system, a.context, kind,
                                [&](Index i) { return lower_triangle(a.block(i - a.first_block)); });
  }
  Matrix<T> inverse_diagonal = make_matrix<T>(a.context, a.tiling);
  visit_tiles<Out>("weights", inverse_diagonal.tiles(), [&](Out<T> weights, Index top, Index /*left*/) {
    const T* entry = &diagonal[top - a.own.first_row];
    std::transform(entry, entry + weights.rows, weights.data, jacobi_weight<T>);
  });
  set_diagonal(system, std::move(inverse_diagonal), kind);
  return system;
}

/// Collective. This rank's part.
template <Scalar T>
Buffer<T> diagonal_of(const SparseBlocks<T>& a) {
  Buffer<T> diagonal(a.own.rows());
  for_each_run(a.context->pool(), "examine", a.own.rows(), a.own.entries(), [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) diagonal[i] = a.own.at(a.own.first_row + i, a.own.first_row + i);
  });
  return diagonal;
}

}  // namespace

template <Scalar T>
void SparseSetUp<T>::take(const SparseMatrix<T>& a) {
  if (options_.mixed_precision) check_can_narrow<T>();
  if (a.rows() != a.cols()) refuse("CG needs a square matrix, not {}x{}", a.rows(), a.cols());
  release();
  const SparseBlocks<T>& given = a.blocks();
  const std::uint64_t pattern = verdict_.pattern;
  verdict_ = examine(given, diagonal_);
  is_same_pattern_ =
      std::exchange(cuts_, std::nullopt) == given.tiling.rows && verdict_.pattern == pattern && !verdict_.refusal;
  amg_is_current_ = false;
  if (!is_same_pattern_) amg_.reset(), renumbering_.reset();
  if (verdict_.refusal) return;

  if (!is_same_pattern_) choose_ordering(given);
  if (renumbering_) {
    const double copy = static_cast<double>(given.own.entries()) * (sizeof(Index) + sizeof(T));
    given.context->memory().require((given.context->ranks() > 1 ? 4 : 2) * copy, "renumbering this sparse matrix");
  }
  a_ = renumbering_ ? SparseMatrix<T>(renumbering_->inward(given)) : a;
  if (renumbering_) diagonal_ = diagonal_of(matrix());
  cuts_ = given.tiling.rows;
}

template <Scalar T>
void SparseSetUp<T>::release() {
  a_.reset();
  product_.reset();
  diagonal_ = Buffer<T>();
}

// A run that resumes takes the checkpoint's ordering, unless one is named.
template <Scalar T>
void SparseSetUp<T>::choose_ordering(const SparseBlocks<T>& a) {
  CheckpointStore* checkpoint = store_of(options_.checkpoint);
  const std::optional<std::string> saved = checkpoint != nullptr ? checkpoint->recorded_text("ordering") : std::nullopt;
  const bool follows = saved && options_.reorder == Ordering::automatic;
  const Ordering wish = follows ? *saved == "none" ? Ordering::none : Ordering::rcm : options_.reorder;
  const RowPattern pattern(a);
  block_size_ = modes_.block_size > 0 ? modes_.block_size : guess_block_size(pattern);
  if (wish == Ordering::rcm || (wish == Ordering::automatic && is_scattered(pattern, block_size_))) {
    std::optional<Permutation> found = reverse_cuthill_mckee(pattern, block_size_, wish == Ordering::rcm);
    if (found) renumbering_ = std::make_shared<const Renumbering>(a.context, a.tiling, std::move(*found));
  }
  if (checkpoint != nullptr)
    checkpoint->expect("ordering", renumbering_ ? fmt::format("rcm {:016x}", renumbering_->fingerprint()) : "none");
}

template <Scalar T>
void SparseSetUp<T>::require_memory(Preconditioner kind) const {
  const SparseBlocks<T>& a = matrix();
  const auto entries = static_cast<double>(a.own.entries());
  const double copies = (is_factored(kind) ? 2 : 1) * (options_.mixed_precision ? 2.5 : 1) +
                        (verdict_.exactly_hermitian ? 0 : 1) + (renumbering_ ? 1.5 : 0);
  const double vector =
      static_cast<double>(a.own.rows()) * sizeof(T) + static_cast<double>(a.own_blocks) * bytes_per_handle;
  // What meshes take at the peak of the set-up.
  const double levels = kind == Preconditioner::amg
                            ? (will_update_ ? 3 : 2) * entries * (sizeof(Index) + sizeof(Widened<T>)) + 8 * vector
                            : 0;
  a.context->memory().require(entries * (sizeof(Index) + sizeof(T) + copies * (sizeof(int) + sizeof(T))) + levels +
                                  (solver_vectors(options_.variant) + 4) * vector,
                              kind == Preconditioner::amg ? "solving with this sparse matrix and multigrid"
                                                          : "solving with this sparse matrix");
}

template <Scalar T>
template <Scalar U>
std::shared_ptr<Amg<U>> SparseSetUp<T>::new_multigrid(const SparseMatrix<U>& a, const Buffer<U>& diagonal,
                                                      bool will_update) const {
  NodalModes<U> modes{block_size_, modes_.vectors};
  if (renumbering_ && modes.vectors) {
    Matrix<Widened<T>> vectors = make_matrix<Widened<T>>(a.blocks().context, modes.vectors->tiles().tiling());
    for (Index j = 0; j < vectors.cols(); ++j) renumbering_->inward(*modes.vectors, j, vectors, j);
    modes.vectors = std::make_shared<const Matrix<Widened<T>>>(std::move(vectors));
  }
  // The recurrences of pipelined CG drift unless the preconditioner is linear to the last digits.
  return Amg<U>::make(a, diagonal, modes, {will_update, options_.variant != CgVariant::pipelined});
}

template <Scalar T>
const std::shared_ptr<Amg<T>>& SparseSetUp<T>::multigrid() {
  if (amg_is_current_) return amg_;
  require_memory(Preconditioner::amg);
  // Rows whose diagonal dominated are in no aggregate, and must get one if they now sum to zero.
  const bool has_aged =
      2 * last_iterations_ > 3 * first_iterations_ + 2 || verdict_.row_sums.balanced > first_balanced_ + 0.1;
  // It is dropped if the update throws.
  if (auto old = std::exchange(amg_, nullptr); old && !has_aged && old->update(*a_, diagonal_)) amg_ = old;
  if (!amg_) {
    amg_ = new_multigrid(*a_, diagonal_, will_update_);
    first_iterations_ = last_iterations_ = 0;
    first_balanced_ = verdict_.row_sums.balanced;
  }
  amg_is_current_ = true;
  return amg_;
}

template <Scalar T>
double SparseSetUp<T>::rayleigh_quotient(const Matrix<T>& x) const {
  Matrix<T> unit = vector_like(x);
  Matrix<T> product = vector_like(x);
  const long double size = wide_norm(x);
  if (!(size > 0) || std::isinf(size)) return NAN;
  combine<T>(1 / power_of_two_near<T>(size), x, 0, unit);
  product_->apply(unit, product);
  const double energy = real_part(startile::dot(unit, product));
  combine<T>(1, unit, 0, product);
  visit_tiles<InOut>("weights", product.tiles(), [&](InOut<T> part, Index top, Index /*left*/) {
    for (int i = 0; i < part.rows; ++i) part[i] *= real_part(diagonal_[top - matrix().own.first_row + i]);
  });
  return energy / real_part(startile::dot(unit, product));
}

template <Scalar T>
void SparseSetUp<T>::note_iterations(Index iterations) {
  last_iterations_ = iterations;
  if (first_iterations_ == 0) first_iterations_ = iterations;
}

/// Scaled so that the diagonal starts near 1.
template <Scalar T>
std::shared_ptr<NarrowSystem<T>> SparseSetUp<T>::narrow_system(Preconditioner kind) const {
  const SparseBlocks<T>& a = matrix();
  auto narrow = std::make_shared<NarrowSystem<T>>();
  narrow->scale = 1 / power_of_two_near<T>(diagonal_range().first);
  const auto rounded = [scale = static_cast<Real<T>>(narrow->scale)](const Buffer<T>& values) {
    Buffer<Narrow<T>> made(values.size());
    std::transform(values.begin(), values.end(), made.begin(),
                   [&](T value) { return scalar_cast<Narrow<T>>(scale * value); });
    return made;
  };
  const SparseMatrix<Narrow<T>> copy(SparseBlocks<Narrow<T>>{
      {a.context, a.rows, a.cols, {a.own.first_row, a.own.starts, a.own.columns, rounded(a.own.values)}},
      a.tiling,
      a.first_block,
      a.own_blocks,
      a.nonzeros});
  const Buffer<Narrow<T>> diagonal = rounded(diagonal_);
  const auto amg = kind == Preconditioner::amg ? new_multigrid(copy, diagonal, false) : nullptr;
  narrow->system = packed_system(copy.blocks(), diagonal,
                                 std::make_shared<SparseOperator<Narrow<T>>>(copy.blocks(), true), kind, amg);
  return narrow;
}

template <Scalar T>
System<T> SparseSetUp<T>::system(Preconditioner kind) {
  if (verdict_.refusal) return {.refusal = verdict_.refusal};
  const SparseBlocks<T>& a = matrix();
  // Multigrid comes first, since its set-up needs the most memory.
  if (kind == Preconditioner::amg && a.rows > 0) {
    multigrid();
  } else {
    amg_.reset();
    amg_is_current_ = false;
    require_memory(kind);
  }
  if (!product_) product_ = std::make_shared<SparseOperator<T>>(a, true);
  System<T> made = packed_system(a, diagonal_, product_, kind, amg_);
  made.renumbering = renumbering_;
  if (!verdict_.exactly_hermitian) made.exact_a = std::make_shared<SparseOperator<T>>(a, false);
  made.zero_rows = verdict_.zero_rows;
  made.nearly_hermitian = !verdict_.exactly_hermitian;
  if (options_.mixed_precision && a.rows > 0) made.narrow = narrow_system(kind);
  made.repeatable = !options_.stepwise;
  if (made.narrow) made.narrow->system.repeatable = made.repeatable;
  return made;
}

#define INSTANTIATE(T) template class SparseSetUp<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
