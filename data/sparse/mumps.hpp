// The sparse factorisation, by MUMPS.
#pragma once

#include <memory>

#include "config/runtime/context.hpp"
#include "config/scalar.hpp"

namespace startile::detail {

/// A rank's share of a square matrix, in any order. Rows and columns count from 1.
template <class T>
struct Triplets {
  Buffer<int> rows{};
  Buffer<int> cols{};
  Buffer<T> values{};
};

/// All calls are collective, and no task may run meanwhile. They throw SystemError if memory is short or MUMPS fails.
template <Scalar T>
class Mumps {
 public:
  /// Gathers the matrix on rank 0, and orders its unknowns. A `symmetric` one is given by one triangle. It needs
  /// an entry on its diagonal, if only a zero: without one, MUMPS 5.5 may find no row to order, and write outside its
  /// arrays.
  Mumps(std::shared_ptr<Context> context, int order, bool symmetric, Triplets<T> own);
  Mumps(const Mumps&) = delete;
  Mumps& operator=(const Mumps&) = delete;
  ~Mumps();

  /// Takes other values for the same entries, and keeps the ordering.
  void update(Buffer<T> values);

  /// What factor() is expected to take.
  [[nodiscard]] double flops() const;

  /// Checks the memory that it needs first. Returns how many pivots were zero.
  Index factor();

  /// After factor() has found no zero pivot: the natural logarithm of the determinant, with its angle as the imaginary
  /// part.
  [[nodiscard]] std::complex<double> log_determinant() const;

  /// Overwrites the columns of b with A⁻¹b. Only rank 0 has one.
  void solve(T* b, int columns = 1);

 private:
  class Instance;
  std::unique_ptr<Instance> instance_;
};

}  // namespace startile::detail
