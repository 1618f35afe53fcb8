#include "codelets/cuda.cuh"
#include "codelets/krylov/basis.hpp"

namespace startile::detail {
namespace {

/// blockIdx.x is the column, so that the blocks which run together find the same rows of w and v in the cache.
template <class T>
__global__ void basis_dots_kernel(int count, Block<const T> basis, const T* w, Block<Terms> terms) {
  constexpr int products = 2 * parts<T>;
  const auto column = static_cast<int>(blockIdx.x);
  double sums[products + 1] = {};
  for (unsigned i = blockIdx.y * blockDim.x + threadIdx.x; i < basis.rows; i += gridDim.y * blockDim.x) {
    add_basis_products(basis(i, column), w[i], basis(i, count - 1), sums);
    sums[products] += real_product(w[i], w[i]);
  }
#pragma unroll
  for (int p = 0; p <= products; ++p) {
    const double sum = warp_sum(sums[p]);
    if (threadIdx.x % warp_size == 0 && (p < products || column == 0))
      atomicAdd(&nth_term(terms, p < products ? first_basis_term<T>(column) + p : 0), sum);
  }
}

template <class T>
__global__ void basis_update_kernel(int count, const OnDevice<Coefficient>* c, const T* w, const T* weights,
                                    Block<T> basis, T* z, Terms* terms) {
  double squares = 0;
  for_each_index(basis.rows, [&](int i) { squares += basis_update_entry(count, c, w, weights, basis, z, i); });
  if (terms != nullptr) add_from_all_threads(terms->value, {squares});
}

template <class T>
void basis_dots_cuda(const BasisArguments& arguments, In<T> basis, In<T> w, Out<Terms> terms) {
  constexpr unsigned most_per_column = 128;
  set_bytes(Block<Terms>{terms.data, (terms.cols - 1) * terms.ld + 1}, 0);
  launch(basis_dots_kernel<OnDevice<T>>, dim3(arguments.count, std::min(blocks_for(w.rows), most_per_column)),
         block_threads, arguments.count, on_device(basis), on_device(w).data, terms);
}

template <class T>
void basis_update_cuda(const BasisArguments& arguments, In<Coefficient> c, In<T> w, In<T> weights, InOut<T> basis,
                       Out<T> z, Out<Terms> terms) {
  if (terms) set_bytes(terms, 0);
  launch(basis_update_kernel<OnDevice<T>>, blocks_for(basis.rows), block_threads, arguments.count, on_device(c).data,
         on_device(w).data, on_device(weights).data, on_device(basis), on_device(z).data, terms.data);
}

STARTILE_IMPLEMENT(basis_dots, cuda, cuda, STARTILE_KERNELS(basis_dots_cuda));
STARTILE_IMPLEMENT(basis_update, cuda, cuda, STARTILE_KERNELS(basis_update_cuda));

}  // namespace
}  // namespace startile::detail
