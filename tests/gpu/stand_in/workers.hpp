#pragma once

namespace startile::stand_in {

/// StarPU's CUDA workers spin, as each expects a core of its own. With more of them than cores, every hand-over of a
/// task would wait for a time slice to end.
void make_cuda_workers_yield();

}  // namespace startile::stand_in
