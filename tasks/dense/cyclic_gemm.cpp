// A product is the same in any order of its three dimensions. A rank's local array is a plain block of the matrix in
// the order of its own layout, so an operand whose orders are chosen for the product need not be copied. The others are
// copied slab by slab of the inner dimension, so that little memory is needed.
#include <array>
#include <deque>

#include "config/message.hpp"
#include "config/timeline/timeline.hpp"
#include "startile/tasks/block_cyclic.hpp"
#include "startile/tasks/plan.hpp"
#include "startile/tasks/vectors.hpp"
#include "tasks/dense/gemm_plan.hpp"
#include "tasks/dense/redistribute.hpp"

namespace startile {
namespace detail {
namespace {

enum Dimension { along_m, along_n, along_k };

/// A part of a product's inner dimension.
CyclicAxis slab_of(CyclicAxis axis, Index first, Index depth) {
  axis.start += first;
  axis.size = std::min(depth, axis.size - first);
  return axis;
}

template <Scalar T>
struct CyclicOperand {
  BlockCyclic<T> array;
  Dimension rows;
  Dimension cols;

  [[nodiscard]] CyclicOperand slab(Index first, Index depth) const {
    CyclicOperand part = *this;
    CyclicAxis& inner = rows == along_k ? part.array.rows : part.array.cols;
    inner = slab_of(inner, first, depth);
    return part;
  }
};

/// Tiles in an axis's own order would be slivers if its places have few indices, and unevenly spread if some have most.
bool makes_good_tiles(const CyclicAxis& axis, Index edge) {
  const Index share = axis.size / axis.places;
  return axis.places == 1 || (16 * share >= edge && 4 * longest_share(axis) <= 5 * share + 4);
}

/// For each dimension, the axis whose order it takes. The largest operands choose first. A dimension that nobody chose
/// has its natural order.
template <Scalar T>
std::array<CyclicAxis, 3> choose_axes(std::array<const CyclicOperand<T>*, 3> operands, const GemmShape& shape,
                                      Index edge) {
  std::ranges::stable_sort(operands, std::greater(), [](const CyclicOperand<T>* operand) {
    return static_cast<double>(operand->array.rows.size) * static_cast<double>(operand->array.cols.size);
  });
  std::array<CyclicAxis, 3> axes{{{shape.m}, {shape.n}, {shape.k}}};
  std::array<bool, 3> is_chosen{};
  const auto suits = [&](Dimension along, const CyclicAxis& axis) {
    return is_chosen[along] ? are_dealt_alike(axes[along], axis) : makes_good_tiles(axis, edge);
  };
  for (const CyclicOperand<T>* operand : operands) {
    const auto& [array, rows, cols] = *operand;
    if (!suits(rows, array.rows) || !suits(cols, array.cols)) continue;
    std::tie(axes[rows], axes[cols]) = std::pair{array.rows, array.cols};
    is_chosen[rows] = is_chosen[cols] = true;
  }
  return axes;
}

/// An operand in the product's orders: the array itself, or a copy.
template <Scalar T>
class OrderedOperand {
 public:
  OrderedOperand(const Runtime& runtime, const CyclicOperand<T>& operand, const std::array<CyclicOrder, 3>& orders)
      : tiles_(runtime.context(), operand.array, orders[operand.rows], orders[operand.cols]) {
    const Tiles<T>& tiles = matrix().tiles();
    const Index edge = std::max(tiles.rows().longest(), tiles.cols().longest());
    if (!tiles_.is_in_place()) original_.emplace(runtime.context(), operand.array, edge);
  }

  [[nodiscard]] Matrix<T>& matrix() { return tiles_.matrix(); }
  [[nodiscard]] bool is_in_place() const { return !original_; }
  /// Of this rank's tiles.
  [[nodiscard]] double bytes() {
    double sum = 0;
    matrix().tiles().for_each_local(
        [&](Index i, Index j) { sum += static_cast<double>(matrix().tiles().bytes(i, j)); });
    return sum;
  }
  void load() {
    if (original_) redistribute(original_->ordered(), tiles_.ordered());
  }
  void store() {
    if (original_) redistribute(tiles_.ordered(), original_->ordered());
  }
  /// Frees a copy, and waits if that leaves too much memory in use. An operand in place waits when it is destroyed.
  void release() {
    if (original_) matrix().tiles().for_each_local([&](Index i, Index j) { matrix().tiles().discard(i, j); });
  }

 private:
  CyclicTiles<T> tiles_;
  std::optional<CyclicTiles<T>> original_;
};

/// How the inner dimension is cut.
struct Slabs {
  GemmAlgorithm algorithm;
  Index edge;
  Index depth;
};

/// A slab has a tile for each place. Where the owners of the factors multiply, it must keep them all busy: it has two
/// tiles for each worker, and whole rounds of the inner axis's blocks.
Slabs choose_slabs(const Runtime& runtime, const std::array<CyclicOrder, 3>& orders, const CyclicAxis& inner,
                   const Layout& layout, bool is_tile_chosen) {
  const GemmAlgorithm algorithm =
      choose_algorithm(orders[along_m].cuts(), orders[along_n].cuts(), orders[along_k].cuts());
  if (runtime.ranks() == 1) return {algorithm, layout.tile, inner.size};
  const Index places = std::max(layout.grid.rows, layout.grid.cols);
  if (algorithm != GemmAlgorithm::stationary_c) {
    // Each product is sent and added, so it should be of long tiles.
    const Index width = std::max(orders[along_m].cuts().longest(), orders[along_n].cuts().longest());
    const Index edge = std::max(layout.tile, is_tile_chosen ? (1 << 20) / width : 0);
    const Index round = inner.places > 1 ? inner.places * std::min(inner.block, inner.size) : 1;
    return {algorithm, edge,
            ceil_div(edge * places * ceil_div<Index>(2 * runtime.cpu_workers(), places), round) * round};
  }
  // A CPU's kernels take a few hundred inner indices at a time anyway.
  const Index edge = runtime.cuda_workers() > 0 ? layout.tile : std::min<Index>(layout.tile, 256);
  return {algorithm, edge, edge * places};
}

template <Scalar T>
GemmShape checked_shape(const Context& context, const BlockCyclic<T>& a, Op op_a, const BlockCyclic<T>& b, Op op_b,
                        const BlockCyclic<T>& c) {
  for (const BlockCyclic<T>* array : {&a, &b, &c}) check_block_cyclic(context, *array);
  const auto shape = [](const BlockCyclic<T>& x, Op op) {
    return op == Op::none ? std::pair{x.rows.size, x.cols.size} : std::pair{x.cols.size, x.rows.size};
  };
  const auto [m, k] = shape(a, op_a);
  const auto [inner, n] = shape(b, op_b);
  if (inner != k || c.rows.size != m || c.cols.size != n)
    refuse("cannot multiply {}x{} by {}x{} into {}x{}", m, k, inner, n, c.rows.size, c.cols.size);
  return {m, n, k, op_a, op_b};
}

}  // namespace
}  // namespace detail

template <Scalar T>
void gemm(const Runtime& runtime, std::type_identity_t<T> alpha, const BlockCyclic<T>& a, Op op_a,
          const BlockCyclic<T>& b, Op op_b, std::type_identity_t<T> beta, const BlockCyclic<T>& c, Index tile) {
  using namespace detail;
  Context& context = *runtime.context();
  const GemmShape shape = checked_shape(context, a, op_a, b, op_b, c);
  if (shape.m == 0 || shape.n == 0) return;
  const TracedPhase phase("gemm");
  const Layout layout = plan_gemm<T>(runtime, shape, {tile, {c.rows.places, c.cols.places}}).layout;
  const CyclicOperand<T> whole_a{a, op_a == Op::none ? along_m : along_k, op_a == Op::none ? along_k : along_m};
  const CyclicOperand<T> whole_b{b, op_b == Op::none ? along_k : along_n, op_b == Op::none ? along_n : along_k};
  const CyclicOperand<T> whole_c{c, along_m, along_n};
  const std::array<CyclicAxis, 3> axes = choose_axes<T>({&whole_c, &whole_a, &whole_b}, shape, layout.tile);
  std::array orders{CyclicOrder(axes[along_m], layout.tile), CyclicOrder(axes[along_n], layout.tile),
                    CyclicOrder(axes[along_k], layout.tile)};
  const Slabs slabs = choose_slabs(runtime, orders, axes[along_k], layout, tile == 0);

  OrderedOperand<T> result(runtime, whole_c, orders);
  const auto depth = static_cast<double>(std::min(slabs.depth, shape.k));
  const double slab_bytes = static_cast<double>(shape.m + shape.n) * depth * sizeof(T) / runtime.ranks();
  const double passing = runtime.ranks() > 1 ? 4 * slab_bytes + static_cast<double>(context.retiring_limit(0)) : 0;
  context.memory().require_tiles((result.is_in_place() ? 0 : result.bytes()) + passing, 1, sizeof(T),
                                 "a product of block-cyclic matrices");

  if (beta != T(0)) result.load();
  if (alpha == T(0) || shape.k == 0) scale(beta, result.matrix());
  std::deque<OrderedOperand<T>> factors;
  for (Index first = 0; alpha != T(0) && first < shape.k; first += slabs.depth) {
    orders[along_k] = CyclicOrder(slab_of(axes[along_k], first, slabs.depth), slabs.edge);
    OrderedOperand<T>& left = factors.emplace_back(runtime, whole_a.slab(first, slabs.depth), orders);
    OrderedOperand<T>& right = factors.emplace_back(runtime, whole_b.slab(first, slabs.depth), orders);
    left.load();
    right.load();
    gemm<T>(alpha, {left.matrix(), op_a}, {right.matrix(), op_b}, first == 0 ? beta : T(1), result.matrix(),
            slabs.algorithm);
    for (; factors.size() > 2; factors.pop_front()) factors.front().release();
  }
  result.store();
}

#define INSTANTIATE(T)                                                                              \
  template void gemm<T>(const Runtime&, T, const BlockCyclic<T>&, Op, const BlockCyclic<T>&, Op, T, \
                        const BlockCyclic<T>&, Index);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
