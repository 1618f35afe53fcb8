// A product is the same in any order of its three dimensions. A rank's local array is a plain block of the matrix in
// the order of its own layout, so an operand whose orders are chosen for the product need not be copied.
#include "startile/tasks/block_cyclic.hpp"

#include <array>

#include "config/message.hpp"
#include "data/dense/cyclic_tiles.hpp"
#include "startile/tasks/plan.hpp"
#include "tasks/dense/redistribute.hpp"

namespace startile {
namespace detail {
namespace {

/// A caller's array as tiles.
template <Scalar T>
class ArrayTiles {
 public:
  ArrayTiles(const std::shared_ptr<Context>& context, const BlockCyclic<T>& array, Index edge)
      : rows_(array.rows, edge), cols_(array.cols, edge), matrix_(in_orders(context, array, rows_, cols_)) {}

  [[nodiscard]] Ordered<T> ordered() const { return {matrix_.tiles(), rows_, cols_}; }

 private:
  CyclicOrder rows_;
  CyclicOrder cols_;
  Matrix<T> matrix_;
};

/// Collective. Throws unless there is room for `bytes`, and for the tiles on their way between ranks: a window of them
/// and a few columns.
template <Scalar T>
void require_room_beside(const Tiles<T>& tiles, double bytes) {
  Context& context = tiles.context();
  const Index tile_bytes = tiles.bytes(0, 0);
  const double all = static_cast<double>(tiles.rows().size()) * static_cast<double>(tiles.cols().size()) * sizeof(T);
  const double column = static_cast<double>(tile_bytes * tiles.rows().count()) / std::sqrt(context.ranks());
  const double passing = std::min(all, static_cast<double>(context.retiring_limit(tile_bytes)) + 2 * column);
  context.memory().require_tiles(bytes + passing, static_cast<double>(tile_bytes) / sizeof(T), sizeof(T),
                                 "re-tiling a block-cyclic matrix");
}

template <Scalar T>
void copy_between(const BlockCyclic<T>& array, Tiles<T>& tiles, bool to_tiles, std::optional<Triangle> triangle) {
  check_block_cyclic(tiles.context(), array);
  if (array.rows.size != tiles.rows().size() || array.cols.size != tiles.cols().size()) {
    refuse("cannot copy between {}x{} entries of an array and a {}x{} matrix", array.rows.size, array.cols.size,
           tiles.rows().size(), tiles.cols().size());
  }
  if (array.rows.size == 0 || array.cols.size == 0) return;
  if (to_tiles) require_room_beside(tiles, 0);
  const CyclicOrder rows(tiles.rows());
  const CyclicOrder cols(tiles.cols());
  const Ordered<T> natural{tiles, rows, cols};
  const Index edge = std::min<Index>(std::max(tiles.rows().longest(), tiles.cols().longest()), 2048);
  const ArrayTiles<T> own(tiles.shared_context(), array, edge);
  to_tiles ? redistribute(own.ordered(), natural, triangle) : redistribute(natural, own.ordered(), triangle);
}

enum Dimension { along_m, along_n, along_k };

template <Scalar T>
struct CyclicOperand {
  const BlockCyclic<T>* array;
  Dimension rows;
  Dimension cols;
};

/// Tiles in an axis's own order would be slivers if its places have few indices, and unevenly spread if some have most.
bool makes_good_tiles(const CyclicAxis& axis, Index tile) {
  const Index share = axis.size / axis.places;
  return axis.places == 1 || (16 * share >= tile && 4 * longest_share(axis) <= 5 * share + 4);
}

/// The largest operands choose first. A dimension that nobody chose has its natural order.
template <Scalar T>
std::vector<CyclicOrder> choose_orders(std::array<CyclicOperand<T>, 3> operands, const std::array<Index, 3>& sizes,
                                       const std::array<Index, 3>& edges) {
  std::ranges::stable_sort(operands, std::greater(), [&](const CyclicOperand<T>& operand) {
    return static_cast<double>(sizes[operand.rows]) * static_cast<double>(sizes[operand.cols]);
  });
  std::array<std::optional<CyclicOrder>, 3> chosen;
  const auto suits = [&](Dimension along, const CyclicAxis& axis) {
    return chosen[along] ? chosen[along]->fits(axis) : makes_good_tiles(axis, edges[along]);
  };
  for (const auto& [array, rows, cols] : operands) {
    if (!suits(rows, array->rows) || !suits(cols, array->cols)) continue;
    chosen[rows].emplace(array->rows, edges[rows]);
    chosen[cols].emplace(array->cols, edges[cols]);
  }
  std::vector<CyclicOrder> orders;
  for (const Dimension along : {along_m, along_n, along_k})
    orders.push_back(chosen[along].value_or(CyclicOrder({sizes[along]}, edges[along])));
  return orders;
}

/// An operand in the product's orders: the array itself, or a copy.
template <Scalar T>
class OrderedOperand {
 public:
  OrderedOperand(const Runtime& runtime, const CyclicOperand<T>& operand, const std::vector<CyclicOrder>& orders)
      : rows_(orders[operand.rows]),
        cols_(orders[operand.cols]),
        matrix_(in_orders(runtime.context(), *operand.array, rows_, cols_)) {
    if (rows_.fits(operand.array->rows) && cols_.fits(operand.array->cols)) return;
    original_.emplace(runtime.context(), *operand.array, std::max(rows_.cuts().longest(), cols_.cuts().longest()));
  }

  [[nodiscard]] Matrix<T>& matrix() { return matrix_; }
  /// Of this rank's part of the copy.
  [[nodiscard]] double bytes() const {
    double sum = 0;
    const Tiles<T>& tiles = matrix_.tiles();
    if (original_) tiles.for_each_local([&](Index i, Index j) { sum += static_cast<double>(tiles.bytes(i, j)); });
    return sum;
  }
  void load() {
    if (original_) redistribute<T>(original_->ordered(), {matrix_.tiles(), rows_, cols_});
  }
  void store() {
    if (original_) redistribute<T>({matrix_.tiles(), rows_, cols_}, original_->ordered());
  }

 private:
  const CyclicOrder& rows_;
  const CyclicOrder& cols_;
  Matrix<T> matrix_;
  std::optional<ArrayTiles<T>> original_;
};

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
void copy(const BlockCyclic<T>& x, Matrix<T>& y, std::optional<Triangle> triangle) {
  detail::copy_between(x, y.tiles(), true, triangle);
}

template <Scalar T>
void copy(const Matrix<T>& x, const BlockCyclic<T>& y, std::optional<Triangle> triangle) {
  detail::copy_between(y, x.tiles(), false, triangle);
}

template <Scalar T>
void gemm(const Runtime& runtime, std::type_identity_t<T> alpha, const BlockCyclic<T>& a, Op op_a,
          const BlockCyclic<T>& b, Op op_b, std::type_identity_t<T> beta, const BlockCyclic<T>& c, Index tile) {
  using namespace detail;
  const GemmShape shape = checked_shape(*runtime.context(), a, op_a, b, op_b, c);
  if (shape.m == 0 || shape.n == 0) return;
  tile = plan_gemm<T>(runtime, shape, {tile, {c.rows.places, c.cols.places}}).layout.tile;
  const std::array<CyclicOperand<T>, 3> operands{
      {{&c, along_m, along_n},
       {&a, op_a == Op::none ? along_m : along_k, op_a == Op::none ? along_k : along_m},
       {&b, op_b == Op::none ? along_k : along_n, op_b == Op::none ? along_n : along_k}}};
  const std::vector<CyclicOrder> orders = choose_orders(operands, {shape.m, shape.n, shape.k}, {tile, tile, tile});
  OrderedOperand<T> result(runtime, operands[0], orders);
  OrderedOperand<T> left(runtime, operands[1], orders);
  OrderedOperand<T> right(runtime, operands[2], orders);
  require_room_beside((shape.k > shape.n ? left : result).matrix().tiles(),
                      result.bytes() + left.bytes() + right.bytes());

  if (beta != T(0)) result.load();
  if (alpha != T(0)) {
    left.load();
    right.load();
  }
  gemm<T>(alpha, {left.matrix(), op_a}, {right.matrix(), op_b}, beta, result.matrix());
  result.store();
}

#define INSTANTIATE(T)                                                                              \
  template void copy(const BlockCyclic<T>&, Matrix<T>&, std::optional<Triangle>);                   \
  template void copy(const Matrix<T>&, const BlockCyclic<T>&, std::optional<Triangle>);             \
  template void gemm<T>(const Runtime&, T, const BlockCyclic<T>&, Op, const BlockCyclic<T>&, Op, T, \
                        const BlockCyclic<T>&, Index);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
