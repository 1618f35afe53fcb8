#pragma once

#include "codelets/cuda.cuh"
#include "codelets/vector/copy.hpp"

namespace startile::detail {

template <class T>
__global__ void copy_part_kernel(CopyArguments how, Block<const T> from, Block<T> to) {
  for_each_entry(how.rows, how.cols, [&](int i, int j) { copy_entry(how, from, to, i, j); });
}

template <class T>
void launch_copy(const CopyArguments& how, Block<const T> from, Block<T> to) {
  launch(copy_part_kernel<OnDevice<T>>, blocks_for(Index{how.rows} * how.cols), block_threads, how, on_device(from),
         on_device(to));
}

}  // namespace startile::detail
