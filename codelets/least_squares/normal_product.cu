#include "codelets/least_squares/normal_product.cuh"

namespace startile::detail {
namespace {

template <class R>
__global__ void squares_kernel(const R* u, int count, Terms* terms) {
  double squares = 0;
  for_each_index(count, [&](int i) { squares += real_product(u[i], u[i]); });
  add_from_all_threads(terms->value, {squares});
}

template <class T>
void normal_product_cublas(const NormalArguments& arguments, In<T> panel, In<T> x, In<T> b, Out<T> t,
                           Out<Terms> terms) {
  auto* u = static_cast<T*>(GpuWorker::own().workspace(panel.cols * sizeof(T)));
  normal_by_cublas<T>(panel, x.data, b.data, arguments.b_factor, u, t.data);
  if (!terms) return;
  set_bytes(terms, 0);
  launch(squares_kernel<Real<T>>, blocks_for(panel.cols), block_threads, reinterpret_cast<const Real<T>*>(u),
         panel.cols * parts<T>, terms.data);
}

STARTILE_IMPLEMENT(normal_product, cublas, cuda, STARTILE_KERNELS(normal_product_cublas));

}  // namespace
}  // namespace startile::detail
