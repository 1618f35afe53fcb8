#pragma once

#include <memory>
#include <string>

#include "data/io/matrix_info.hpp"
#include "startile/tasks/files.hpp"

namespace startile::detail {

class NpyReader;

/// A file whose shape and type are known, and whose values can be loaded. All calls are collective.
class MatrixFile {
 public:
  MatrixFile(const Runtime& runtime, const std::string& path);

  [[nodiscard]] const MatrixInfo& info() const;
  /// Takes a matrix of one row as a column, or the reverse.
  void turn_vector();

  /// `matrix` has the shape in info(). Each rank reads its own tiles.
  template <Scalar T>
  void load_into(Matrix<T>& matrix) const;

 private:
  std::shared_ptr<NpyReader> npy_;
};

/// Collective. Throws what save would throw for this path, as far as that can be known beforehand.
void check_output(const Runtime& runtime, const std::string& path);

/// Like save, but a `flat` vector gets one dimension where the format can say so.
template <Scalar T>
void save_as(const Matrix<T>& matrix, const std::string& path, bool flat);

}  // namespace startile::detail
