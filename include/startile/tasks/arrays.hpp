// Arrays of any number of dimensions, in NumPy's files. Their values count in C order: the last index runs fastest.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "startile/config/runtime.hpp"

namespace startile {

/// An array of real numbers that every rank can read any part of. A .npy file in C order stays on the disk, and each
/// rank holds any other whole.
class ArrayReader {
 public:
  /// Collective. Takes the files that `load` takes, also as FILE:NAME. Throws InputError as that does.
  ArrayReader(const Runtime& runtime, const std::string& path);

  [[nodiscard]] const std::vector<Index>& shape() const;
  /// Whether the file stores floating-point numbers of at most 32 bits.
  [[nodiscard]] bool is_single_precision() const;
  /// Fills `values` with those from position `first` on. Any thread may call it. Throws InputError past the end.
  void read(Index first, std::span<double> values) const;

 private:
  struct Stored;
  std::shared_ptr<const Stored> stored_;
};

/// Collective. The names in a .npz file. Throws InputError for any other file.
std::vector<std::string> list_arrays(const Runtime& runtime, const std::string& path);

struct NamedValues {
  std::string name;
  std::vector<Index> shape;
  std::variant<std::vector<float>, std::vector<double>, std::vector<Index>> values;
};

/// Collective. Writes the values that rank 0 has, whole or not at all: any arrays to a .npz file, one to a .npy file,
/// or vectors of one length as the columns of a .csv file. Throws InputError for anything else.
void save_arrays(const Runtime& runtime, const std::string& path, const std::vector<NamedValues>& arrays);

/// Collective. Throws InputError if a file of that name could not be saved, so that you learn of it before the work.
void check_writable(const Runtime& runtime, const std::string& path);

}  // namespace startile
