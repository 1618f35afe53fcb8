#include "tasks/krylov/records.hpp"

#include <charconv>
#include <sstream>

#include "config/message.hpp"
#include "data/sparse/sparse_blocks.hpp"
#include "tasks/checkpoint/fingerprint.hpp"

namespace startile::detail {
namespace {

template <Scalar T>
void expect_vectors(CheckpointStore& checkpoint, const Matrix<T>& b, const Matrix<T>& x, const SolveOptions& options) {
  const auto count = [](std::optional<Index> given) { return given ? std::to_string(*given) : "default"; };
  checkpoint.expect("rtol", format_scalar(relative_tolerance<T>(options)));
  checkpoint.expect("atol", format_scalar(options.atol));
  checkpoint.expect("max-iterations", count(options.max_iterations));
  checkpoint.expect("iterations", count(options.fixed_iterations));
  checkpoint.expect("shape", fmt::format("{}x{}", x.rows(), x.cols()));
  checkpoint.expect("b", fingerprint(b));
  checkpoint.expect("x0", fingerprint(x));
}

/// A checkpoint holds the finished columns of x as square tiles. Returns a copy of x in those, unless it has them.
template <Scalar T>
std::optional<Matrix<T>> in_stored_tiles(CheckpointStore& checkpoint, const Matrix<T>& x) {
  if (x.cols() <= 1) return std::nullopt;
  const Tiles<T>& tiles = x.tiles();
  const bool is_square = tiles.tiling().grid.rows > 0;
  const Index tile = checkpoint.recorded("vector-tile").value_or(is_square ? tiles.rows().edge() : Layout().tile);
  checkpoint.expect("vector-tile", std::to_string(tile));
  if (is_square && tiles.rows().edge() == tile) return std::nullopt;
  const int ranks = tiles.context().ranks();
  const Layout layout = checked_layout(x.rows(), x.cols(), {tile, {ranks, 1}}, sizeof(T), ranks);
  Matrix<T> stored = make_matrix<T>(tiles.shared_context(), block_cyclic(x.rows(), x.cols(), layout));
  copy(x, stored);
  return stored;
}

/// Whatever the program's locale.
double parse_residual(const std::string& text) {
  double residual = NAN;
  std::from_chars(text.data(), text.data() + text.size(), residual);
  return residual;
}

/// From lines of "column,iteration,residual", whose columns count from 1.
std::vector<HistoryEntry> parse_history(const std::string& rows) {
  std::vector<HistoryEntry> history;
  std::istringstream lines(rows);
  lines.imbue(std::locale::classic());
  char comma = 0;
  std::string residual;
  for (HistoryEntry entry{}; lines >> entry.column >> comma >> entry.iteration >> comma >> residual;) {
    history.push_back({entry.column - 1, entry.iteration, parse_residual(residual)});
  }
  return history;
}

}  // namespace

template <Scalar T>
void begin_problem(Checkpoint* checkpoint, const std::string& command, const Matrix<T>& a) {
  if (checkpoint == nullptr) return;
  CheckpointStore& store = checkpoint->store();
  store.begin(command, scalar_type<T>);
  store.expect("tile", std::to_string(a.tiles().rows().edge()));
  store.expect("A", "dense " + fingerprint(a));
}

template <Scalar T>
SparseMatrix<T> begin_problem(Checkpoint* checkpoint, const std::string& command, const SparseMatrix<T>& a) {
  if (checkpoint == nullptr) return a;
  CheckpointStore& store = checkpoint->store();
  const SparseBlocks<T>& blocks = a.blocks();
  store.begin(command, scalar_type<T>);
  store.expect("tile", std::to_string(blocks.tile));
  store.expect("A", "sparse " + fingerprint<T>(blocks));
  const Index shares = store.recorded("shares").value_or(blocks.shares);
  store.expect("shares", std::to_string(shares));
  if (shares == blocks.shares) return a;
  blocks.context->memory().require(3 * static_cast<double>(blocks.own.entries()) * (sizeof(Index) + sizeof(T)),
                                   "cutting this sparse matrix as the checkpoint has it");
  return SparseMatrix<T>(cut_into_blocks<T>(blocks, blocks.tile, shares));
}

template <Scalar T>
void solve_with_records(const Matrix<T>& b, Matrix<T>& x, const SolveOptions& options,
                        const std::function<void(Matrix<T>&, const SolveOptions&)>& solve) {
  CheckpointStore* checkpoint = store_of(options.checkpoint);
  if (checkpoint == nullptr && options.history == nullptr) return solve(x, options);
  if (checkpoint != nullptr) expect_vectors(*checkpoint, b, x, options);
  std::optional<Matrix<T>> stored = checkpoint != nullptr ? in_stored_tiles(*checkpoint, x) : std::nullopt;

  Index iterations = 0;
  std::string rows;
  CheckpointScope scope(checkpoint, "history");
  scope.keep("iterations", iterations);
  scope.keep("rows", rows);
  if (checkpoint != nullptr) checkpoint->resumed_from = iterations;
  if (options.history != nullptr) *options.history = parse_history(rows);
  SolveOptions recording = options;
  recording.monitor = [&](Index column, Index iteration, double residual) {
    iterations += iteration > 0 ? 1 : 0;
    if (checkpoint != nullptr) rows += fmt::format("{},{},{}\n", column + 1, iteration, residual);
    if (options.history != nullptr) options.history->push_back({column, iteration, residual});
    if (options.monitor) options.monitor(column, iteration, residual);
  };
  solve(stored ? *stored : x, recording);
  if (stored) copy(*stored, x);
}

#define INSTANTIATE(T)                                                                             \
  template void begin_problem(Checkpoint*, const std::string&, const Matrix<T>&);                  \
  template SparseMatrix<T> begin_problem(Checkpoint*, const std::string&, const SparseMatrix<T>&); \
  template void solve_with_records(const Matrix<T>&, Matrix<T>&, const SolveOptions&,              \
                                   const std::function<void(Matrix<T>&, const SolveOptions&)>&);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
