// The operations as Startile's codelets. A codelet has one signature, so a process trains in one precision.
#pragma once

#include "learning/codelets/operations.hpp"
#include "startile/tasks/codelet.hpp"

namespace startile::learning {

/// The backend of the `reference` implementations.
struct PlainLoops {
  static constexpr Device device = Device::cpu;
  template <class T>
  using Factor = PlainFactor<device, T>;

  template <class Entry>
  static void each(int rows, int cols, const Entry& entry) {
    for (int j = 0; j < cols; ++j) {
      for (int i = 0; i < rows; ++i) entry(i, j);
    }
  }

  template <class Term>
  static void add_up(int rows, int cols, const Term& term, double* total) {
    each(rows, cols, [&](int i, int j) { *total += term(i, j); });
  }
};

template <class Operation, class T>
const auto& codelet() {
  static const Codelet made(Operation::name, &Operation::template run<PlainLoops, T>);
  return made;
}

template <class Function>
struct ArgumentsOf;
template <class Arguments, class... Operands>
struct ArgumentsOf<void (*)(const Arguments&, Operands...)> {
  using type = Arguments;
};

/// Collective. Submits an operation on matrices of one tile each.
template <class Operation, class T, class... Matrices>
void submit(const typename ArgumentsOf<decltype(&Operation::template run<PlainLoops, T>)>::type& arguments,
            Matrices&... matrices) {
  codelet<Operation, T>().submit(arguments, matrices.tile(0)...);
}

/// Makes all codelets known, with all their implementations.
template <class T>
void define_codelets() {
  Operations::for_each([]<class Operation>(Operation /*tag*/) { codelet<Operation, T>(); });
  add_simd_implementations<T>();
#ifdef STARTILE_LEARN_WITH_CUDA
  add_cuda_implementations<T>();
#endif
}

}  // namespace startile::learning
