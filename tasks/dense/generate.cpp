#include "tasks/dense/generate.hpp"

#include "codelets/dense/generate.hpp"
#include "config/message.hpp"
#include "tasks/submit/submit.hpp"

namespace startile {

template <Scalar T>
detail::TileLoader<T> detail::generator(bool spd, std::uint64_t seed, std::uint32_t stream) {
  return [=](const Tile<T>& tile) {
    submit<T>(generate_codelet(),
              {spd ? Pattern::spd : Pattern::random, seed, stream, tile.store->rows().start(tile.i),
               tile.store->cols().start(tile.j)},
              tile);
  };
}

template <Scalar T>
void generate_random(Matrix<T>& a, std::uint64_t seed, std::uint32_t stream) {
  load_tiles(a.tiles(), detail::generator<T>(false, seed, stream));
}

template <Scalar T>
void generate_spd(Matrix<T>& a, std::uint64_t seed, std::uint32_t stream) {
  if (a.rows() != a.cols()) detail::refuse("a positive definite matrix is square, not {}x{}", a.rows(), a.cols());
  load_tiles(a.tiles(), detail::generator<T>(true, seed, stream));
}

#define INSTANTIATE(T)                                                                  \
  template detail::TileLoader<T> detail::generator(bool, std::uint64_t, std::uint32_t); \
  template void generate_random(Matrix<T>&, std::uint64_t, std::uint32_t);              \
  template void generate_spd(Matrix<T>&, std::uint64_t, std::uint32_t);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
