// Matrix files. The name's extension picks the format. Every rank must see the same files.
// FILE:NAME reads a part of one: "system.mat:A", "arrays.npz:b", "system.petsc:1" or "data.csv:x1,x2".
#pragma once

#include <optional>
#include <string>

#include "startile/data/matrix.hpp"
#include "startile/data/sparse_matrix.hpp"
#include "startile/tasks/source.hpp"

namespace startile {

struct LoadOptions {
  /// The file is a table whose rows are row, column, value.
  bool sparse_triplets = false;
  /// What those indices count from, 0 or 1. The default is 1, unless one of them is 0.
  std::optional<int> index_base{};
  /// Puts a column of ones before the others, for the constant term of a fit.
  bool intercept = false;
};

/// Collective. A one-dimensional array becomes a column, and a sparse matrix dense. What it skips or rounds, it says on
/// standard error. Throws InputError for a missing, malformed or ambiguous file.
template <Scalar T>
Matrix<T> load(const Runtime& runtime, const std::string& path, const Layout& layout = {},
               const LoadOptions& options = {});

/// Collective. For a file that stores a sparse matrix; of several arrays it takes the system's matrix, as the solvers'
/// commands do. `tile` is as for SparseMatrix.
template <Scalar T>
SparseMatrix<T> load_sparse(const Runtime& runtime, const std::string& path, Index tile = 0,
                            const LoadOptions& options = {});

/// Collective. Opens a file as `load` does, and leaves its entries to be read when they are needed.
template <Scalar T>
MatrixSource<T> source_of(const Runtime& runtime, const std::string& path, const LoadOptions& options = {});

/// Collective. The file appears whole or not at all, and a failure leaves an existing one as it was.
template <Scalar T>
void save(const Matrix<T>& matrix, const std::string& path);

}  // namespace startile
