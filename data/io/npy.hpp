// Matrices in NumPy's .npy format, read and written a tile at a time, in any order, from any thread.
#pragma once

#include "data/block.hpp"
#include "data/io/input_file.hpp"
#include "data/io/matrix_info.hpp"
#include "data/io/npy_header.hpp"
#include "data/io/output_file.hpp"

namespace startile::detail {

/// Throws InputError unless the header describes a matrix, a vector or a scalar, and `available` bytes hold it all.
MatrixInfo describe_npy(const NpyHeader& header, Index available, std::string_view name);

class NpyReader {
 public:
  explicit NpyReader(std::string path);

  [[nodiscard]] const MatrixInfo& info() const { return info_; }
  /// Takes a matrix of one row as a column, or the reverse.
  void turn_vector() { std::swap(info_.rows, info_.cols); }

  /// Fills `tile` with the entries from (top, left) on.
  template <Scalar T>
  void read(Index top, Index left, Block<T> tile) const;

 private:
  InputFile file_;
  NpyHeader header_;
  MatrixInfo info_;
};

/// Writes in C order, as NumPy does.
template <Scalar T>
class NpyWriter {
 public:
  /// Collective. A `flat` matrix is a vector, and gets one dimension.
  NpyWriter(OutputFile& file, const Communicator& ranks, Index rows, Index cols, bool flat);

  void write(Index top, Index left, Block<const T> tile) const;

 private:
  const OutputFile& file_;
  Index cols_;
  Index start_;
};

}  // namespace startile::detail
