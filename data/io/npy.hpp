// Matrices in NumPy's .npy format, read and written a tile at a time, in any order, from any thread.
#pragma once

#include "config/runtime/worker_pool.hpp"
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

  /// Collective. Goes through a file of integers, each rank through a share of it.
  void find_rounded(const WorkerPool& pool, RoundedIntegers& rounded) const;

 private:
  InputFile file_;
  NpyHeader header_;
  MatrixInfo info_;
};

/// Collective. Starts a .npy file, and returns where its values go.
Index start_npy(OutputFile& file, const Communicator& ranks, const NpyType& type, const std::vector<Index>& shape);

/// Writes one tile of an array with `cols` columns whose values begin at `start`, in C order as NumPy does.
template <Scalar T>
void write_npy_tile(const OutputFile& file, Index start, Index cols, Index top, Index left, Block<const T> tile);

}  // namespace startile::detail
