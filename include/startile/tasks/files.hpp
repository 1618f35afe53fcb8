// Matrix files. The name's extension picks the format. Every rank must see the same files.
#pragma once

#include <string>

#include "startile/data/matrix.hpp"
#include "startile/data/sparse_matrix.hpp"
#include "startile/tasks/source.hpp"

namespace startile {

/// Collective. A one-dimensional array becomes a column, and a sparse matrix dense. What it skips in a text file, it
/// says on standard error. Throws InputError for a missing, malformed or ambiguous file.
template <Scalar T>
Matrix<T> load(const Runtime& runtime, const std::string& path, const Layout& layout = {});

/// Collective. For a Matrix Market file of coordinates or a SciPy .npz file; `tile` is as for SparseMatrix.
template <Scalar T>
SparseMatrix<T> load_sparse(const Runtime& runtime, const std::string& path, Index tile = 0);

/// Collective. Opens a file as `load` does, and leaves its entries to be read when they are needed.
template <Scalar T>
MatrixSource<T> source_of(const Runtime& runtime, const std::string& path);

/// Collective. The file appears whole or not at all, and a failure leaves an existing one as it was.
template <Scalar T>
void save(const Matrix<T>& matrix, const std::string& path);

}  // namespace startile
