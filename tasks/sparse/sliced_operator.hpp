#pragma once

#include <optional>

#include "codelets/sparse/spmv_sliced.hpp"
#include "data/sparse/sliced_block.hpp"
#include "data/sparse/sparse_blocks.hpp"
#include "tasks/sparse/exterior.hpp"
#include "tasks/vector/system_operator.hpp"

namespace startile::detail {

/// A sparse matrix of any shape, for products that are fused with vector updates. Each block multiplies one block of x
/// while the halo travels, and then the others in their order, so the bits do not depend on which ranks have those.
template <Scalar T>
class SlicedOperator {
 public:
  /// Collective. y and x are cut and spread like `outputs` and `inputs`. source(i) is the block of x that holds most of
  /// what block i needs, and has the same owner on any number of ranks; or −1 if there is none.
  template <class W>
  SlicedOperator(const std::shared_ptr<Context>& context, const ScaledMatrix<W>& matrix, const Tiling& outputs,
                 const Tiling& inputs, const std::function<Index(Index)>& source = std::identity()) {
    pack(context, outputs, inputs, source, [&](Index i) {
      return slice_block<T>(matrix, outputs.rows.start(i), outputs.rows.start(i + 1), inputs.rows, source(i));
    });
  }

  /// Collective. Submits y = α A x + β u + γ v, for this rank's blocks of y. u and v may be null, and none may be y.
  void multiply(const SlicedArguments& factors, Tiles<T>& x, Tiles<T>* u, Tiles<T>* v, Tiles<T>& y);

  /// Of this rank's blocks.
  [[nodiscard]] double bytes() const;

 private:
  void pack(const std::shared_ptr<Context>& context, const Tiling& outputs, const Tiling& inputs,
            const std::function<Index(Index)>& source, const std::function<SlicedBlock<T>(Index)>& slice);

  struct Part {
    Index block;
    Index source;
    Resident<Slice> slices;
    Resident<std::uint16_t> words;
    Resident<T> values;
    Exterior<T> outside;
  };
  std::vector<Part> parts_;
  std::optional<Halo<T>> halo_;
};

/// y = A x for a square sparse matrix that need not be Hermitian.
template <Scalar T>
class SquareOperator final : public SystemOperator<T> {
 public:
  /// Collective.
  explicit SquareOperator(const SparseBlocks<T>& a)
      : a_(a.context, ScaledMatrix<T>{view_of<T>(a)}, a.tiling, a.tiling), bytes_(a.context->world().sum(a_.bytes())) {}

  /// Over all ranks.
  [[nodiscard]] double bytes() const { return bytes_; }

 private:
  void submit_product(const Matrix<T>& x, Matrix<T>& y) override {
    a_.multiply({}, x.tiles(), nullptr, nullptr, y.tiles());
  }

  SlicedOperator<T> a_;
  double bytes_;
};

}  // namespace startile::detail
