#include "codelets/cuda.cuh"
#include "codelets/hpcg/multigrid.hpp"

namespace startile::detail {
namespace {

/// Neighbouring threads share a row, so that they read neighbouring entries.
constexpr int row_threads = 4;
constexpr int rows_per_block = block_threads / row_threads;

/// Calls finish(row, sum) for the rows from `top` to before `bottom`, of which each block of threads takes some.
template <class Offset, class Anchor, class Finish>
__device__ void sum_rows(const RowsView<Offset>& a, int top, int bottom, const double* x, Anchor anchor,
                         Finish finish) {
  const int row = top + static_cast<int>(blockIdx.x * rows_per_block + threadIdx.x / row_threads);
  const int lane = static_cast<int>(threadIdx.x % row_threads);
  const double part = row < bottom && a.starts != nullptr ? a.sum(row, anchor(row), x, lane, row_threads) : 0;
  const double sum = warp_sum(part, row_threads);
  if (row < bottom && lane == 0) finish(row, sum);
}

template <class Offset>
__global__ void relax_stage_kernel(RowsView<Offset> a, Relaxation relaxation, RelaxVectors vectors, int top,
                                   int bottom) {
  sum_rows(
      a, top, bottom, vectors.x, [](int row) { return row; },
      [&](int row, double sum) { vectors.finish(relaxation, row, sum); });
}

/// For rows that are not coloured. It is right, and far slower than a core.
template <class Offset>
__global__ void relax_in_order_kernel(RowsView<Offset> a, Relaxation relaxation, RelaxVectors vectors, int rows,
                                      bool backward) {
  for (int k = 0; k < rows; ++k) {
    const int row = backward ? rows - 1 - k : k;
    vectors.finish(relaxation, row, a.sum(row, row, vectors.x));
  }
}

template <class Offset>
__global__ void rows_product_kernel(RowsView<Offset> a, ProductVectors vectors, int rows) {
  sum_rows(
      a, 0, rows, vectors.x, [&](int row) { return vectors.anchor(row); },
      [&](int row, double sum) { vectors.finish(row, sum); });
}

template <class Offset>
__global__ void prolong_kernel(RowsView<Offset> a, const int* anchors, Block<const double> coarse, double* t,
                               double* x) {
  for_each_index(coarse.rows, [&](int row) {
    prolong_point(a, row, anchors[row], coarse[row], x,
                  [t](Index column, double term) { atomicAdd(t + column, term); });
  });
}

void relax_cuda(const RelaxArguments& arguments, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<double> values,
                In<double> diagonal, In<double> b, InOut<double> t, InOut<double> x) {
  const RelaxVectors vectors{diagonal.data, b.data, t.data, x.data};
  const Stages& stages = arguments.stages;
  visit_rows(arguments.format, starts, offsets, values, [&]<class Offset>(RowsView<Offset> a) {
    if (stages.count == 0) {
      launch(relax_in_order_kernel<Offset>, 1, 1, a, arguments.relaxation, vectors, x.rows, arguments.backward);
    }
    for (int k = 0; k < stages.count; ++k) {
      const int stage = arguments.backward ? stages.count - 1 - k : k;
      const int top = stages.starts[stage];
      const int bottom = stages.starts[stage + 1];
      launch(relax_stage_kernel<Offset>, ceil_div(bottom - top, rows_per_block), block_threads, a, arguments.relaxation,
             vectors, top, bottom);
    }
  });
}

void rows_product_cuda(const RowsFormat& format, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<double> values,
                       In<int> anchors, In<double> diagonal, In<double> t, In<double> b, In<double> x, Out<double> y) {
  const ProductVectors vectors{anchors.data, diagonal.data, t.data, b.data, x.data, y.data};
  visit_rows(format, starts, offsets, values, [&]<class Offset>(RowsView<Offset> a) {
    launch(rows_product_kernel<Offset>, ceil_div(y.rows, rows_per_block), block_threads, a, vectors, y.rows);
  });
}

void prolong_cuda(const RowsFormat& format, In<std::uint32_t> starts, In<std::uint16_t> offsets, In<double> values,
                  In<int> anchors, In<double> coarse, InOut<double> t, InOut<double> x) {
  visit_rows(format, starts, offsets, values, [&]<class Offset>(RowsView<Offset> a) {
    launch(prolong_kernel<Offset>, blocks_for(coarse.rows), block_threads, a, anchors.data, coarse, t.data, x.data);
  });
}

STARTILE_IMPLEMENT(relax, cuda, cuda, {nullptr, relax_cuda, nullptr, nullptr});
STARTILE_IMPLEMENT(rows_product, cuda, cuda, {nullptr, rows_product_cuda, nullptr, nullptr});
STARTILE_IMPLEMENT(prolong, cuda, cuda, {nullptr, prolong_cuda, nullptr, nullptr});

}  // namespace
}  // namespace startile::detail
