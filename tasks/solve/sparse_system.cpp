#include "tasks/solve/sparse_system.hpp"

#include "config/message.hpp"
#include "config/timeline/timeline.hpp"
#include "data/multigrid/coarsest.hpp"
#include "tasks/checkpoint/checkpoint.hpp"
#include "tasks/krylov/cg.hpp"
#include "tasks/krylov/methods.hpp"
#include "tasks/krylov/single_precision.hpp"
#include "tasks/sparse/boundary_rows.hpp"

namespace startile::detail {
namespace {

template <Scalar T>
PackedMatrix<T> pack_square(const SparseBlocks<T>& a, bool hermitian) {
  if (hermitian) {
    const auto product = std::make_shared<SparseOperator<T>>(a, true);
    return {product, true, product->storage(), product->bytes()};
  }
  const auto product = std::make_shared<SquareOperator<T>>(a);
  return {product, false, "whole rows in slices", product->bytes()};
}

/// Takes A on trust. CG needs no `largest`, and `amg` is null for any other kind.
template <Scalar T>
System<T> packed_system(const SparseBlocks<T>& a, const Buffer<T>& diagonal, std::span<const double> largest,
                        const PackedMatrix<T>& packed, Method method, Preconditioner kind,
                        const std::shared_ptr<Amg<T>>& amg) {
  System<T> system{.vectors = a.tiling,
                   .a = packed.product,
                   .preconditioner = amg,
                   .repeatable = true,
                   .storage = packed.storage,
                   .matrix_bytes = packed.bytes + (amg ? amg->bytes_per_cycle() : 0),
                   .remedy = method != Method::cg ? "take the method auto or direct"
                             : amg ? "give multigrid the coordinates or the near-null space of the problem"
                                   : "take the preconditioner auto"};
  if (amg) system.flatness = amg->rounding();
  const Buffer<T> definite = method == Method::minres ? definite_diagonal(a, diagonal) : Buffer<T>();
  const ScaledRows<T> rows{a.own.first_row, method == Method::minres ? definite : diagonal, largest};
  if (method == Method::cg) {
    const auto weight = [&](Index row) { return jacobi_weight(diagonal[row - rows.first]); };
    set_diagonal(system, vector_of<T>(a.context, a.tiling, weight), kind);
  } else {
    set_general_weights(system, a.context, kind, rows);
  }
  add_factored_preconditioner(system, a.context, method, kind, rows,
                              [&](Index i, auto use) { return use(a.block(i - a.first_block)); });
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
  if (options_.mixed_precision) check_mixed_precision<T>();
  const Method method = options_.method;
  if (a.rows() != a.cols()) refuse_rectangle(method, a.rows(), a.cols());
  release();
  const SparseBlocks<T>& given = a.blocks();
  const std::uint64_t pattern = verdict_.pattern;
  const bool was_hermitian = verdict_.is_hermitian();
  verdict_ = examine(given, diagonal_, method == Method::cg || method == Method::minres);
  is_same_pattern_ =
      std::exchange(cuts_, std::nullopt) == given.tiling.rows && verdict_.pattern == pattern && !refusal();
  amg_is_current_ = inverse_is_current_ = false;
  if (!is_same_pattern_) amg_.reset(), renumbering_.reset(), inverse_.reset();
  if (refusal()) return;

  if (!is_same_pattern_ && method != Method::direct) choose_ordering(given);
  if (renumbering_) {
    const double copy = static_cast<double>(given.own.entries()) * (sizeof(Index) + sizeof(T));
    given.context->memory().require((given.context->ranks() > 1 ? 4 : 2) * copy, "renumbering this sparse matrix");
  }
  a_ = renumbering_ ? SparseMatrix<T>(renumbering_->inward(given)) : a;
  if (renumbering_) diagonal_ = diagonal_of(matrix());
  if (verdict_.refusal && method == Method::automatic) reduce();
  if (verdict_.is_hermitian() != was_hermitian) amg_.reset();
  cuts_ = given.tiling.rows;
}

template <Scalar T>
void SparseSetUp<T>::reduce() {
  std::optional<Reduced<T>> reduced = reduce_boundary_rows(matrix(), diagonal_);
  if (!reduced) return;
  Buffer<T> diagonal;
  SparseVerdict verdict = examine(reduced->a, diagonal, false);
  if (verdict.is_hermitian() == verdict_.is_hermitian() &&
      verdict.has_positive_diagonal == verdict_.has_positive_diagonal)
    return;
  sizes();  // the verdict goes by the caller's rows
  const SparseBlocks<T>& a = matrix();
  Matrix<T> boundary =
      vector_of<T>(a.context, a.tiling, [&](Index row) { return reduced->boundary[row - a.own.first_row]; });
  original_ = {*a_, reduced->sign, std::make_shared<const Matrix<T>>(std::move(boundary)), reduced->boundary_rows};
  a_ = SparseMatrix<T>(std::move(reduced->a));
  diagonal_ = std::move(diagonal);
  verdict.zero_rows = std::move(verdict_.zero_rows);
  verdict.pattern = verdict_.pattern;
  verdict_ = std::move(verdict);
}

template <Scalar T>
const RowSizes& SparseSetUp<T>::sizes() {
  return sizes_ ? *sizes_ : sizes_.emplace(row_sizes(matrix(), diagonal_));
}

template <Scalar T>
Traits SparseSetUp<T>::traits() {
  if (refusal()) return {.storage = Traits::sparse, .is_refused = true};
  const auto [least, most] = diagonal_range();
  Traits found{.storage = Traits::sparse,
               .rows = matrix().rows,
               .nonzeros = matrix().nonzeros,
               .is_complex = is_complex<T>,
               .is_hermitian = verdict_.is_hermitian(),
               .has_positive_diagonal = verdict_.has_positive_diagonal,
               .has_even_diagonal = most <= 16 * least,
               .has_modes = modes_.block_size > 1 || modes_.vectors,
               .row_sums = verdict_.row_sums};
  if (verdict_.refusal) found.has_zero_diagonal = sizes().has_zero_diagonal, found.dominant = sizes().dominant;
  if (!found.is_hermitian && found.has_positive_diagonal) found.asymmetry = sampled_asymmetry(matrix());
  if (!original_) return found;
  const std::string cleared = original_->boundary_rows > 0
                                  ? "clearing the columns of " + counted(original_->boundary_rows, "boundary row")
                                  : "";
  found.reduction = "after " + (original_->sign > 0 ? cleared
                                : cleared.empty()   ? "negating A"
                                                    : "negating A and " + cleared);
  return found;
}

template <Scalar T>
void SparseSetUp<T>::release() {
  a_.reset();
  product_ = {};
  sizes_.reset();
  original_.reset();
  diagonal_ = Buffer<T>();
}

// A run that resumes takes the checkpoint's ordering, unless one is named.
template <Scalar T>
void SparseSetUp<T>::choose_ordering(const SparseBlocks<T>& a) {
  const TracedPhase phase("ordering", Activity::set_up);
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
void SparseSetUp<T>::require_memory(Method method, Preconditioner kind) const {
  const SparseBlocks<T>& a = matrix();
  const auto entries = static_cast<double>(a.own.entries());
  const double copies = (is_factored(kind) ? 2 : 1) * (options_.mixed_precision ? 2.5 : 1) +
                        (verdict_.exactly_hermitian ? 0 : 1) + (renumbering_ ? 1.5 : 0) + (original_ ? 2.5 : 0);
  const double vector =
      static_cast<double>(a.own.rows()) * sizeof(T) + static_cast<double>(a.own_blocks) * bytes_per_handle;
  const Index vectors = method == Method::cg ? solver_vectors(options_.variant)
                                             : solver_vectors(method, kind, std::min(options_.restart, a.rows));
  // What meshes take at the peak of the set-up.
  const double levels = kind == Preconditioner::amg
                            ? (will_update_ ? 3 : 2) * entries * (sizeof(Index) + sizeof(Widened<T>)) + 8 * vector
                            : 0;
  a.context->memory().require(entries * (sizeof(Index) + sizeof(T) + copies * (sizeof(int) + sizeof(T))) + levels +
                                  static_cast<double>(vectors + 4) * vector,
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
  // The recurrences of pipelined CG and of MINRES drift unless the preconditioner is linear to the last digits.
  return Amg<U>::make(a, diagonal, modes,
                      {will_update, options_.variant != CgVariant::pipelined && options_.method != Method::minres,
                       verdict_.is_hermitian()});
}

template <Scalar T>
const std::shared_ptr<Amg<T>>& SparseSetUp<T>::multigrid() {
  if (amg_is_current_) return amg_;
  if (!verdict_.has_positive_diagonal)
    refuse("multigrid needs a positive diagonal, which A does not have; take another preconditioner");
  require_memory(Method::cg, Preconditioner::amg);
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
bool SparseSetUp<T>::can_coarsen() {
  return multigrid()->levels().size() > 1 || matrix().rows <= most_direct_rows;
}

template <Scalar T>
const std::shared_ptr<SparseInverse<T>>& SparseSetUp<T>::inverse() {
  if (inverse_is_current_) return inverse_;
  if (auto old = std::exchange(inverse_, nullptr); old && old->update(matrix())) inverse_ = old;
  if (!inverse_) inverse_ = std::make_shared<SparseInverse<T>>(matrix());
  inverse_is_current_ = true;
  return inverse_;
}

template <Scalar T>
double SparseSetUp<T>::rayleigh_quotient(const Matrix<T>& x) const {
  Matrix<T> unit = vector_like(x);
  Matrix<T> product = vector_like(x);
  const long double size = wide_norm(x);
  if (!(size > 0) || std::isinf(size)) return NAN;
  combine<T>(1 / power_of_two_near<T>(size), x, 0, unit);
  product_.product->apply(unit, product);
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
std::shared_ptr<SingleSystem<T>> SparseSetUp<T>::single_system(Method method, Preconditioner kind) const {
  const SparseBlocks<T>& a = matrix();
  auto single = std::make_shared<SingleSystem<T>>();
  single->scale = 1 / power_of_two_near<T>(diagonal_range().first);
  const auto rounded = [scale = static_cast<Real<T>>(single->scale)](const Buffer<T>& values) {
    Buffer<Single<T>> made(values.size());
    std::transform(values.begin(), values.end(), made.begin(),
                   [&](T value) { return scalar_cast<Single<T>>(scale * value); });
    return made;
  };
  const SparseMatrix<Single<T>> copy(SparseBlocks<Single<T>>{
      {a.context, a.rows, a.cols, {a.own.first_row, a.own.starts, a.own.columns, rounded(a.own.values)}},
      a.tiling,
      a.first_block,
      a.own_blocks,
      a.nonzeros});
  const Buffer<Single<T>> diagonal = rounded(diagonal_);
  const auto amg = kind == Preconditioner::amg ? new_multigrid(copy, diagonal, false) : nullptr;
  const Buffer<double> largest = method == Method::cg ? Buffer<double>() : row_sizes(copy.blocks(), diagonal).largest;
  single->system = packed_system(copy.blocks(), diagonal, largest, pack_square(copy.blocks(), product_.is_hermitian),
                                 method, kind, amg);
  single->system.repeatable = !options_.stepwise;
  single->system.restart = options_.restart;
  return single;
}

template <Scalar T>
System<T> SparseSetUp<T>::system(Method method, Preconditioner kind) {
  if (refusal()) return {.refusal = refusal()};
  const SparseBlocks<T>& a = matrix();
  // Multigrid and factors come first, since their set-up needs the most memory.
  if (kind == Preconditioner::amg && a.rows > 0) {
    multigrid();
  } else {
    amg_.reset();
    amg_is_current_ = false;
  }
  require_memory(method, kind);
  const bool factors = method == Method::direct && a.rows > 0;
  if (factors) inverse()->factor();

  const bool by_triangle = method == Method::cg || method == Method::minres || verdict_.exactly_hermitian;
  if (!product_.product || product_.is_hermitian != by_triangle) product_ = pack_square(a, by_triangle);
  System<T> made = packed_system(a, diagonal_, method == Method::cg ? std::span<const double>() : sizes().largest,
                                 product_, method, kind, amg_);
  made.renumbering = renumbering_;
  made.nearly_hermitian = by_triangle && !verdict_.exactly_hermitian;
  if (original_) {
    if (!original_->product) original_->product = pack_square(original_->a.blocks(), false).product;
    made.exact_a = original_->product;
    made.sign = original_->sign;
    if (original_->boundary_rows > 0) made.boundary = original_->boundary;
  } else if (made.nearly_hermitian) {
    made.exact_a = pack_square(a, false).product;
  }
  if (method == Method::cg || factors || options_.method == Method::automatic) made.zero_rows = verdict_.zero_rows;
  if (factors) made.inverse = inverse_;
  if (options_.mixed_precision && a.rows > 0 && !factors) made.single = single_system(method, kind);
  made.repeatable = !options_.stepwise;
  return made;
}

#define INSTANTIATE(T) template class SparseSetUp<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
