#pragma once

#include <optional>

#include "data/sparse/sparse_blocks.hpp"
#include "data/sparse/sparse_formats.hpp"
#include "tasks/sparse/exterior.hpp"
#include "tasks/vector/system_operator.hpp"

namespace startile::detail {

/// y = A x for a sparse matrix. Each block multiplies its own columns while the halo travels, and then the
/// others in the order of their blocks, so the bits do not depend on which ranks have those.
template <Scalar T>
class SparseOperator final : public SystemOperator<T> {
 public:
  /// Collective. If `hermitian`, each diagonal block is stored and read by its lower triangle alone.
  SparseOperator(const SparseBlocks<T>& a, bool hermitian) : SparseOperator(a, hermitian, a.tiling, 1) {}
  /// Collective. For `factor` times a matrix of any shape, and vectors x that are cut and spread like `inputs`.
  SparseOperator(const SparseBlocks<T>& a, const Tiling& inputs, Real<T> factor)
      : SparseOperator(a, false, inputs, factor) {}

  /// Collective. The formats in use, and their bytes over all ranks.
  [[nodiscard]] std::string storage() const;
  [[nodiscard]] double bytes() const;

 private:
  SparseOperator(const SparseBlocks<T>& a, bool hermitian, const Tiling& inputs, Real<T> factor);

  void submit_product(const Matrix<T>& x, Matrix<T>& y) override { multiply(x, y, nullptr); }
  void submit_product_and_dot(const Matrix<T>& x, Matrix<T>& y, Reduction& sums) override;
  void multiply(const Matrix<T>& x, Matrix<T>& y, Reduction* sums);

  struct Interior {
    HalfFormat format;
    Resident<std::uint32_t> starts;
    Resident<std::uint16_t> offsets;
    Resident<T> values;
  };
  std::shared_ptr<Context> context_;
  Index first_block_;
  bool hermitian_;
  std::vector<Interior> interiors_;
  std::vector<Exterior<T>> exteriors_;
  std::optional<Halo<T>> halo_;
};

}  // namespace startile::detail
