#include "codelets/cuda.cuh"
#include "codelets/ldl_solve.hpp"

namespace startile::detail {
namespace {

// One block of threads, since only those can wait for each other between the levels.
constexpr int solve_threads = 1024;

template <class T>
__global__ void __launch_bounds__(solve_threads)
    ldl_solve_kernel(LdlRows<T> l, const Real<T>* inverses, Block<const int> order, Block<const int> level_ends,
                     const T* r, T* z) {
  ldl_solve_by_levels(
      l, inverses, order, level_ends, r, z, static_cast<int>(threadIdx.x), solve_threads,
      [z](int i, T value) { atomic_add(z + i, value); }, [] { __syncthreads(); });
}

template <class T>
void ldl_solve_cuda(const NoArguments& /*none*/, In<int> starts, In<int> columns, In<T> values, In<Real<T>> inverses,
                    In<int> order, In<int> level_ends, In<T> r, Out<T> z) {
  const LdlRows<OnDevice<T>> l{starts.data, columns.data, on_device(values).data};
  launch(ldl_solve_kernel<OnDevice<T>>, 1, solve_threads, l, inverses.data, order, level_ends, on_device(r).data,
         on_device(z).data);
}

STARTILE_IMPLEMENT(ldl_solve, cuda, cuda, STARTILE_KERNELS(ldl_solve_cuda));

}  // namespace
}  // namespace startile::detail
