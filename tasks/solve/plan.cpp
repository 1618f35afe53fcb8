#include "startile/tasks/plan.hpp"

#include <cmath>

#include "tasks/dense/blocking.hpp"
#include "tasks/dense/reduction_tree.hpp"
#include "tasks/krylov/cg.hpp"
#include "tasks/krylov/driver.hpp"
#include "tasks/solve/dense_system.hpp"

namespace startile {
namespace detail {
namespace {

Index dense_system_tile(const Runtime& runtime, Index n) {
  const bool on_gpus = runtime.context()->all_keep_to_gpus();
  // About 16 tasks for each CPU worker, each long enough to dwarf its overhead, and the same rows for each rank.
  // A GPU's tasks are so brief that it gets as few as will share the work evenly.
  const double per_side =
      on_gpus ? std::max(1.0, std::sqrt(8.0 * (runtime.cuda_workers() - 1))) : std::sqrt(32.0 * runtime.cpu_workers());
  const Index even = std::lround(static_cast<double>(n) / per_side);
  // Below an edge of 1024 a task's overhead shows, so a CPU worker then makes do with as few as 4.
  const Index least = on_gpus ? 512 : std::clamp<Index>(2 * even, 512, 1024);
  const Index edge = std::clamp<Index>(even, least, on_gpus ? 8192 : 4096);
  const Index grid_rows = checked_layout(0, 0, {}, 1, runtime.ranks()).grid.rows;
  const Index cuts = ceil_div(ceil_div(n, edge), grid_rows) * grid_rows;
  return n <= edge ? edge : ceil_div<Index>(ceil_div(n, cuts), 16) * 16;
}

/// For A and for solving with it, apart from b and x.
double dense_system_bytes(const Runtime& runtime, Index n, Index columns, const Layout& layout,
                          std::size_t element_size) {
  const auto share = [&](Index cols) { return local_bytes(n, cols, layout, element_size, runtime.rank()); };
  const double products = share(1) * static_cast<double>(ceil_div(n, layout.tile));
  const Index edge = std::min(n, layout.tile);
  const Index mirrors = runtime.context()->retiring_limit(edge * edge * static_cast<Index>(element_size));
  const bool in_groups = n >= least_order_for_groups && columns >= least_group;
  const auto group = static_cast<double>(in_groups ? std::min(columns, largest_group) : 1);
  return share(n) + group * (products + solver_vectors(CgVariant::pipelined) * share(1)) +
         (runtime.ranks() > 1 ? static_cast<double>(mirrors) : 0);
}

Index cholesky_tile(const Runtime& runtime, Index n, std::size_t element_size) {
  const bool on_gpus = runtime.context()->all_keep_to_gpus();
  // Large tiles multiply faster, but the tasks that can run at once grow with the square of the tiles to a side.
  const double per_side = on_gpus ? 4 * std::sqrt(runtime.cuda_workers()) : 7.5 * std::sqrt(runtime.cpu_workers());
  const Index largest = tile_that_fits(*runtime.context(), on_gpus ? 8192 : 2048, element_size);
  const Index edge =
      std::min(largest, std::max<Index>(on_gpus ? 2048 : 256, std::lround(static_cast<double>(n) / per_side)));
  return n <= edge
             ? edge
             : std::min(largest,
                        ceil_div<Index>(ceil_div(n, std::max(ceil_div(n, largest), (n + edge / 2) / edge)), 32) * 32);
}

/// Of this rank's tiles on and below the diagonal, and of those passing through.
double cholesky_bytes(const Runtime& runtime, Index n, const Layout& layout, std::size_t element_size) {
  const double square = local_bytes(n, n, layout, element_size, runtime.rank());
  const double column = static_cast<double>(n) * static_cast<double>(std::min(n, layout.tile) * element_size);
  return std::min(square, square / 2 + column) + (runtime.ranks() > 1 ? 3 * column : 0);
}

/// For LU and QR. One task factors a whole panel, so tiles are smaller than Cholesky's. Where memory is short, three
/// panels and a few tiles must fit.
Index stacking_tile(const Runtime& runtime, Index rows, Index cols, Method method, std::size_t element_size) {
  const Index order = std::min(rows, cols);
  const Index length = std::max(rows, cols);
  const Context& context = *runtime.context();
  const bool by_qr = method == Method::qr || order != length;
  Index tile = cholesky_tile(runtime, length, element_size);
  if (!context.all_keep_to_gpus()) {
    // A later column has more work, so each column of the grid needs many of them to come out even.
    const Index grid_cols = checked_layout(0, 0, {}, 1, runtime.ranks()).grid.rows;
    const Index even = std::clamp<Index>(ceil_div(order, 11 * grid_cols * 64) * 64, 256, 768);
    const bool is_narrow = method != Method::qr && order <= 512;  // then the normal equations come first
    tile = std::min(tile, !by_qr ? even : is_narrow ? 1024 : 512);
  }
  const auto fits = [&] {
    const Index height = by_qr ? std::min(length, tiles_per_group * tile) : length;
    const double entries = static_cast<double>(height + 3 * tile) * static_cast<double>(std::min(tile, order));
    const auto room = static_cast<double>(context.room_for_tiles());
    return entries < 0x1p30 && (room == 0 || 3 * entries * static_cast<double>(element_size) <= room);
  };
  while (tile > 16 && !fits()) tile = (tile - 1) / (tile > 256 ? 64 : 16) * (tile > 256 ? 64 : 16);
  return tile;
}

/// One panel for a matrix that fits a core's cache, and otherwise about eight for each worker.
Index panel_tile(const Runtime& runtime, Index rows, Index cols) {
  const double entries = static_cast<double>(rows) * static_cast<double>(cols);
  if (entries <= 1 << 18) return std::max<Index>({512, rows, cols});
  if (runtime.context()->all_keep_to_gpus()) return 8192;
  return std::clamp<Index>(std::lround(std::sqrt(entries / 8 / runtime.cpu_workers()) / 16) * 16, 256, 2048);
}

/// Counts b and x. `tile` is for a wish that names none.
Plan plan_of_solve(const Runtime& runtime, Index rows, Index cols, Index columns, Layout wish, Index tile,
                   std::size_t element_size) {
  if (wish.tile == 0) wish.tile = tile_that_fits(*runtime.context(), tile, element_size);
  Plan plan{wish};
  for (const Index height : {rows, cols}) {
    plan.layout = checked_layout(height, columns, plan.layout, element_size, runtime.ranks());
    plan.bytes += local_bytes(height, columns, plan.layout, element_size, runtime.rank());
  }
  return plan;
}

}  // namespace
}  // namespace detail

template <Scalar T>
Plan plan_cg(const Runtime& runtime, Index n, Index columns, const Layout& wish, Preconditioner preconditioner) {
  detail::check_dense_preconditioner(*runtime.context(), preconditioner);
  Plan plan = detail::plan_of_solve(runtime, n, n, columns, wish, detail::dense_system_tile(runtime, n), sizeof(T));
  plan.layout = detail::checked_layout(n, n, plan.layout, sizeof(T), runtime.ranks());
  plan.bytes += detail::dense_system_bytes(runtime, n, columns, plan.layout, sizeof(T));
  return plan;
}

template <Scalar T>
Plan plan_cholesky(const Runtime& runtime, Index n, Index columns, const Layout& wish, bool whole) {
  Layout layout{wish.tile != 0 ? wish.tile : detail::cholesky_tile(runtime, n, sizeof(T)), wish.grid};
  layout = detail::checked_layout(n, n, layout, sizeof(T), runtime.ranks());
  // A row's work grows down the triangle, but a column's peaks in the middle, so columns deal out more evenly.
  if (wish.grid.rows == 0) std::swap(layout.grid.rows, layout.grid.cols);
  Plan plan = detail::plan_of_solve(runtime, n, n, columns, layout, 0, sizeof(T));
  plan.bytes += std::max(detail::cholesky_bytes(runtime, n, layout, sizeof(T)),
                         whole ? detail::local_bytes(n, n, layout, sizeof(T), runtime.rank()) : 0);
  return plan;
}

template <Scalar T>
Plan plan_factors(const Runtime& runtime, Index rows, Index cols, Index columns, const Layout& wish, Method method) {
  const Index tile = method == Method::cholesky ? detail::cholesky_tile(runtime, rows, sizeof(T))
                                                : detail::stacking_tile(runtime, rows, cols, method, sizeof(T));
  Plan plan = detail::plan_of_solve(runtime, rows, cols, columns, wish, tile, sizeof(T));
  Layout layout = detail::checked_layout(rows, cols, plan.layout, sizeof(T), runtime.ranks());
  // Pivots and reflectors run down the columns, so those are spread over few ranks, unless A has too few of them.
  const int ranks = runtime.ranks();
  const bool is_thin =
      std::min(rows, cols) < 2 * layout.grid.rows * layout.tile && std::max(rows, cols) >= 4 * std::min(rows, cols);
  if (wish.grid.rows == 0)
    layout.grid = !is_thin ? Grid{layout.grid.cols, layout.grid.rows} : rows > cols ? Grid{ranks, 1} : Grid{1, ranks};
  plan = detail::plan_of_solve(runtime, rows, cols, columns, layout, 0, sizeof(T));
  plan.bytes += detail::local_bytes(rows, cols, layout, sizeof(T), runtime.rank());
  return plan;
}

template <Scalar T>
Plan plan_cgls(const Runtime& runtime, Index rows, Index cols, Index columns, const Layout& wish) {
  Plan plan =
      detail::plan_of_solve(runtime, rows, cols, columns, wish, detail::panel_tile(runtime, rows, cols), sizeof(T));
  plan.layout = detail::checked_layout(rows, cols, plan.layout, sizeof(T), runtime.ranks());
  plan.bytes += detail::local_bytes(rows, cols, plan.layout, sizeof(T), runtime.rank());
  return plan;
}

template <Scalar T>
Plan plan_beside_sparse(const Runtime& runtime, Index rows, Index cols, Index columns) {
  const Index tile = std::max<Index>(1024, (1 << 18) / std::max<Index>(columns, 1));
  return detail::plan_of_solve(runtime, rows, cols, columns, {0, {runtime.ranks(), 1}}, tile, sizeof(T));
}

#define INSTANTIATE(T)                                                                       \
  template Plan plan_cg<T>(const Runtime&, Index, Index, const Layout&, Preconditioner);     \
  template Plan plan_cholesky<T>(const Runtime&, Index, Index, const Layout&, bool);         \
  template Plan plan_factors<T>(const Runtime&, Index, Index, Index, const Layout&, Method); \
  template Plan plan_cgls<T>(const Runtime&, Index, Index, Index, const Layout&);            \
  template Plan plan_beside_sparse<T>(const Runtime&, Index, Index, Index);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
