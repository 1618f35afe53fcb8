#include "tasks/solve/sparse_inverse.hpp"

#include <climits>

#include "config/message.hpp"
#include "config/timeline/timeline.hpp"
#include "data/sparse/entry_hash.hpp"

namespace startile::detail {
namespace {

/// Calls visit(row, column, value) for this rank's entries.
template <Scalar T, class Visit>
void for_each_own_entry(const SparseBlocks<T>& a, Visit visit) {
  for (Index r = 0; r < a.own.rows(); ++r) {
    for (Index k = a.own.starts[r]; k < a.own.starts[r + 1]; ++k)
      visit(a.own.first_row + r, a.own.columns[k], a.own.values[k]);
  }
}

template <Scalar T, class Visit>
void for_each_own_entry(const Matrix<T>& a, Visit visit) {
  Tiles<T>& tiles = a.tiles();
  tiles.for_each_local([&](Index i, Index j) {
    tiles(i, j).access(Access::read, [&, top = tiles.rows().start(i), left = tiles.cols().start(j)](Block<T> tile) {
      for (int col = 0; col < tile.cols; ++col) {
        for (int row = 0; row < tile.rows; ++row)
          tile(row, col) != T(0) ? visit(top + row, left + col, tile(row, col)) : void();
      }
    });
  });
}

struct Census {
  Index own = 0;
  Index all = 0;
  /// Not Hermitian, which MUMPS makes no use of; and with an entry on the diagonal, which it needs.
  bool is_symmetric = false;
  double largest_entry = 0;
};

template <class AnyMatrix>
Census census_of(const Communicator& world, const AnyMatrix& a) {
  Index own = 0;
  std::uint64_t difference = 0;
  double largest = 0;
  bool on_diagonal = false;
  for_each_own_entry(a, [&](Index row, Index col, auto value) {
    ++own;
    on_diagonal = on_diagonal || row == col;
    largest = std::max<double>(largest, magnitude(value));
    difference += row > col ? entry_hash(row, col, value) : row < col ? -entry_hash(col, row, value) : 0;
  });
  return {own, world.sum(own), world.sum(difference) == 0 && world.any(on_diagonal), world.max(largest)};
}

/// MUMPS takes no empty matrix, so a zero comes first.
template <Scalar T, class AnyMatrix>
Triplets<T> triplets_of(Context& context, const AnyMatrix& a, const Census& census) {
  context.memory().require(
      static_cast<double>(census.own + (context.rank() == 0 ? 2 * census.all : 0)) * (sizeof(Index) + sizeof(T)),
      "ordering this matrix for a factorisation");
  Triplets<T> own{Buffer<int>(census.own + 1), Buffer<int>(census.own + 1), Buffer<T>(census.own + 1)};
  std::size_t count = 0;
  const auto add = [&](Index row, Index col, T value) {
    if (census.is_symmetric && row < col) return;
    own.rows[count] = static_cast<int>(row + 1);
    own.cols[count] = static_cast<int>(col + 1);
    own.values[count++] = value;
  };
  if (context.rank() == 0 && census.all == 0) add(0, 0, 0);
  for_each_own_entry(a, add);
  own.rows.resize(count);
  own.cols.resize(count);
  own.values.resize(count);
  return own;
}

}  // namespace

template <Scalar T>
template <class AnyMatrix>
SparseInverse<T>::SparseInverse(const std::shared_ptr<Context>& context, Index order, const AnyMatrix& a)
    : on_first_rank_(make_matrix<T>(context, {Axis(order, order), Axis(), [](Index, Index) { return 0; }})) {
  if (order >= INT_MAX) fail("the direct method takes fewer than 2^31 unknowns, and A has {}", order);
  context->wait();
  const Census census = census_of(context->world(), a);
  nonzeros_ = census.all;
  largest_entry_ = census.largest_entry;
  is_symmetric_ = census.is_symmetric;
  mumps_.emplace(context, static_cast<int>(order), is_symmetric_, triplets_of<T>(*context, a, census));
}

template <Scalar T>
SparseInverse<T>::SparseInverse(const SparseBlocks<T>& a) : SparseInverse(a.context, a.rows, a) {}

template <Scalar T>
SparseInverse<T>::SparseInverse(const Matrix<T>& a) : SparseInverse(a.tiles().shared_context(), a.rows(), a) {}

template <Scalar T>
bool SparseInverse<T>::update(const SparseBlocks<T>& a) {
  const Census census = census_of(a.context->world(), a);
  if (census.is_symmetric != is_symmetric_) return false;
  mumps_->update(triplets_of<T>(*a.context, a, census).values);
  largest_entry_ = census.largest_entry;
  is_factored_ = false;
  this->first_error.reset();
  return true;
}

// An iteration spends on each entry the time of about so many flops of a factorisation.
template <Scalar T>
Index SparseInverse<T>::cost() const {
  constexpr double flops_per_entry = 40 * parts<T>;
  return std::llround(mumps_->flops() / flops_per_entry / static_cast<double>(nonzeros_ + 1));
}

template <Scalar T>
void SparseInverse<T>::factor() {
  if (is_factored_) return;
  const TracedPhase phase("sparse factors", Activity::set_up);
  on_first_rank_.tiles().context().wait();
  this->null_pivots = mumps_->factor();
  this->log_determinant = this->null_pivots == 0 ? std::optional(mumps_->log_determinant()) : std::nullopt;
  invert_if_small();
  is_factored_ = true;
}

// Each call of MUMPS has a tenth of a millisecond of overhead, which is many products with a small inverse. Such a
// product loses as many digits as the condition number has, so this is for an A where one step of refinement makes up
// for that.
template <Scalar T>
void SparseInverse<T>::invert_if_small() {
  constexpr Index largest_order = 200;
  const Index order = on_first_rank_.rows();
  columns_.reset();
  if (order > largest_order || this->null_pivots > 0) return;
  const Communicator& world = on_first_rank_.tiles().context().world();
  std::vector<T> inverse(world.rank() == 0 ? order * order : 0);
  for (std::size_t k = 0; k < inverse.size(); k += order + 1) inverse[k] = 1;
  mumps_->solve(inverse.data(), static_cast<int>(order));
  const double limit = 1 / (std::sqrt(epsilon<T>) * largest_entry_ * static_cast<double>(order));
  if (!world.any(!std::ranges::all_of(inverse, [&](T entry) { return magnitude(entry) <= limit; })))
    columns_ = std::move(inverse);
}

template <Scalar T>
void SparseInverse<T>::submit_product(const Matrix<T>& b, Matrix<T>& x) {
  Tiles<T>& whole = on_first_rank_.tiles();
  copy_column(b, 0, on_first_rank_, 0);
  whole.context().wait();
  Buffer<T> entries;
  if (whole.is_local(0, 0))
    whole(0).access(Access::read, [&](Block<T> given) { entries.assign(given.data, given.data + given.rows); });
  if (columns_) {
    const Buffer<T> given = std::exchange(entries, Buffer<T>(entries.size(), T(0)));
    for (std::size_t j = 0; j < given.size(); ++j) {
      for (std::size_t i = 0; i < given.size(); ++i) entries[i] += (*columns_)[i + j * given.size()] * given[j];
    }
  } else {
    mumps_->solve(entries.data());
  }
  if (whole.is_local(0, 0))
    whole(0).access(Access::write, [&](Block<T> found) { std::ranges::copy(entries, found.data); });
  copy_column(on_first_rank_, 0, x, 0);
}

#define INSTANTIATE(T) template class SparseInverse<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
