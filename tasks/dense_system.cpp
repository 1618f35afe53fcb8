#include "tasks/dense_system.hpp"

#include <cmath>
#include <vector>

#include "codelets/cg_vectors.hpp"
#include "codelets/compare_mirror.hpp"
#include "codelets/symv.hpp"
#include "config/message.hpp"
#include "startile/tasks/gemm.hpp"
#include "tasks/block_preconditioner.hpp"
#include "tasks/diagnosis.hpp"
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
                                              }}) {}

  void apply(const Matrix<T>& x, Matrix<T>& y) override {
    const Index count = a_.rows().count();
    Tiles<T>& in = x.tiles();
    for (Index j = 0; j < count; ++j) {
      for (Index i = 0; i < count; ++i) {
        if (i == j || !is_read(i, j, count)) continue;
        submit<T>(symv_pair_codelet(), {}, a_(i, j), in(j), in(i), products_(i, j), products_(j, i));
      }
    }
    // The diagonal's half-size tasks go last, to fill the gaps.
    for (Index i = 0; i < count; ++i) submit<T>(symv_codelet(), {}, a_(i, i), in(i), products_(i, i));
    std::vector<Tile<T>> row(count);
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < count; ++j) row[j] = products_(i, j);
      combine<T>(1, row, 0, y.tiles()(i));
    }
  }

 private:
  Tiles<T>& a_;
  Tiles<T> products_;  // (i, j): A(i, j) x(j)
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

/// weights = Jacobi's 1 / aᵢᵢ, or 0 where aᵢᵢ is not positive; scales = √|aᵢᵢ|.
template <Scalar T>
void read_diagonal(Tiles<T>& a, Tiles<T>& weights, Tiles<Real<T>>& scales) {
  const auto read = [](In<T> tile, Out<T> weight, Out<Real<T>> scale) {
    for (int k = 0; k < tile.rows; ++k) {
      weight[k] = jacobi_weight(tile(k, k));
      scale[k] = std::sqrt(std::abs(tile(k, k)));
    }
  };
  for (Index i = 0; i < a.rows().count(); ++i) {
    submit_on_host<In<T>, Out<T>, Out<Real<T>>>("diagonal", read, a(i, i), weights(i), scales(i));
  }
}

struct Asymmetry {
  bool any = false;
  std::optional<Position> serious;
};

template <Scalar T>
Asymmetry find_asymmetry(Tiles<T>& a, Tiles<Real<T>>& scales) {
  const Index count = a.rows().count();
  Tiles<Mismatch> mismatches(a.shared_context(), one_per_tile(a.tiling()));
  for (Index j = 0; j < count; ++j) {
    for (Index i = j; i < count; ++i) {
      submit<T>(compare_mirror_codelet(), {}, a(i, j), a(j, i), scales(i), scales(j), mismatches(i, j));
      a(j, i).drop_copies();
    }
  }
  a.context().wait();
  Asymmetry own;
  mismatches.for_each_local([&](Index i, Index j) {
    if (i < j) return;
    const Mismatch mismatch = mismatches(i, j).value();
    own.any = own.any || mismatch.any != no_entry;
    if (mismatch.serious == no_entry) return;
    const auto [col, row] = std::div(static_cast<Index>(mismatch.serious), a.rows().extent(i));
    own.serious = earlier(own.serious, {a.rows().start(i) + row, a.cols().start(j) + col});
  });
  return {a.context().world().any(own.any), first_position(a.context(), own.serious)};
}

template <Scalar T>
SolveResult explain_asymmetry(const Matrix<T>& a, Position where) {
  if (std::optional<SolveResult> refusal = find_not_finite(a, "A")) return *refusal;
  const bool below =
      find_entry<T>(a, [](T value, Index row, Index col) { return row > col && value != T(0); }).has_value();
  const bool above =
      find_entry<T>(a, [](T value, Index row, Index col) { return row < col && value != T(0); }).has_value();
  const T value = a.at(where.row, where.col);
  return not_symmetric(where, value, a.at(where.col, where.row), below != above);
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

template <Scalar T>
System<T> dense_system(const Matrix<T>& a, Preconditioner preconditioner) {
  if (a.rows() != a.cols()) refuse("CG needs a square matrix, not {}x{}", a.rows(), a.cols());
  Tiles<T>& tiles = a.tiles();
  const Tiling on_diagonal{tiles.rows(), Axis(), [&tiles](Index i, Index /*j*/) { return tiles.owner(i, i); }};
  Matrix<T> weights = make_matrix<T>(tiles.shared_context(), on_diagonal);
  Tiles<Real<T>> scales(tiles.shared_context(), on_diagonal);
  read_diagonal(tiles, weights.tiles(), scales);

  const Asymmetry asymmetry = find_asymmetry(tiles, scales);
  if (asymmetry.serious) return {.refusal = explain_asymmetry(a, *asymmetry.serious)};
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
  const bool on_gpus = runtime.cuda_workers() > 0;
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
