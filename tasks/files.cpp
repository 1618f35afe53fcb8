#include "tasks/files.hpp"

#include "config/message.hpp"
#include "data/io/npy.hpp"
#include "tasks/submit.hpp"

namespace startile {
namespace detail {
namespace {

void check_extension(const std::string& path) {
  if (!path.ends_with(".npy")) refuse("{}: unknown format; the name must end in .npy", path);
}

}  // namespace

MatrixFile::MatrixFile(const Runtime& runtime, const std::string& path) {
  check_extension(path);
  const Communicator& world = runtime.context()->world();
  world.together([&] { npy_ = std::make_shared<NpyReader>(path); });
  const std::string shape = fmt::format("{}x{} {}", info().rows, info().cols, name_of(*info().type));
  if (world.any(world.broadcast(shape) != shape)) refuse("{}: the ranks see different files under this name", path);
}

const MatrixInfo& MatrixFile::info() const { return npy_->info(); }

void MatrixFile::turn_vector() { npy_->turn_vector(); }

template <Scalar T>
void MatrixFile::load_into(Matrix<T>& matrix) const {
  visit_tiles<Out>("read", matrix.tiles(), [&](Out<T> tile, Index top, Index left) { npy_->read<T>(top, left, tile); });
}

void check_output(const Runtime& runtime, const std::string& path) {
  check_extension(path);
  const OutputFile trial(runtime.context()->world(), path);
}

template <Scalar T>
void save_as(const Matrix<T>& matrix, const std::string& path, bool flat) {
  check_extension(path);
  const Communicator& world = matrix.tiles().context().world();
  OutputFile file(world, path);
  const NpyWriter<T> writer(file, world, matrix.rows(), matrix.cols(), flat);
  visit_tiles<In>("write", matrix.tiles(), [&](In<T> tile, Index top, Index left) { writer.write(top, left, tile); });
  file.commit();
}

}  // namespace detail

template <Scalar T>
Matrix<T> load(const Runtime& runtime, const std::string& path, const Layout& layout) {
  const detail::MatrixFile file(runtime, path);
  Matrix<T> matrix(runtime, file.info().rows, file.info().cols, layout);
  file.load_into(matrix);
  return matrix;
}

template <Scalar T>
void save(const Matrix<T>& matrix, const std::string& path) {
  detail::save_as(matrix, path, false);
}

#define INSTANTIATE(T)                                                        \
  template void detail::MatrixFile::load_into(Matrix<T>&) const;              \
  template void detail::save_as(const Matrix<T>&, const std::string&, bool);  \
  template Matrix<T> load(const Runtime&, const std::string&, const Layout&); \
  template void save(const Matrix<T>&, const std::string&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
