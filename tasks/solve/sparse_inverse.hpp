#pragma once

#include "data/sparse/mumps.hpp"
#include "data/sparse/sparse_blocks.hpp"
#include "tasks/krylov/system.hpp"

namespace startile::detail {

/// The inverse of a square matrix, by a sparse factorisation. It waits for its vectors, which may be cut and spread in
/// any way. All calls are collective, and throw SystemError as those of Mumps do.
template <Scalar T>
class SparseInverse final : public Inverse<T> {
 public:
  /// Orders the unknowns.
  explicit SparseInverse(const SparseBlocks<T>& a);
  explicit SparseInverse(const Matrix<T>& a);

  /// For other values in the same pattern. Returns false if that needs a new object.
  bool update(const SparseBlocks<T>& a);

  /// About as many products with A as factor() takes the time of.
  [[nodiscard]] Index cost() const;

  /// It must come before a product, and does nothing a second time.
  void factor();

 private:
  template <class AnyMatrix>
  SparseInverse(const std::shared_ptr<Context>& context, Index order, const AnyMatrix& a);

  void invert_if_small();
  void submit_product(const Matrix<T>& b, Matrix<T>& x) override;

  Matrix<T> on_first_rank_;
  Index nonzeros_ = 0;
  double largest_entry_ = 0;
  bool is_symmetric_ = false;
  bool is_factored_ = false;
  std::optional<Mumps<T>> mumps_;
  /// If A is inverted, rank 0 has the columns of that here.
  std::optional<std::vector<T>> columns_;
};

}  // namespace startile::detail
