#pragma once

#include <string>
#include <vector>

#include "data/io/npy_type.hpp"
#include "data/io/output_file.hpp"

namespace startile::detail {

/// Lays out an uncompressed .npz file whose values all ranks write side by side, which no ZIP library allows.
class NpzWriter {
 public:
  struct Array {
    std::string name;
    NpyType type;
    std::vector<Index> shape;
  };

  /// Collective.
  NpzWriter(OutputFile& file, const Communicator& ranks, const std::vector<Array>& arrays);

  /// Where an array's values go in the file, in C order.
  [[nodiscard]] Index start(std::size_t array) const { return members_[array].values; }

  /// Collective, once all values are written. Adds the checksums and the directory.
  void finish();

 private:
  struct Member {
    std::string name;
    std::string npy_header;
    Index offset = 0;
    Index values = 0;
    /// With the .npy header.
    Index size = 0;
  };

  void write_headers() const;

  OutputFile& file_;
  const Communicator& ranks_;
  std::vector<Member> members_;
  Index end_ = 0;
};

}  // namespace startile::detail
