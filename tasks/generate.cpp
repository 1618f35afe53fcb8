#include "startile/tasks/generate.hpp"

#include "codelets/generate.hpp"
#include "config/message.hpp"
#include "tasks/submit.hpp"

namespace startile {
namespace detail {
namespace {

template <Scalar T>
void generate(Tiles<T>& a, Pattern pattern, std::uint64_t seed, std::uint32_t stream) {
  a.drop_copies();
  a.for_each_local([&](Index i, Index j) {
    submit<T>(generate_codelet(), {pattern, seed, stream, a.rows().start(i), a.cols().start(j)}, a(i, j));
  });
}

}  // namespace
}  // namespace detail

template <Scalar T>
void generate_random(Matrix<T>& a, std::uint64_t seed, std::uint32_t stream) {
  detail::generate(a.tiles(), detail::Pattern::random, seed, stream);
}

template <Scalar T>
void generate_spd(Matrix<T>& a, std::uint64_t seed, std::uint32_t stream) {
  if (a.rows() != a.cols()) detail::refuse("a positive definite matrix is square, not {}x{}", a.rows(), a.cols());
  detail::generate(a.tiles(), detail::Pattern::spd, seed, stream);
}

#define INSTANTIATE(T)                                                     \
  template void generate_random(Matrix<T>&, std::uint64_t, std::uint32_t); \
  template void generate_spd(Matrix<T>&, std::uint64_t, std::uint32_t);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
