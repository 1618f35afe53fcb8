#include "config/timeline/timeline.hpp"
#include "data/io/matlab_writer.hpp"
#include "data/io/npy.hpp"
#include "data/io/npz_writer.hpp"
#include "data/io/writers.hpp"
#include "startile/tasks/arrays.hpp"
#include "tasks/files/files.hpp"
#include "tasks/submit/submit.hpp"

namespace startile {
namespace detail {

void check_output(const Runtime& runtime, const std::string& path) {
  format_of(path);
  check_writable(runtime, path);
}

template <Scalar T>
void save_as(const Matrix<T>& matrix, const std::string& path, bool flat) {
  const TracedPhase phase("save", Activity::writing);
  const Format format = format_of(path);
  Tiles<T>& tiles = matrix.tiles();
  if (format != Format::npy && format != Format::npz) {
    tiles.context().wait();
    return format == Format::matlab ? write_matlab(tiles, path) : write_dense_text(tiles, path);
  }
  const Communicator& world = tiles.context().world();
  const Index cols = matrix.cols();
  const auto shape = flat ? std::vector{matrix.rows() * cols} : std::vector{matrix.rows(), cols};
  OutputFile file(world, path);
  std::optional<NpzWriter> archive;
  if (format == Format::npz)
    archive.emplace(file, world, std::vector<NpzWriter::Array>{{"arr_0", npy_type_of<T>, shape}});
  const Index start = archive ? archive->start(0) : start_npy(file, world, npy_type_of<T>, shape);
  visit_tiles<In>("write", tiles,
                  [&](In<T> tile, Index top, Index left) { write_npy_tile<T>(file, start, cols, top, left, tile); });
  if (archive) archive->finish();
  file.commit();
}

}  // namespace detail

template <Scalar T>
void save(const Matrix<T>& matrix, const std::string& path) {
  detail::save_as(matrix, path, false);
}

#define INSTANTIATE(T)                                                       \
  template void detail::save_as(const Matrix<T>&, const std::string&, bool); \
  template void save(const Matrix<T>&, const std::string&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
