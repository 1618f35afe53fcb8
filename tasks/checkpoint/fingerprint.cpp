#include "tasks/checkpoint/fingerprint.hpp"

#include <atomic>
#include <bit>

#include "config/message.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {
namespace {

std::uint64_t stirred(std::uint64_t bits) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  bits *= golden_ratio;
  return bits ^ bits >> 32U;
}

/// A fingerprint is the sum of these.
template <class T>
std::uint64_t entry_print(Index row, Index col, T value) {
  if (value == T(0)) return 0;
  std::uint64_t bits = stirred(stirred(col + 1) + row);
  for (const double part : {real_part(value), imaginary_part(value)})
    bits = stirred(stirred(bits + std::bit_cast<std::uint64_t>(part)));
  return bits;
}

}  // namespace

template <Scalar T>
std::string fingerprint(const Matrix<T>& a, bool lower) {
  std::atomic<std::uint64_t> all = 0;
  visit_written_tiles("fingerprint", a.tiles(), [&](In<T> tile, Index top, Index left) {
    std::uint64_t sum = 0;
    for (int j = 0; j < tile.cols; ++j) {
      for (Index i = lower ? std::max<Index>(0, left + j - top) : 0; i < tile.rows; ++i)
        sum += entry_print(top + i, left + j, tile(i, j));
    }
    all += sum;
  });
  return fmt::format("{:016x}", a.tiles().context().world().sum(all.load()));
}

template <Scalar T>
std::string fingerprint(const SparseRows<T>& a) {
  const Csr<T>& own = a.own;
  std::uint64_t sum = 0;
  for (Index row = 0; row < own.rows(); ++row) {
    for (Index k = own.starts[row]; k < own.starts[row + 1]; ++k)
      sum += entry_print(own.first_row + row, own.columns[k], own.values[k]);
  }
  return fmt::format("{:016x}", a.context->world().sum(sum));
}

#define INSTANTIATE(T)                                      \
  template std::string fingerprint(const Matrix<T>&, bool); \
  template std::string fingerprint(const SparseRows<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
