#include "tasks/krylov/lockstep.hpp"

#include <deque>
#include <semaphore>
#include <thread>

#include "config/gpu/current_gpu.hpp"
#include "tasks/krylov/driver.hpp"
#include "tasks/vector/vectors.hpp"

namespace startile::detail {
namespace {

/// One column's solver, as a coroutine. It is its own system's operator, and pauses in apply().
template <Scalar T>
class PausingSolver final : public SystemOperator<T> {
 public:
  PausingSolver(const System<T>& shared, const Matrix<T>& b, Matrix<T>& x, SolveOptions options, Index column)
      : submission_(b.tiles().context().submission()),
        column_(column),
        thread_([this, &shared, &b, &x, own = std::move(options)] { run(shared, b, x, own); }) {}

  ~PausingSolver() override {
    cancelled_ = true;
    const ScopedValue own(submission_.needless, needless_);
    if (!ended_) resume_.release();
    thread_.join();
  }

  /// Runs it until it wants a product, and returns whether it does.
  bool advance() {
    if (ended_) return false;
    const ScopedValue own(submission_.needless, needless_);
    resume_.release();
    paused_.acquire();
    needless_ = submission_.needless;
    if (error_) std::rethrow_exception(error_);
    return !ended_;
  }

  /// Passes on what the solver has reported so far.
  void report_to(const SolveOptions& options) {
    for (const auto& [iteration, residual] : std::exchange(reports_, {})) options.monitor(column_, iteration, residual);
  }

  [[nodiscard]] bool has_ended() const { return ended_; }

  const Matrix<T>* input = nullptr;
  Matrix<T>* output = nullptr;
  SolveResult result;

 private:
  struct Cancelled {};

  void submit_product(const Matrix<T>& x, Matrix<T>& y) override {
    input = &x;
    output = &y;
    paused_.release();
    await_turn();
  }

  void await_turn() {
    resume_.acquire();
    if (cancelled_) throw Cancelled();
  }

  void run(const System<T>& shared, const Matrix<T>& b, Matrix<T>& x, SolveOptions options) {
    try {
      await_turn();
      adopt_ranks_gpu();
      if (options.monitor)
        options.monitor = [this](Index, Index k, double residual) { reports_.emplace_back(k, residual); };
      System<T> system = shared;
      system.a = borrowed<T>(this);
      system.exact_a = shared.exact_a ? shared.exact_a : shared.a;
      system.repeatable = false;
      result = solve_column_of(system, b, x, options, column_, nullptr);
    } catch (...) {
      error_ = std::current_exception();
    }
    ended_ = true;
    paused_.release();
  }

  Submission& submission_;
  std::shared_ptr<const std::atomic<bool>> needless_;  // its own, while it pauses
  Index column_;
  std::binary_semaphore resume_{0};
  std::binary_semaphore paused_{0};
  bool ended_ = false;
  bool cancelled_ = false;
  std::exception_ptr error_;
  std::vector<std::pair<Index, double>> reports_;
  std::thread thread_;
};

template <Scalar T>
void multiply_together(const System<T>& system, const std::vector<PausingSolver<T>*>& solvers) {
  const Index count = std::ssize(solvers);
  if (count < lockstep_least) {
    for (PausingSolver<T>* solver : solvers) system.a->apply(*solver->input, *solver->output);
    return;
  }
  const Tiling side_by_side{system.vectors.rows, Axis(count, count), system.vectors.owner};
  Matrix<T> inputs = make_matrix<T>(solvers.front()->input->tiles().shared_context(), side_by_side);
  Matrix<T> outputs = make_matrix<T>(inputs.tiles().shared_context(), side_by_side);
  for (Index k = 0; k < count; ++k) copy_column(*solvers[k]->input, 0, inputs, k);
  system.a_for_many->apply(inputs, outputs);
  for (Index k = 0; k < count; ++k) copy_column(outputs, k, *solvers[k]->output, 0);
}

}  // namespace

template <Scalar T>
std::vector<SolveResult> solve_in_lockstep(const System<T>& system, const Matrix<T>& b, Matrix<T>& x,
                                           const SolveOptions& options, Index first, Index end) {
  std::deque<PausingSolver<T>> solvers;
  for (Index column = first; column < end; ++column) solvers.emplace_back(system, b, x, options, column);
  std::vector<PausingSolver<T>*> waiting;
  do {
    waiting.clear();
    for (PausingSolver<T>& solver : solvers) {
      if (solver.advance()) waiting.push_back(&solver);
    }
    multiply_together(system, waiting);
    for (PausingSolver<T>& solver : solvers) {  // the monitor hears of one column after another
      solver.report_to(options);
      if (!solver.has_ended()) break;
    }
  } while (!waiting.empty());

  std::vector<SolveResult> results;
  results.reserve(solvers.size());
  for (const PausingSolver<T>& solver : solvers) results.push_back(solver.result);
  return results;
}

#define INSTANTIATE(T)                                                                                \
  template std::vector<SolveResult> solve_in_lockstep(const System<T>&, const Matrix<T>&, Matrix<T>&, \
                                                      const SolveOptions&, Index, Index);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
