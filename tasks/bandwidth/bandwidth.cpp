#include "tasks/bandwidth/bandwidth.hpp"

#include <algorithm>
#include <chrono>
#include <optional>

#include "config/gpu/gpu_transfer.hpp"
#include "config/mpi/accumulator.hpp"
#include "startile/config/error.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {
namespace {

/// Each vector is one tile, and an addition is a task like those of the algorithms.
class StarpuAccumulator final : public Accumulator {
 public:
  StarpuAccumulator(const std::shared_ptr<Context>& context, const RankPair& pair, Index elements)
      : side_(pair.side()),
        vectors_(context, {Axis(2 * elements, elements), Axis(),
                           [peer = pair.peer()](Index side, Index /*j*/) { return side == 0 ? 0 : peer; }}) {
    vectors_.keep_no_copies();  // or an unchanged vector would travel only once
    vectors_.bring(side_, 0, context->rank());
  }

  void add_from(int from) override {
    const auto add = [](In<double> x, InOut<double> y) { add_vector(x.data, y.data, y.rows); };
    submit_on_host<In<double>, InOut<double>>("accumulate", add, vectors_(from), vectors_(1 - from));
  }

  void access(const std::function<void(std::span<double>)>& use) override {
    vectors_(side_).access(Access::update, [&](Block<double> own) { use(std::span(own.data, own.rows)); });
  }

 private:
  int side_;
  Tiles<double> vectors_;
};

/// Test vectors repeat a stretch of distinct values. Its length is prime, so a misplaced piece shows.
using TestValues = std::vector<double>;

TestValues test_values(double first, Index elements) {
  TestValues values(std::min<Index>(elements, 8191));
  for (double& value : values) value = first++;
  return values;
}

void fill_with(const TestValues& values, std::span<double> vector) {
  for (std::size_t i = 0; i < vector.size(); i += values.size()) {
    std::copy_n(values.begin(), std::min(values.size(), vector.size() - i), &vector[i]);
  }
}

bool is_filled_with(const TestValues& values, std::span<const double> vector) {
  for (std::size_t i = 0; i < vector.size(); i += values.size()) {
    const std::span piece = vector.subspan(i, std::min(values.size(), vector.size() - i));
    if (!std::equal(piece.begin(), piece.end(), values.begin())) return false;
  }
  return true;
}

template <class Step>
double seconds_for(const Step& step) {
  const auto start = std::chrono::steady_clock::now();
  step();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// A run is `hops` additions, from side 0 first and then from each side in turn.
struct HopPlan {
  Index elements;
  Index runs;
  int hops;
};

/// One side's values after the plan and its warm-up, by the same additions without any transfer.
TestValues replay(std::array<TestValues, 2> sides, const HopPlan& plan, int side) {
  for (Index hop = 0; hop < (plan.runs + 1) * plan.hops; ++hop) {
    const Index from = hop % plan.hops % 2;
    TestValues& to = sides.at(1 - from);
    std::transform(to.begin(), to.end(), sides.at(from).begin(), to.begin(), std::plus());
  }
  return sides.at(side);
}

TransferTimes time_hops(Accumulator& accumulator, const RankPair& pair, const HopPlan& plan) {
  const std::array start{test_values(1, plan.elements), test_values(10000, plan.elements)};
  accumulator.access([&](std::span<double> own) { fill_with(start.at(pair.side()), own); });
  TransferTimes times;
  for (Index run = 0; run <= plan.runs; ++run) {
    pair.both().barrier();
    const double seconds = pair.both().max(seconds_for([&] {
      for (int hop = 0; hop < plan.hops; ++hop) accumulator.add_from(hop % 2);
      accumulator.access([](std::span<double> /*own*/) {});
    }));
    if (run > 0) times.seconds.push_back(seconds / plan.hops);
  }
  accumulator.access(
      [&](std::span<double> own) { times.correct = is_filled_with(replay(start, plan, pair.side()), own); });
  times.correct = !pair.both().any(!times.correct);
  return times;
}

TransferTimes time_method(const std::shared_ptr<Context>& context, const RankPair& pair, RankMethod method,
                          const HopPlan& plan) {
  if (method == RankMethod::starpu) {
    StarpuAccumulator accumulator(context, pair, plan.elements);
    return time_hops(accumulator, pair, plan);
  }
  const StarpuSession::Pause pause(context->starpu());
  const auto make = method == RankMethod::two_sided ? two_sided_accumulator : one_sided_accumulator;
  try {
    return time_hops(*make(pair, plan.elements), pair, plan);
  } catch (const SystemError& error) {
    return {{}, true, error.what()};
  }
}

/// Whether new values come back from the GPU, although main memory was wiped while they were there.
bool survives_round_trip(GpuTransfer& transfer) {
  const TestValues values = test_values(10000, std::ssize(transfer.host()));
  fill_with(values, transfer.host());
  transfer.to_gpu();
  std::fill(transfer.host().begin(), transfer.host().end(), 0);
  transfer.from_gpu();
  return is_filled_with(values, transfer.host());
}

}  // namespace

TransferTimes time_accumulate(const std::shared_ptr<Context>& context, const RankPair& pair, RankMethod method,
                              Index elements, Index runs) {
  return time_method(context, pair, method, {elements, runs, 1});
}

TransferTimes time_latency(const std::shared_ptr<Context>& context, const RankPair& pair, RankMethod method,
                           Index runs) {
  // The sums grow as Fibonacci's numbers do: 1400 hops would overflow, and then wrong ones would pass the check.
  return time_method(context, pair, method, {1, std::min<Index>(runs, 50), 20});
}

std::array<TransferTimes, 2> time_gpu_transfers(const Context& context, GpuMethod method, Index elements, Index runs) {
  std::optional<StarpuSession::Pause> pause;
  if (method == GpuMethod::cuda) pause.emplace(context.starpu());
  const std::unique_ptr<GpuTransfer> transfer = (method == GpuMethod::cuda ? cuda_transfer : starpu_transfer)(elements);
  fill_with(test_values(1, elements), transfer->host());
  std::array<TransferTimes, 2> times;
  for (Index run = 0; run <= runs; ++run) {
    const double there = seconds_for([&] { transfer->to_gpu(); });
    const double back = seconds_for([&] { transfer->from_gpu(); });
    if (run == 0) continue;
    times[0].seconds.push_back(there);
    times[1].seconds.push_back(back);
  }
  times[0].correct = times[1].correct = survives_round_trip(*transfer);
  return times;
}

}  // namespace startile::detail
