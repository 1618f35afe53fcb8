#include "data/problems/laplacian.hpp"

#include <cstdlib>
#include <numeric>

#include "config/message.hpp"

namespace startile::detail {
namespace {

/// Calls visit(column) for a row's entries, ascending.
template <class Visit>
void for_each_column(const Laplacian& stencil, Index row, Visit visit) {
  const Index n = stencil.edge;
  const auto for_steps = [n](Index at, auto take) {
    for (Index step = at > 0 ? -1 : 0; step <= (at + 1 < n ? 1 : 0); ++step) take(step);
  };
  const Index x = row % n;
  const Index y = row / n % n;
  for_steps(row / n / n, [&](Index dz) {
    for_steps(y, [&](Index dy) {
      for_steps(x, [&](Index dx) {
        if (stencil.points == 27 || std::abs(dx) + std::abs(dy) + std::abs(dz) <= 1)
          visit(row + dx + n * (dy + n * dz));
      });
    });
  });
}

}  // namespace

Index Laplacian::entries() const {
  const Index along_a_line = std::max<Index>(3 * edge - 2, 0);
  return points == 27 ? along_a_line * along_a_line * along_a_line : rows() + 6 * edge * edge * (edge - 1);
}

template <Scalar T>
SparseRows<T> Laplacian::generate(const std::shared_ptr<Context>& context) const {
  const Index share = ceil_div<Index>(rows(), context->ranks());
  const Index top = std::min(rows(), share * context->rank());
  const Index count = std::min(share, rows() - top);
  context->memory().require(static_cast<double>(count) * (sizeof(Index) + points * (sizeof(Index) + sizeof(T))),
                            fmt::format("a sparse matrix of {}", counted(entries(), "entry")));
  Csr<T> own{top, Buffer<Index>(count + 1, 0)};
  const auto for_each_row = [&](auto work) {
    constexpr Index run = 1 << 13;
    context->pool().together("laplacian", ceil_div(count, run), [&](Index k) {
      for (Index row = k * run; row < std::min(count, (k + 1) * run); ++row) work(row);
    });
  };
  for_each_row([&](Index row) { for_each_column(*this, top + row, [&](Index /*col*/) { ++own.starts[row + 1]; }); });
  std::partial_sum(own.starts.begin(), own.starts.end(), own.starts.begin());
  own.columns.resize(own.entries());
  own.values.resize(own.entries());
  for_each_row([&](Index row) {
    Index k = own.starts[row];
    for_each_column(*this, top + row, [&](Index col) {
      own.columns[k] = col;
      own.values[k++] = static_cast<Real<T>>(col == top + row ? points - 1 : -1);
    });
  });
  return {context, rows(), rows(), std::move(own)};
}

#define INSTANTIATE(T) template SparseRows<T> Laplacian::generate(const std::shared_ptr<Context>&) const;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
