// What the ranks of a large job would receive in an iteration of CG with multigrid, simulated in one process.
// Levels do not depend on the ranks, so this builds them with a block for each rank, and counts what a block needs of
// the others. Usage: multigrid_scale EDGE RANKS...; the matrix has 7 points on a grid of EDGE³.
#include <set>

#include "config/message.hpp"
#include "data/multigrid/coarsening.hpp"
#include "data/multigrid/coarsest.hpp"
#include "data/multigrid/galerkin.hpp"
#include "data/problems/laplacian.hpp"
#include "data/sparse/sparse_blocks.hpp"
#include "startile/config/runtime.hpp"
#include "tasks/sparse/sparse_symmetry.hpp"

namespace startile::detail {
namespace {

/// A level's blocks, and the rank that would have each.
struct Spread {
  Axis cuts;
  std::vector<Index> ranks;
};

struct Traffic {
  Index messages = 0;
  Index bytes = 0;
};

/// Adds what each rank receives for so many products. A message has the elements of one block that one rank needs.
void count_halo(const NodeMatrix<double>& matrix, const Spread& rows, const Spread& cols, Index products,
                Index element_size, std::vector<Traffic>& received) {
  for (Index block = 0; block < rows.cuts.count(); ++block) {
    std::set<Index> elements;
    std::set<Index> sources;
    for (Index i = rows.cuts.start(block); i < rows.cuts.start(block + 1); ++i) {
      for (const Index col : std::span(matrix.row(i).columns, matrix.row(i).count)) {
        const Index source = cols.cuts.find(col);
        if (cols.ranks[source] != rows.ranks[block]) elements.insert(col), sources.insert(source);
      }
    }
    received[rows.ranks[block]].messages += products * std::ssize(sources);
    received[rows.ranks[block]].bytes += products * element_size * std::ssize(elements);
  }
}

void print_level(const std::string& name, const Spread& spread, const std::vector<Traffic>& received) {
  Traffic most;
  Index total = 0;
  for (const auto& [messages, bytes] : received)
    most = {std::max(most.messages, messages), std::max(most.bytes, bytes)}, total += bytes;
  fmt::print("| {} | {} | {} | {} | {} | {} | {} |\n", received.size(), name, spread.cuts.size(), spread.cuts.count(),
             most.messages, most.bytes, total);
}

void simulate_multigrid(const Runtime& runtime, Index edge, Index ranks) {
  const WorkerPool& pool = runtime.context()->pool();
  const SparseBlocks<double> a =
      cut_into_blocks(Laplacian{edge, 7}.generate<double>(runtime.context()), ceil_div(edge * edge * edge, ranks));
  Buffer<double> diagonal;
  examine(a, diagonal, false);
  NodeBlocks blocks = NodeBlocks::of(a.tiling, 1);
  LevelMatrix<double> level = finest_level<double>(a, diagonal, blocks.tops(1), 1);
  Spread spread{a.tiling.rows, {}};
  for (Index block = 0; block < blocks.count(); ++block) spread.ranks.push_back(block);

  std::vector<Traffic> received(ranks);
  count_halo(level.a, spread, spread, 1, sizeof(double), received);
  print_level("CG's product", spread, received);
  for (NearNullSpace<double> constant;;) {
    received.assign(ranks, {});
    const auto transfer = blocks.rows() > most_direct_rows
                              ? coarsen(pool, level, scales_of(pool, level), blocks, constant)
                              : std::nullopt;
    if (!transfer) return print_level(std::to_string(level.depth), spread, received);
    Spread coarse{Axis(transfer->coarse.starts), {}};
    for (const Index first : transfer->first_fine_blocks) coarse.ranks.push_back(spread.ranks[first]);
    count_halo(level.a, spread, spread, 4, sizeof(float), received);
    count_halo(transfer->columns, coarse, spread, 1, sizeof(float), received);
    count_halo(transfer->p, spread, coarse, 1, sizeof(float), received);
    print_level(std::to_string(level.depth), spread, received);
    level = galerkin_product(pool, level, transfer->p, transfer->columns);
    blocks = transfer->coarse;
    spread = coarse;
  }
}

}  // namespace
}  // namespace startile::detail

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 2) words = {"160", "16", "128"};
  const startile::Runtime runtime;
  fmt::print(
      "| Ranks, simulated | Level | Rows | Ranks at work | Most messages to a rank | Most bytes to a rank | Bytes in "
      "all |\n"
      "| --- | --- | --- | --- | --- | --- | --- |\n");
  for (auto ranks = words.begin() + 1; ranks != words.end(); ++ranks) {
    startile::detail::simulate_multigrid(runtime, std::max(2, std::stoi(words.front())),
                                         std::max(1, std::stoi(*ranks)));
  }
}
