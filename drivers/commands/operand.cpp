#include "drivers/commands/operand.hpp"

#include <filesystem>

#include "config/message.hpp"
#include "data/sparse/sparse_blocks.hpp"
#include "drivers/cli/options.hpp"
#include "tasks/checkpoint/checkpoint.hpp"
#include "tasks/dense/generate.hpp"
#include "tasks/dense/scatter.hpp"

namespace startile::detail {
namespace {

bool is_generator(std::string_view word) {
  return word == "random" || word == "spd" || word == "laplace7" || word == "laplace27";
}

/// A bare WORD:WORD is a generator, if need be a misspelt one, unless there is such a file.
bool names_a_file(const std::string& name, const Communicator& world) {
  const std::size_t colon = name.find(':');
  if (colon == std::string::npos || name.find_first_of("./") != std::string::npos) return true;
  std::error_code ignored;
  return !is_generator(name.substr(0, colon)) &&
         world.any(std::filesystem::exists(split_file_name(name).path, ignored));
}

}  // namespace

Operand::Operand(const Runtime& runtime, std::string name, std::uint64_t seed, std::uint32_t stream,
                 const FileRequest& request)
    : runtime_(runtime), name_(std::move(name)), seed_(seed), stream_(stream) {
  if (names_a_file(name_, runtime.context()->world())) {
    name_ = file_.emplace(runtime, name_, request).name();
    return;
  }
  if (request.intercept || request.table.triplets)
    refuse("--{} is for a file, and {} is a generator", request.intercept ? "intercept" : "sparse-triplets",
           quote(name_));
  generator_ = name_.substr(0, name_.find(':'));
  const std::string sizes = name_.substr(generator_.size() + 1);
  const std::size_t cross = generator_ == "random" ? sizes.find('x') : std::string::npos;
  generated_.rows = parse_integer(sizes.substr(0, cross)).value_or(-1);
  generated_.cols = cross == std::string::npos ? generated_.rows : parse_integer(sizes.substr(cross + 1)).value_or(-1);
  const bool stencil = generator_ == "laplace7" || generator_ == "laplace27";
  if (!is_generator(generator_) || generated_.rows < 0 || generated_.cols < 0) {
    refuse("{} is not a generator; there are random:N, random:MxN, spd:N, laplace7:N and laplace27:N", quote(name_));
  }
  if (!stencil) return;
  laplacian_ = {generated_.rows, generator_ == "laplace7" ? 7 : 27};
  if (laplacian_.edge > 1 << 16) refuse("{} is beyond the size of any matrix", name_);
  generated_ = {.rows = laplacian_.rows(), .cols = laplacian_.rows(), .entries = laplacian_.entries()};
}

std::string Operand::describe() const { return fmt::format("{} ({}x{})", name_, info().rows, info().cols); }

void Operand::turn_vector() {
  if (file_) file_->turn_vector();
  std::swap(generated_.rows, generated_.cols);
}

bool Operand::fit_to(const Operand& a, std::optional<Index> rows) {
  const Index needed = rows.value_or(a.info().rows);
  const bool is_row = info().rows == 1 && info().cols == needed && needed != 1;
  if (is_row) turn_vector();
  if (info().rows != needed)
    refuse("{} does not fit {}: it needs {}", describe(), a.describe(), counted(needed, "row"));
  return is_row || info().flat;
}

template <Scalar T>
void Operand::load_into(Matrix<T>& matrix) const {
  if (file_) {
    file_->load_into(matrix);
  } else if (is_sparse()) {
    densify(load_rows<T>(), matrix.tiles());
  } else {
    load_tiles(matrix.tiles(), tile_loader<T>());
  }
}

template <Scalar T>
TileLoader<T> Operand::tile_loader() const {
  if (file_) return file_->tile_loader<T>();
  return is_sparse() ? TileLoader<T>() : generator<T>(generator_ == "spd", seed_, stream_);
}

template <Scalar T>
SparseMatrix<T> Operand::load_sparse(Index tile, const Checkpoint* checkpoint) const {
  const Index shares = checkpoint != nullptr ? checkpoint->store().recorded("shares").value_or(0) : 0;
  return SparseMatrix<T>(cut_into_blocks(load_rows<T>(), tile, shares));
}

#define INSTANTIATE(T)                                                           \
  template SparseMatrix<T> Operand::load_sparse(Index, const Checkpoint*) const; \
  template void Operand::load_into(Matrix<T>&) const;                            \
  template TileLoader<T> Operand::tile_loader() const;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
