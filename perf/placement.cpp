// Compares two placements of the same gemm and dense CG: tasks at the owners of their tiles, and a parameter server.
// Usage: mpirun -np P placement [gemm=N] [cg=N] [tile=N] [iterations=N] [runs=N]
#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <chrono>
#include <map>

#include "codelets/dense/gemm.hpp"
#include "codelets/dense/symv.hpp"
#include "config/message.hpp"
#include "config/runtime/mpi_session.hpp"
#include "startile/tasks/gemm.hpp"
#include "startile/tasks/generate.hpp"
#include "tasks/dense/hermitian_operator.hpp"
#include "tasks/krylov/cg.hpp"
#include "tasks/krylov/driver.hpp"
#include "tasks/solve/dense_system.hpp"
#include "tasks/submit/submit.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

using Sizes = std::map<std::string, Index>;

struct Placement {
  const char* name;
  bool is_served;
};

// The parameter server: rank 0 holds every tile and updates the vectors. It deals out the products in turn, and takes
// its own share, so that as many workers compute as under the other placement. A task runs where the tile lies that it
// writes, so dealing one out means giving it such a tile on that rank.

Tiles<double> tile_on(int rank, const TileStore& like, Index rows, Index cols) {
  return {like.shared_context(), {Axis(rows, rows), Axis(cols, cols), [rank](Index, Index) { return rank; }}};
}

void served_gemm(Tiles<double>& a, Tiles<double>& b, Tiles<double>& c) {
  const Index count = c.rows().count();
  int turn = 0;
  for (Index k = 0; k < count; ++k) {
    for (Index j = 0; j < count; ++j) {
      for (Index i = 0; i < count; ++i) {
        turn = (turn + 1) % c.context().ranks();
        Tiles<double> lent = tile_on(turn, c, c(i, j).rows(), c(i, j).cols());
        const Tile<double> sum = turn == 0 ? c(i, j) : lent(0);
        if (turn != 0 && k > 0) combine<double>(1, std::array{c(i, j)}, 0, sum);
        submit<double>(gemm_codelet(), {1, k == 0 ? 0.0 : 1.0, Op::none, Op::none}, a(i, k), b(k, j),
                       sum.overwritten_if(k == 0));
        if (turn != 0) combine<double>(1, std::array{sum}, 0, c(i, j));
        for (const Tile<double>& tile : {a(i, k), b(k, j), c(i, j)}) tile.drop_copies();
      }
    }
  }
}

/// HermitianOperator's tasks and sums.
class ServedOperator final : public SystemOperator<double> {
 public:
  explicit ServedOperator(Tiles<double>& a)
      : a_(a),
        products_(a.shared_context(), {a.rows(), Axis(a.cols().count()), [&a](Index i, Index j) {
                                         const auto [low, high] = std::minmax(i, j);
                                         return static_cast<int>((high * (high + 1) / 2 + low) % a.context().ranks());
                                       }}) {}

 private:
  void submit_product(const Matrix<double>& x, Matrix<double>& y) override {
    Tiles<double>& in = x.tiles();
    const Index count = a_.rows().count();
    for (Index j = 0; j < count; ++j) {
      for (Index i = 0; i < count; ++i) {
        if (!is_read(i, j, count)) continue;
        i == j ? submit<double>(symv_codelet(), {}, a_(i, i), in(i), products_(i, i))
               : submit<double>(symv_pair_codelet(), {}, a_(i, j), in(j), in(i), products_(i, j), products_(j, i));
        for (const Tile<double>& tile : {a_(i, j), in(i), in(j)}) tile.drop_copies();
      }
    }
    for (Index i = 0; i < count; ++i) {
      std::vector<Tile<double>> row(count);
      for (Index j = 0; j < count; ++j) row[j] = products_(i, j);
      combine<double>(1, row, 0, y.tiles()(i));
    }
  }

  Tiles<double>& a_;
  Tiles<double> products_;
};

/// Its operands are in place once it is made.
class Work {
 public:
  Work() = default;
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  virtual ~Work() = default;

  virtual void reset() {}
  virtual void run() = 0;
  [[nodiscard]] virtual const Matrix<double>& result() const = 0;
};

class Product final : public Work {
 public:
  Product(const Runtime& runtime, Index n, const Layout& layout, bool is_served)
      : a_(runtime, n, n, layout), b_(runtime, n, n, layout), c_(runtime, n, n, layout), is_served_(is_served) {
    generate_random(a_, 0, 0);
    generate_random(b_, 0, 1);
  }

  void run() override {
    is_served_ ? served_gemm(a_.tiles(), b_.tiles(), c_.tiles()) : gemm(1, a_, b_, 0, c_, GemmAlgorithm::stationary_c);
  }
  [[nodiscard]] const Matrix<double>& result() const override { return c_; }

 private:
  Matrix<double> a_;
  Matrix<double> b_;
  Matrix<double> c_;
  bool is_served_;
};

class Solution final : public Work {
 public:
  Solution(const Runtime& runtime, Index n, const Layout& layout, bool is_served, Index iterations)
      : a_(runtime, n, n, layout), b_(runtime, n, 1, layout), x_(runtime, n, 1, layout), iterations_(iterations) {
    generate_spd(a_);
    generate_random(b_, 0, 1);
    system_ = DenseSetUp<double>(a_, {}).system(Method::cg, Preconditioner::jacobi);
    if (!is_served) return;
    system_.a = std::make_shared<ServedOperator>(a_.tiles());
    system_.repeatable = false;
  }

  void reset() override {
    x_.fill([](Index /*row*/, Index /*col*/) { return 0.0; });
  }
  void run() override {
    const SolveResult ending = solve(system_, cg_method(CgVariant::classic), b_, x_, {.fixed_iterations = iterations_});
    if (!ending.message.empty()) fail("{}", ending.message);
  }
  [[nodiscard]] const Matrix<double>& result() const override { return x_; }

 private:
  Matrix<double> a_;
  Matrix<double> b_;
  Matrix<double> x_;
  Index iterations_;
  System<double> system_;
};

/// Depends on the bits and position of every entry, and not on which rank has it.
std::uint64_t fingerprint(const Matrix<double>& matrix, const Communicator& world) {
  std::uint64_t sum = 0;
  matrix.visit([&, rows = matrix.rows()](Index row, Index col, double value) {
    sum += std::bit_cast<std::uint64_t>(value) * static_cast<std::uint64_t>(2 * (col * rows + row) + 1);
  });
  return world.sum(sum);
}

struct Trial {
  Placement placement;
  std::unique_ptr<Work> work{};
  std::vector<double> seconds{};
  Index bytes = 0;

  void run(Context& context) {
    work->reset();
    context.wait();
    const Index before = context.bytes_sent();
    const auto start = std::chrono::steady_clock::now();
    work->run();
    context.wait();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    seconds.push_back(context.world().max(elapsed.count()));
    bytes = context.world().sum(context.bytes_sent() - before);
  }

  /// The first run is a warm-up.
  [[nodiscard]] std::string row(const std::string& title) const {
    std::vector<double> timed(seconds.begin() + 1, seconds.end());
    std::sort(timed.begin(), timed.end());
    const double median = (timed[timed.size() / 2] + timed[(timed.size() - 1) / 2]) / 2;
    return fmt::format("| {} | {} | {:.3g} ({:.3g} to {:.3g}) | {} |\n", title, placement.name, median, timed.front(),
                       timed.back(), format_bytes(static_cast<double>(bytes)));
  }
};

/// Two rows of the table. The placements take turns, since a machine's speed drifts.
std::string compare(const Runtime& runtime, const Sizes& sizes, const std::string& title,
                    const std::function<std::unique_ptr<Work>(const Layout&, bool)>& make) {
  Context& context = *runtime.context();
  std::array<Trial, 2> trials{{{{"owner computes", false}}, {{"parameter server", true}}}};
  for (Trial& trial : trials) {
    const bool is_served = trial.placement.is_served;
    trial.work = make({sizes.at("tile"), is_served ? Grid{1, 1} : Grid()}, is_served);
  }
  for (Index run = 0; run <= sizes.at("runs"); ++run) {
    for (Trial& trial : trials) trial.run(context);
  }
  const std::uint64_t expected = fingerprint(trials[0].work->result(), context.world());
  if (fingerprint(trials[1].work->result(), context.world()) != expected) {
    fail("the results of {} differ between the placements", title);
  }
  return trials[0].row(title) + trials[1].row(title);
}

Sizes sizes_from(const std::vector<std::string>& arguments) {
  Sizes sizes{{"gemm", 4096}, {"cg", 8192}, {"tile", 1024}, {"iterations", 20}, {"runs", 5}};
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.find('=');
    const auto size = sizes.find(argument.substr(0, equals));
    const char* end = argument.data() + argument.size();
    Index value = 0;
    if (equals == std::string::npos || size == sizes.end() ||
        std::from_chars(argument.data() + equals + 1, end, value).ptr != end || value < 1) {
      refuse("expected gemm=N, cg=N, tile=N, iterations=N or runs=N with a positive N, not {}", quote(argument));
    }
    size->second = value;
  }
  return sizes;
}

void study(const Sizes& sizes) {
  const Runtime runtime({.cuda_workers = 0});  // with GPUs, the bits would depend on the placement
  if (runtime.ranks() < 2) refuse("placement matters only on several ranks; start this with mpirun -np 2");
  std::string table =
      "| Work | Placement | Seconds: median (range) | Sent between ranks |\n| --- | --- | --- | --- |\n";
  table += compare(runtime, sizes, fmt::format("gemm {}", sizes.at("gemm")), [&](const Layout& layout, bool is_served) {
    return std::make_unique<Product>(runtime, sizes.at("gemm"), layout, is_served);
  });
  const Index iterations = sizes.at("iterations");
  table += compare(runtime, sizes, fmt::format("dense CG {}, {}", sizes.at("cg"), counted(iterations, "iteration")),
                   [&](const Layout& layout, bool is_served) {
                     return std::make_unique<Solution>(runtime, sizes.at("cg"), layout, is_served, iterations);
                   });
  if (runtime.rank() == 0) fmt::print("{}", table);
}

int run(const std::vector<std::string>& arguments) {
  start_mpi();
  const Communicator world;
  int code = 0;
  try {
    study(sizes_from(arguments));
  } catch (const Error& error) {
    if (world.rank() == 0) tell(error.what());
    code = dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
  }
  world.barrier();
  return code;
}

}  // namespace
}  // namespace startile::detail

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  return startile::detail::run({argv + 1, argv + argc});
}
