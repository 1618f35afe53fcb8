#pragma once

#include <memory>
#include <string>

#include "data/dense/tiles.hpp"
#include "data/io/array_file.hpp"
#include "data/io/file_name.hpp"
#include "data/io/table_layout.hpp"
#include "data/sparse/sparse_rows.hpp"
#include "startile/tasks/files.hpp"

namespace startile::detail {

class MatrixFile;
class NpyReader;

/// How to read a file.
struct FileRequest {
  TableHints table{};
  /// Which of several arrays to take, if the name does not say.
  Wish wish{};
  /// The file that gave A, which may be the same one.
  const MatrixFile* matrix = nullptr;
  /// Puts a column of ones before the others.
  bool intercept = false;
};

FileRequest request_from(const LoadOptions& options, const std::string& role = "", TableHints table = {});

/// A file whose shape and type are known, and whose values can be loaded. What it skips, it says on standard error.
/// All calls are collective.
class MatrixFile {
 public:
  /// `name` is FILE or FILE:PART.
  MatrixFile(const Runtime& runtime, const std::string& name, const FileRequest& request = {});

  /// With the array's name, if that was chosen among several.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const MatrixInfo& info() const { return info_; }
  /// For a file that gave A without being told which array: its path, if it has b too.
  [[nodiscard]] std::optional<std::string> path_of_right_side() const;
  /// Takes a matrix of one row as a column, or the reverse.
  void turn_vector();

  /// `matrix` has the shape in info().
  template <Scalar T>
  void load_into(Matrix<T>& matrix) const;

  /// Empty unless the format lets a tile be read by itself.
  template <Scalar T>
  [[nodiscard]] TileLoader<T> tile_loader() const;

  /// For a sparse file. Each rank gets as many rows as the next.
  template <Scalar T>
  [[nodiscard]] SparseRows<T> load_rows() const;

 private:
  void choose(const Wish& wish);
  /// Reads the file, and hands each entry, which a T can hold, to the rank that `owner` names.
  template <Scalar T, class Owner, class Take>
  void deliver(const Owner& owner, const Take& take) const;
  void tell_once(const Notes& notes) const;

  std::shared_ptr<Context> context_;
  std::string name_;
  FileName file_;
  std::shared_ptr<const ArrayFile> arrays_;
  std::size_t array_ = 0;
  std::shared_ptr<NpyReader> npy_;  // one of these two
  std::shared_ptr<const EntryReader> entries_;
  MatrixInfo info_;
  bool intercept_;
  bool turned_ = false;
  mutable Notes told_;
};

/// For a MatrixFile, or anything with its info(), load_into() and tile_loader(). The source keeps a copy of that.
template <Scalar T, class File>
MatrixSource<T> source_from(const File& file) {
  MatrixSource<T> source{file.info().rows, file.info().cols, [file](Matrix<T>& matrix) { file.load_into(matrix); }};
  if (const TileLoader<T> load = file.template tile_loader<T>())
    source.load_tile = [file, load](TileRef<T> tile) { load({tile.id}); };
  return source;
}

/// Collective. Throws what save would throw for this path, as far as that can be known beforehand.
void check_output(const Runtime& runtime, const std::string& path);

/// Like save, but a `flat` vector gets one dimension where the format can say so.
template <Scalar T>
void save_as(const Matrix<T>& matrix, const std::string& path, bool flat);

}  // namespace startile::detail
