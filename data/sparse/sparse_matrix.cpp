#include "startile/data/sparse_matrix.hpp"

#include "config/message.hpp"
#include "config/timeline/timeline.hpp"
#include "data/sparse/sparse_assembly.hpp"
#include "data/sparse/sparse_blocks.hpp"

namespace startile {
namespace detail {
namespace {

template <class Integer>
void check_rows(int rank, Index cols, std::span<const Integer> starts, std::span<const Integer> columns, Index values) {
  if (cols < 0 || cols > longest_side) refuse("a matrix cannot have {} columns", cols);
  if (!starts.empty() && starts.front() != 0)
    refuse("rank {}: row_starts must begin with 0, not {}", rank, starts.front());
  if (!std::is_sorted(starts.begin(), starts.end())) refuse("rank {}: row_starts must not fall", rank);
  const Index count = starts.empty() ? 0 : starts.back();
  if (count != std::ssize(columns) || count != values) {
    refuse("rank {}: row_starts ends at {}, but there are {} and {}", rank, count,
           counted(std::ssize(columns), "column"), counted(values, "value"));
  }
}

/// Gives nothing unless each row's columns ascend. Throws InputError for a column that is out of range.
template <Scalar T, class Integer>
std::optional<Csr<T>> copy_sorted_rows(const WorkerPool& pool, Index top, Index cols, std::span<const Integer> starts,
                                       std::span<const Integer> columns, std::span<const T> values) {
  constexpr Index rows_at_once = 1 << 14;
  const Index rows = std::max<Index>(std::ssize(starts) - 1, 0);
  Csr<T> csr{top, Buffer<Index>(rows + 1), Buffer<Index>(columns.size()), Buffer<T>(values.size())};
  csr.starts[rows] = std::ssize(values);
  std::atomic<bool> is_sorted = true;
  pool.for_each("copy", ceil_div(rows, rows_at_once), [&](Index strip) {
    const Index first = strip * rows_at_once;
    const Index end = std::min(rows, first + rows_at_once);
    bool ascends = true;
    for (Index row = first; row < end; ++row) {
      Index before = -1;
      for (Index k = csr.starts[row] = starts[row]; k < starts[row + 1]; ++k) {
        const Index column = csr.columns[k] = columns[k];
        if (column < 0 || column >= cols)
          refuse("rank {}: the column {} is not in [0, {})", pool.ranks().rank(), column, cols);
        ascends &= std::exchange(before, column) < column;
      }
    }
    std::copy(values.begin() + starts[first], values.begin() + starts[end], csr.values.begin() + starts[first]);
    if (!ascends) is_sorted = false;
  });
  return is_sorted ? std::optional(std::move(csr)) : std::nullopt;
}

template <Scalar T, class Integer>
SparseRows<T> copy_rows(const Runtime& runtime, Index cols, std::span<const Integer> starts,
                        std::span<const Integer> columns, std::span<const T> values) {
  Context& context = *runtime.context();
  const Communicator& world = context.world();
  world.together([&] { check_rows(world.rank(), cols, starts, columns, std::ssize(values)); });
  if (world.min(cols) != world.max(cols)) refuse("the ranks disagree on the number of columns");
  const Index rows = std::max<Index>(std::ssize(starts) - 1, 0);
  context.memory().require(SparseAssembly<T>::peak_bytes(static_cast<double>(rows), static_cast<double>(values.size())),
                           "a copy of the sparse matrix");
  const std::vector<Index> tops = world.running_sums(rows);
  const Index top = tops[world.rank()];
  SparseRows<T> matrix{runtime.context(), tops.back(), cols};
  world.together([&] {
    if (std::optional<Csr<T>> sorted = copy_sorted_rows(context.pool(), top, cols, starts, columns, values)) {
      matrix.own = std::move(*sorted);
      return;
    }
    SparseAssembly<T> assembly(context.pool(), top, top + rows);
    for_each_round(top, starts, columns, values, [&](std::span<Batch> batches) { assembly.add(batches); });
    matrix.own = assembly.finish();
  });
  return matrix;
}

}  // namespace
}  // namespace detail

template <Scalar T>
SparseMatrix<T>::SparseMatrix(const Runtime& runtime, Index cols, std::span<const Index> row_starts,
                              std::span<const Index> columns, std::span<const T> values, Index tile)
    : SparseMatrix(cut_into_blocks(detail::copy_rows(runtime, cols, row_starts, columns, values), tile)) {}

template <Scalar T>
SparseMatrix<T>::SparseMatrix(const Runtime& runtime, Index cols, std::span<const int> row_starts,
                              std::span<const int> columns, std::span<const T> values, Index tile)
    : SparseMatrix(cut_into_blocks(detail::copy_rows(runtime, cols, row_starts, columns, values), tile)) {}

template <Scalar T>
SparseMatrix<T>::SparseMatrix(detail::SparseBlocks<T> blocks)
    : blocks_(std::make_shared<const detail::SparseBlocks<T>>(std::move(blocks))) {
  // It counts for more than its vectors.
  detail::Timeline::offer_layout(static_cast<double>(blocks_->nonzeros + blocks_->rows), blocks_->tiling.rows.longest(),
                                 blocks_->context->ranks(), 1);
}

template <Scalar T>
Index SparseMatrix<T>::rows() const {
  return blocks_->rows;
}

template <Scalar T>
Index SparseMatrix<T>::cols() const {
  return blocks_->cols;
}

template <Scalar T>
Index SparseMatrix<T>::nonzeros() const {
  return blocks_->nonzeros;
}

#define INSTANTIATE(T) template class SparseMatrix<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
