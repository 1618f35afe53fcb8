#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "data/problems/laplacian.hpp"
#include "startile/tasks/checkpoint.hpp"
#include "tasks/files/files.hpp"

namespace startile::detail {

/// A matrix that the command line names: a file, or a generator such as random:100x50. All calls are collective.
class Operand {
 public:
  /// Operands of one seed and different streams get different values.
  Operand(const Runtime& runtime, std::string name, std::uint64_t seed, std::uint32_t stream,
          const FileRequest& request);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const MatrixInfo& info() const { return file_ ? file_->info() : generated_; }
  /// Null for a generator.
  [[nodiscard]] const MatrixFile* file() const { return file_ ? &*file_ : nullptr; }
  [[nodiscard]] bool is_sparse() const { return info().entries.has_value(); }
  /// "a.npy (3x4)".
  [[nodiscard]] std::string describe() const;
  /// Takes a matrix of one row as a column, or the reverse.
  void turn_vector();
  /// Makes sure that it has the rows of `a`, or so many, taking a row of that length as a vector. Returns whether it
  /// has no second dimension.
  bool fit_to(const Operand& a, std::optional<Index> rows = std::nullopt);

  template <Scalar T>
  void load_into(Matrix<T>& matrix) const;

  /// Empty unless a tile can be had by itself: from a .npy file, or a dense generator.
  template <Scalar T>
  [[nodiscard]] TileLoader<T> tile_loader() const;

  /// For a sparse operand.
  template <Scalar T>
  [[nodiscard]] SparseRows<T> load_rows() const {
    return file_ ? file_->load_rows<T>() : laplacian_.generate<T>(runtime_.context());
  }

  /// The same in blocks of `tile` rows, or with 0 of equal work, and as a checkpoint has them, which saves a copy.
  template <Scalar T>
  [[nodiscard]] SparseMatrix<T> load_sparse(Index tile, const Checkpoint* checkpoint = nullptr) const;

  /// Zeros of this operand's shape.
  template <Scalar T>
  [[nodiscard]] Matrix<T> allocate(const Layout& layout) const {
    return {runtime_, info().rows, info().cols, layout};
  }

  template <Scalar T>
  [[nodiscard]] Matrix<T> load(const Layout& layout) const {
    Matrix<T> matrix = allocate<T>(layout);
    load_into(matrix);
    return matrix;
  }

 private:
  Runtime runtime_;
  std::string name_;
  std::uint64_t seed_;
  std::uint32_t stream_;
  std::optional<MatrixFile> file_;
  std::string generator_;
  MatrixInfo generated_;
  Laplacian laplacian_;
};

}  // namespace startile::detail
