#include "codelets/cuda.cuh"
#include "codelets/krylov/update.hpp"

namespace startile::detail {
namespace {

template <class T>
__global__ void update_kernel(const OnDevice<Coefficient>* c, const __grid_constant__ Many<T> x, const T* weights,
                              const T* u, Block<T> y, T* z, Terms* terms) {
  Terms own;
  for_each_index(y.rows, [&](int i) { update_entry(c, x, weights, u, y.data, z, i, own); });
  if (terms != nullptr) add_from_all_threads(terms->value, own.value);
}

template <class T>
void update_cuda(const UpdateArguments& arguments, In<Coefficient> c, Many<T> x, In<T> weights, In<T> u, InOut<T> y,
                 Out<T> z, Out<Terms> terms) {
  if (terms) set_bytes(terms, 0);
  launch(update_kernel<OnDevice<T>>, blocks_for(y.rows), block_threads, &on_device(c)(0, arguments.column),
         on_device(x), on_device(weights).data, on_device(u).data, on_device(y), on_device(z).data, terms.data);
}

STARTILE_IMPLEMENT(update, cuda, cuda, STARTILE_KERNELS(update_cuda));

}  // namespace
}  // namespace startile::detail
