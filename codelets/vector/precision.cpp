#include "codelets/vector/precision.hpp"

namespace startile::detail {
namespace {

template <class From, class To>
void convert_block(double factor, const float* weights, Block<const From> from, Block<To> to) {
  for (Index j = 0; j < from.cols; ++j) {
    const Real<From>* in = reals(from) + j * from.ld * parts<From>;
    Real<To>* out = reals(to) + j * to.ld * parts<To>;
    for (int i = 0; i < from.rows * parts<From>; ++i) convert_real<parts<From>>(factor, weights, in, out, i);
  }
}

template <class T>
void to_single_reference(const PrecisionArguments& arguments, In<float> weights, In<T> from, Out<Single<T>> to) {
  convert_block(arguments.factor, weights.data, from, to);
}

template <class T>
void from_single_reference(const PrecisionArguments& arguments, In<Single<T>> from, Out<T> to) {
  convert_block(arguments.factor, nullptr, from, to);
}

// The compiler's own vectors keep up with the memory.
STARTILE_IMPLEMENT(to_single, reference, cpu, STARTILE_KERNELS(to_single_reference));
STARTILE_IMPLEMENT(from_single, reference, cpu, STARTILE_KERNELS(from_single_reference));

}  // namespace
}  // namespace startile::detail
