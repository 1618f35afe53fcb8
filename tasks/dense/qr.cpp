#include "tasks/dense/qr.hpp"

#include <list>

#include "codelets/dense/qr.hpp"
#include "config/message.hpp"
#include "config/timeline/timeline.hpp"
#include "tasks/dense/panel.hpp"
#include "tasks/dense/triangular.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile {
namespace detail {
namespace {

using Group = ReductionTree::Group;

/// A group's Q = I − V T Vᴴ, ready to be applied.
template <Scalar T>
class BlockReflector {
 public:
  /// V shares its first tile with R, and in a group of triangles the others with their leaves' V. Those are copied.
  BlockReflector(const Group& group, Tiles<T>& a, Tiles<T>& blocks) : group_(group), t_(blocks(group.number, group.k)) {
    for (const Index i : group.rows) {
      Tile<T>& v = v_.emplace_back(a(i, group.k));
      const bool is_head = i == group.rows.front();
      if (group.is_leaf && !is_head) continue;
      const Tile<T> copy = *copies_.emplace_back(a, v.rows(), v.cols(), v.owner());
      copy_tile(v, copy,
                !is_head        ? Part::upper
                : group.is_leaf ? Part::below_diagonal
                                : Part::none,
                is_head ? Rest::identity : Rest::zeros);
      v = copy;
    }
  }

  /// Submits B = op(Q) B for column j of B.
  void apply(Op op, Tiles<T>& b, Index j) {
    const auto under = [](const Tile<T>& tile, Op view) { return Tile<T>{tile, view}; };
    const Tile<T> head = b(group_.rows.front(), j);
    const bool narrow = is_narrow(head.cols(), t_.cols());
    SpareTile<T> sum(b, t_.cols(), head.cols(), head.owner());
    SpareTile<T> weights(b, t_.cols(), head.cols(), head.owner());
    for (std::size_t n = 0; n < v_.size(); ++n)
      multiply_tiles<T>(1, under(v_[n], Op::adjoint), b(group_.rows[n], j), n == 0 ? 0 : 1, *sum, narrow);
    multiply_tiles<T>(1, under(t_, op), *sum, 0, *weights, narrow);
    for (std::size_t n = 0; n < v_.size(); ++n) {
      multiply_tiles<T>(-1, v_[n], *weights, 1, b(group_.rows[n], j), narrow);
      b.drop_copies(group_.rows[n], j);
    }
  }

  void drop_copies() {
    for (const Tile<T>& v : v_) v.drop_copies();
    t_.drop_copies();
  }

 private:
  const Group& group_;
  Tile<T> t_;
  std::list<SpareTile<T>> copies_;
  std::vector<Tile<T>> v_;
};

Index tallest_panel(const TileStore& a) {
  return std::max(a.cols().longest(), std::min(a.rows().size(), tiles_per_group * a.rows().longest()));
}

/// Overwrites A with R and the V of each group. Stacked triangles give a V of triangles, which take their places.
template <Scalar T>
void triangularise(Tiles<T>& a, const ReductionTree& tree, Tiles<T>& blocks, SweepMonitor& monitor) {
  Sweep sweep(Sweep::columns, {a}, diagonal_axis(a), TileView(a), TileView(a), &monitor);
  sweep.leave_room_for(std::min(tiles_per_group, a.rows().count()));
  sweep.run([&](Index k) {
    for (const Group& group : tree.groups_of(k)) {
      sweep.panel([&](Index /*k*/, Index /*k*/) {
        std::vector<Tile<T>> column;
        for (const Index i : group.rows) column.push_back(a(i, k));
        Panel<T> panel(column, group.is_leaf ? Part::all : Part::upper, a.cols().extent(k), tallest_panel(a));
        submit<T>(geqrt_codelet(), panel.size(), panel.tile(), blocks(group.number, k));
        panel.put_back();
      });
      std::optional<BlockReflector<T>> q;
      sweep.each_column([&](Index /*k*/, Index j) { (q ? *q : q.emplace(group, a, blocks)).apply(Op::adjoint, a, j); });
    }
  });
}

}  // namespace

template <Scalar T>
Reflectors<T> factor_qr(Matrix<T>& a, CheckpointStore* checkpoint) {
  const TracedPhase phase("qr");
  check_square_tiles(a.tiles(), "QR");
  const ReductionTree tree(a.tiles());
  Reflectors<T> reflectors{make_matrix<T>(a.tiles().shared_context(), tree.blocks())};
  if (tree.groups().empty()) return reflectors;
  require_room_for_panel(a.tiles(), tallest_panel(a.tiles()), "QR");
  SweepProgress unheard;
  SweepMonitor monitor(Sweep::columns, a.tiles(), checkpoint, "qr", unheard);
  monitor.keep_with_panels("t", reflectors.blocks.tiles(), std::bind_front(&ReductionTree::panel_of, &tree));
  triangularise(a.tiles(), tree, reflectors.blocks.tiles(), monitor);
  reflectors.blocks.tiles().drop_copies();
  if (checkpoint != nullptr) monitor.finish();
  return reflectors;
}

template <Scalar T>
void copy_corner(const Matrix<T>& from, Matrix<T>& to, Part part) {
  for (Index j = 0; j < to.tile_cols(); ++j) {
    for (Index i = 0; i < to.tile_rows(); ++i) {
      const Tile<T> source = from.tiles()(i, j);
      const Tile<T> goal = to.tiles()(i, j);
      const bool is_shared = i < from.tile_rows() && j < from.tile_cols() && (part == Part::all || i <= j);
      if (!is_shared || source.rows() < goal.rows() || source.cols() < goal.cols()) combine<T>(0, {}, 0, goal);
      if (is_shared) copy_tile(source, goal, i == j ? part : Part::all, Rest::zeros), source.drop_copies();
    }
  }
}

}  // namespace detail

template <Scalar T>
Reflectors<T> qr(Matrix<T>& a) {
  return detail::factor_qr(a, nullptr);
}

template <Scalar T>
void apply_q(const Matrix<T>& factors, const Reflectors<T>& reflectors, Op op, Matrix<T>& b) {
  using namespace detail;
  check_right_side(factors, factors.tiles().rows(), b);
  const ReductionTree tree(factors.tiles());
  Tiles<T>& blocks = reflectors.blocks.tiles();
  if (blocks.rows() != tree.blocks().rows || blocks.cols() != tree.blocks().cols)
    refuse("these reflectors are of a matrix with another shape or tile edge");
  if (is_complex<T> && op == Op::transpose)
    refuse("a complex Q can be applied as it is or as its adjoint, not transposed");
  const std::vector<Group>& groups = tree.groups();
  for (std::size_t n = 0; n < groups.size() && b.cols() > 0; ++n) {
    BlockReflector<T> q(groups[op == Op::none ? groups.size() - 1 - n : n], factors.tiles(), blocks);
    for (Index j = 0; j < b.tile_cols(); ++j) q.apply(op, b.tiles(), j);
    q.drop_copies();
  }
}

template <Scalar T>
void qr_solve(const Matrix<T>& factors, const Reflectors<T>& reflectors, Op op, Matrix<T>& b, Matrix<T>& x) {
  using namespace detail;
  if (factors.rows() < factors.cols())
    refuse("the columns of {}x{} cannot be independent; factor its adjoint", factors.rows(), factors.cols());
  const TileView<T> a(factors.tiles(), op);
  check_right_side(factors, a.rows(), b);
  check_right_side(factors, a.cols(), x, "solution");
  if (&x == &b || x.tiles().cols() != b.tiles().cols())
    refuse("the solution and the right-hand side must be two matrices, with the same columns and tile edge");
  op == Op::none ? apply_q(factors, reflectors, Op::adjoint, b)
                 : triangular_solve<T>({factors, op}, Triangle::upper, b);
  copy_corner(b, x);
  op == Op::none ? triangular_solve<T>(factors, Triangle::upper, x) : apply_q(factors, reflectors, Op::none, x);
}

#define INSTANTIATE(T)                                                            \
  template Reflectors<T> detail::factor_qr(Matrix<T>&, detail::CheckpointStore*); \
  template void detail::copy_corner(const Matrix<T>&, Matrix<T>&, detail::Part);  \
  template Reflectors<T> qr(Matrix<T>&);                                          \
  template void apply_q(const Matrix<T>&, const Reflectors<T>&, Op, Matrix<T>&);  \
  template void qr_solve(const Matrix<T>&, const Reflectors<T>&, Op, Matrix<T>&, Matrix<T>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
