// Every operation, and how a backend becomes an implementation of each.
#pragma once

#include "learning/codelets/dense.hpp"
#include "learning/codelets/descent.hpp"
#include "learning/codelets/kronecker.hpp"
#include "learning/codelets/lstm.hpp"
#include "learning/codelets/softmax.hpp"
#include "startile/codelets/implementations.hpp"

namespace startile::learning {

template <class... Each>
struct OperationList {
  template <class Visit>
  static void for_each(const Visit& visit) {
    (visit(Each{}), ...);
  }
};

using Operations = OperationList<LstmForward, LstmBackward, LstmGradient, GatherEnds, ScatterEnds, DenseForward,
                                 DenseBackward, DenseGradient, Softmax, CrossEntropy, InnerProduct, Clip, MomentumStep,
                                 AdamStep, KroneckerFactor, MeanDiagonal, Damp>;

template <class Backend, class T>
void implement_operations(std::string_view name) {
  Operations::for_each([name]<class Operation>(Operation /*tag*/) {
    add_implementation(Operation::name, name, Backend::device, &Operation::template run<Backend, T>);
  });
}

template <class T>
void add_simd_implementations();

/// Only in a build with CUDA.
template <class T>
void add_cuda_implementations();

}  // namespace startile::learning
