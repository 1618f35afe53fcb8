#include "tasks/dense_system.hpp"

#include <cmath>
#include <vector>

#include "codelets/cg_vectors.hpp"
#include "codelets/symv.hpp"
#include "config/message.hpp"
#include "startile/tasks/gemm.hpp"
#include "tasks/block_preconditioner.hpp"
#include "tasks/dense_symmetry.hpp"
#include "tasks/submit.hpp"
#include "tasks/vectors.hpp"

namespace startile::detail {
namespace {

/// Of each tile and its mirror, one is read: the half ring below the diagonal, wrapping round to the top.
/// Unlike a triangle, that gives every row and column of tiles, and so every rank, the same work.
bool is_read(Index i, Index j, Index count) {
  const Index below = (i - j + count) % count;
  return 2 * below < count || (2 * below == count && i > j);
}

/// y = A x, reading n²/2 entries. A's tiles never move: pieces of x go to them, and their products to y's owners.
template <Scalar T>
class HermitianOperator final : public Operator<T> {
 public:
  explicit HermitianOperator(Tiles<T>& a)
      : a_(a), products_(a.shared_context(), {a.rows(), Axis(a.cols().count()), [&a](Index i, Index j) {
                                                return is_read(i, j, a.rows().count()) ? a.owner(i, j) : a.owner(j, i);
                                              }}) {
    const Index count = a.rows().count();
    for (Index j = 0; j < count; ++j) {
      for (Index i = 0; i < count; ++i) {
        if (i != j && is_read(i, j, count)) order_.push_back({i, j});
      }
    }
    // The diagonal's half-size tasks go last, to fill the gaps.
    for (Index i = 0; i < count; ++i) order_.push_back({i, i});
  }

  void apply(const Matrix<T>& x, Matrix<T>& y) override {
    const Index count = a_.rows().count();
    Tiles<T>& in = x.tiles();
    for (const auto& [i, j] : order_) {
      if (i == j) {
        submit<T>(symv_codelet(), {}, a_(i, i), in(i), products_(i, i));
      } else {
        submit<T>(symv_pair_codelet(), {}, a_(i, j), in(j), in(i), products_(i, j), products_(j, i));
      }
    }
    // Where not all tiles fit, the next product starts with those that are still at hand.
    if (a_.context().room_for_tiles() > 0) std::reverse(order_.begin(), order_.end());
    std::vector<Tile<T>> row(count);
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < count; ++j) row[j] = products_(i, j);
      combine<T>(1, row, 0, y.tiles()(i));
    }
  }

 private:
  Tiles<T>& a_;
  Tiles<T> products_;  // (i, j): A(i, j) x(j)
  std::vector<Position> order_;
};

/// y = A x from all of A.
template <Scalar T>
class GeneralOperator final : public Operator<T> {
 public:
  explicit GeneralOperator(const Matrix<T>& a) : a_(a) {}

  void apply(const Matrix<T>& x, Matrix<T>& y) override { gemm<T>(1, a_, x, 0, y, GemmAlgorithm::stationary_a); }

 private:
  const Matrix<T>& a_;
};

/// weights = Jacobi's 1 / aᵢᵢ, or 0 where aᵢᵢ is not positive.
template <Scalar T>
void read_diagonal(Tiles<T>& a, Tiles<T>& weights) {
  const auto read = [](In<T> tile, Out<T> weight) {
    for (int k = 0; k < tile.rows; ++k) weight[k] = jacobi_weight(tile(k, k));
  };
  for (Index i = 0; i < a.rows().count(); ++i) submit_on_host<In<T>, Out<T>>("diagonal", read, a(i, i), weights(i));
}

template <Scalar T>
void add_tile_preconditioner(System<T>& system, Tiles<T>& a, Preconditioner kind) {
  double entries = 0;
  for (Index i = 0; i < a.rows().count(); ++i) entries += a.is_local(i, i) ? std::pow(a.rows().extent(i), 2) / 2 : 0;
  a.context().memory().require(entries * 2 * (sizeof(T) + sizeof(int)), "the matrix with its preconditioner");
  std::vector<LowerTriangle<T>> lowers(a.rows().count());
  for (Index i = 0; i < a.rows().count(); ++i) {
    submit_on_host<In<T>>(
        "lower", [&lower = lowers[i]](In<T> tile) { lower = lower_triangle<T>(tile); }, a(i, i));
  }
  a.context().wait();
  add_block_preconditioner<T>(system, a.shared_context(), kind, [&](Index i) { return std::move(lowers[i]); });
}

}  // namespace

void check_dense_preconditioner(const Context& context, Preconditioner kind) {
  if (context.scratch() == nullptr || kind == Preconditioner::none || kind == Preconditioner::jacobi) return;
  refuse("sgs and ic0 cannot spill their factors; under a memory cap, take jacobi");
}

template <Scalar T>
System<T> dense_system(const Matrix<T>& a, Preconditioner preconditioner) {
  check_dense_preconditioner(a.tiles().context(), preconditioner);
  if (a.rows() != a.cols()) refuse("CG needs a square matrix, not {}x{}", a.rows(), a.cols());
  Tiles<T>& tiles = a.tiles();
  const Tiling on_diagonal{tiles.rows(), Axis(), [&tiles](Index i, Index /*j*/) { return tiles.owner(i, i); }};
  Matrix<T> weights = make_matrix<T>(tiles.shared_context(), on_diagonal);
  read_diagonal(tiles, weights.tiles());

  const Asymmetry asymmetry = find_asymmetry(a);
  if (asymmetry.serious) return {.refusal = asymmetry.refusal};
  if (const auto bad = find_entry<T>(weights, [](T weight, Index /*row*/, Index /*col*/) { return weight == T(0); })) {
    return {.refusal = bad_diagonal(bad->row, a.at(bad->row, bad->row))};
  }

  const auto n = static_cast<double>(a.rows());
  System<T> system{.vectors = on_diagonal,
                   .a = std::make_shared<HermitianOperator<T>>(tiles),
                   .repeatable = true,
                   .storage = "dense",
                   .matrix_bytes = n * (n + 1) / 2 * sizeof(T)};
  if (asymmetry.any) system.exact_a = std::make_shared<GeneralOperator<T>>(a);
  if (preconditioner == Preconditioner::jacobi) system.weights = std::move(weights);
  if (preconditioner == Preconditioner::sgs || preconditioner == Preconditioner::ic0) {
    add_tile_preconditioner(system, tiles, preconditioner);
  }
  return system;
}

Index dense_system_tile(const Runtime& runtime, Index n) {
  const bool on_gpus = runtime.context()->all_keep_to_gpus();
  // About 16 tasks for each CPU worker, each long enough to dwarf its overhead, and the same rows for each rank.
  // A GPU's tasks are so brief that it gets as few as will share the work evenly.
  const double per_side =
      on_gpus ? std::max(1.0, std::sqrt(8.0 * (runtime.cuda_workers() - 1))) : std::sqrt(32.0 * runtime.cpu_workers());
  const Index edge = std::clamp<Index>(std::lround(static_cast<double>(n) / per_side), 512, on_gpus ? 8192 : 4096);
  const Index grid_rows = checked_layout(0, 0, {}, 1, runtime.ranks()).grid.rows;
  const Index cuts = ceil_div(ceil_div(n, edge), grid_rows) * grid_rows;
  return n <= edge ? edge : ceil_div<Index>(ceil_div(n, cuts), 16) * 16;
}

double dense_system_bytes(const Runtime& runtime, Index n, const Layout& layout, std::size_t element_size) {
  const auto share = [&](Index cols) { return local_bytes(n, cols, layout, element_size, runtime.rank()); };
  const double products = share(1) * static_cast<double>(ceil_div(n, layout.tile));
  const Index edge = std::min(n, layout.tile);
  const Index mirrors = runtime.context()->retiring_limit(edge * edge * static_cast<Index>(element_size));
  return share(n) + products + solver_vectors(CgVariant::pipelined) * share(1) +
         (runtime.ranks() > 1 ? static_cast<double>(mirrors) : 0);
}

#define INSTANTIATE(T) template System<T> dense_system(const Matrix<T>&, Preconditioner);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
