// Where a codelet's CUDA implementation launches a kernel of ours, its reference runs on the device's buffers instead.
// The implementation's own host code still runs first, so its launches, workspaces and copies are checked.
#include <utility>

#include "codelets/dense/compare_mirror.hpp"
#include "codelets/dense/equilibration.hpp"
#include "codelets/dense/generate.hpp"
#include "codelets/dense/lu.hpp"
#include "codelets/dense/symv.hpp"
#include "codelets/hpcg/multigrid.hpp"
#include "codelets/krylov/basis.hpp"
#include "codelets/krylov/cg_recurrences.hpp"
#include "codelets/krylov/cg_vectors.hpp"
#include "codelets/least_squares/small_cgls.hpp"
#include "codelets/registry/registry.hpp"
#include "codelets/sparse/halo.hpp"
#include "codelets/sparse/ldl_solve.hpp"
#include "codelets/sparse/spmv.hpp"
#include "codelets/sparse/spmv_sliced.hpp"
#include "codelets/sparse/substitute.hpp"
#include "codelets/vector/combine.hpp"
#include "codelets/vector/dot.hpp"
#include "codelets/vector/precision.hpp"
#include "tests/gpu/stand_in/device.hpp"
#include "tests/gpu/stand_in/launch.hpp"
#include "tests/gpu/stand_in/streams.hpp"

namespace startile::stand_in {
namespace {

template <class Operand>
Operand operand_behind(Operand operand, int device) {
  if (operand.data != nullptr) operand.data = behind(operand.data, operand.rows, operand.cols, operand.ld, device);
  return operand;
}

template <class T, bool Changed>
detail::BlockList<T, Changed> operand_behind(detail::BlockList<T, Changed> operands, int device) {
  for (int k = 0; k < operands.count; ++k) operands.items[k] = operand_behind(operands[k], device);
  return operands;
}

/// One kernel's replacement. `Line` tells apart those of one signature.
template <int Line, detail::ScalarType Type, class Signature>
struct Replacement;

template <int Line, detail::ScalarType Type, class Arguments, class... Operands>
struct Replacement<Line, Type, void(const Arguments&, Operands...)> {
  using Kernel = void(const Arguments&, Operands...);
  static inline Kernel* launcher = nullptr;
  static inline Kernel* reference = nullptr;

  static void run(const Arguments& arguments, Operands... operands) {
    if (!launches_a_kernel([&] { launcher(arguments, operands...); })) return;
    enqueue(cuda_stream(),
            [=, device = selected_device()] { reference(arguments, operand_behind(operands, device)...); });
  }

  static void install(const detail::AnyCodelet& codelet, const char* name) {
    auto& kernels = const_cast<detail::Implementation&>(detail::implementation_named(codelet, name)).kernels;
    detail::AnyKernel& kernel = kernels.at(static_cast<std::size_t>(Type));
    if (kernel == nullptr) return;
    launcher = reinterpret_cast<Kernel*>(std::exchange(kernel, reinterpret_cast<detail::AnyKernel>(run)));
    reference = reinterpret_cast<Kernel*>(codelet.implementations().back().kernel(Type));
  }
};

template <int Line, template <class> class Signature>
void replace_kernels(const detail::TypedCodelet<Signature>& codelet, const char* name) {
#define INSTALL(T) Replacement<Line, detail::scalar_type<T>, Signature<T>>::install(codelet, name);
  STARTILE_FOR_EACH_SCALAR(INSTALL)
}

#define REPLACE(CODELET, NAME) replace_kernels<__LINE__>(detail::CODELET##_codelet(), #NAME)

// The library is loaded before this one, so its codelets are there.
[[gnu::constructor]] void replace_all_kernels() {
  REPLACE(basis_dots, cuda);
  REPLACE(basis_update, cuda);
  REPLACE(cg_advance, cuda);
  REPLACE(cg_direction, cuda);
  REPLACE(cg_dots, cuda);
  REPLACE(cg_residual, cuda);
  REPLACE(cg_step, cuda);
  REPLACE(cg_weigh, cuda);
  REPLACE(combine, cuda);
  REPLACE(compare_mirror, cuda);
  REPLACE(dot, cuda);
  REPLACE(from_single, cuda);
  REPLACE(generate, cuda);
  REPLACE(ldl_solve, cuda);
  REPLACE(magnitudes, cuda);
  REPLACE(norm, cuda);
  REPLACE(pick, cuda);
  REPLACE(prolong, cuda);
  REPLACE(reduce, cuda);
  REPLACE(relax, cuda);
  REPLACE(rescale, cuda);
  REPLACE(rescale_single, cuda);
  REPLACE(rows_product, cuda);
  REPLACE(small_cgls, best);
  REPLACE(small_cgls, cluster);
  REPLACE(small_cgls, grid);
  REPLACE(spmv, cuda);
  REPLACE(spmv_coupling, cuda);
  REPLACE(spmv_sliced, cuda);
  REPLACE(substitute, cuda);
  REPLACE(swap_rows, cuda);
  REPLACE(symv, cuda);
  REPLACE(symv_pair, cuda);
  REPLACE(to_single, cuda);
  REPLACE(update, cuda);
}

}  // namespace
}  // namespace startile::stand_in
