// Files that hold several arrays, and the choice among them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/io/entry_reader.hpp"

namespace startile::detail {

struct NamedArray {
  /// What follows the colon in an operand. Empty for the matrix that a file's arrays make up together.
  std::string name;
  /// Negative if they cannot be read.
  Index rows = -1;
  Index cols = -1;
  bool sparse = false;
  /// The operand that it is by its name or by its format's convention, such as "A" or "b".
  std::string role{};
  /// It is no matrix of numbers, or it only describes another array. Its shape is no reason to take it.
  bool incidental = false;
};

/// All calls are collective.
class ArrayFile {
 public:
  ArrayFile() = default;
  ArrayFile(const ArrayFile&) = delete;
  ArrayFile& operator=(const ArrayFile&) = delete;
  virtual ~ArrayFile() = default;

  /// The same on all ranks.
  [[nodiscard]] virtual const std::vector<NamedArray>& arrays() const = 0;
  /// Throws InputError unless that one of arrays() is a matrix or a vector of numbers.
  [[nodiscard]] virtual std::unique_ptr<EntryReader> open(std::size_t array) const = 0;
};

/// What an array is wanted for.
struct Wish {
  /// "A" for a system's matrix, another name for what goes with it, or empty for any.
  std::string role{};
  /// It should be a vector of this length.
  std::optional<Index> length{};
  /// The array that is A, if that came from the same file.
  std::optional<std::size_t> matrix{};
};

/// The array with that name. Throws InputError, with a list, if there is none.
std::size_t find_array(const std::string& path, const std::vector<NamedArray>& arrays, const std::string& name);

/// The array that has the role, else the only candidate, else the only one of a fitting shape, which gets a note.
/// Throws InputError, with a list, if that leaves no choice or several.
std::size_t choose_array(const std::string& path, const std::vector<NamedArray>& arrays, const Wish& wish,
                         Notes& notes);

/// Whether an array other than wish.matrix has the role or a fitting shape. If not, other candidates get a note.
bool offers_array(const std::string& path, const std::vector<NamedArray>& arrays, const Wish& wish, Notes& notes);

}  // namespace startile::detail
