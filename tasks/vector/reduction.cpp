#include "tasks/vector/reduction.hpp"

#include <bit>

#include "tasks/submit/transport_queue.hpp"

namespace startile::detail {
namespace {

constexpr Index most_rounds = 34;
static_assert(sums_per_reduction * ExactSum::integers <= Transport::longest_sum);

/// sum(integers) adds those of all ranks, element by element.
template <class Sum>
void sum_as_integers(std::span<Totals> totals, Sum sum) {
  const std::size_t count = totals.size() * sums_per_reduction;
  const auto exact = [&](std::size_t k) -> ExactSum& {
    return totals[k / sums_per_reduction].sum[k % sums_per_reduction];
  };
  std::vector<Index> integers(count * ExactSum::integers);
  for (std::size_t k = 0; k < count; ++k) exact(k).store(&integers[k * ExactSum::integers]);
  sum(std::span(integers));
  for (std::size_t k = 0; k < count; ++k) exact(k).load(&integers[k * ExactSum::integers]);
}

}  // namespace

Reduction::Reduction(const TileStore& vector, Index records, bool alone, TransportQueue* queue)
    : records_(records),
      alone_(alone),
      queue_(queue),
      terms_(vector.shared_context(), {Axis(vector.rows().count()),
                                       Axis(records, records),
                                       vector.tiling().owner,
                                       {},
                                       vector.tiling().has_home_workers}),
      running_(vector.shared_context(), {Axis(2), Axis(records, records), one_per_rank().owner}),
      rounds_(vector.shared_context(), {Axis(vector.context().ranks()), Axis(most_rounds * records, records),
                                        [](Index rank, Index) { return static_cast<int>(rank); }}) {
  rounds_.keep_no_copies();  // the ranks that read these tiles do not all see the tasks that write them
  terms_.for_each_local([&](Index i, Index /*j*/) { own_terms_.push_back(terms_(i)); });
}

void Reduction::add(std::initializer_list<Tile<Totals>> totals, const Tile<Totals>& result) { add(totals, {}, result); }

void Reduction::add(std::span<const Tile<Totals>> totals, std::span<const Tile<Terms>> terms,
                    const Tile<Totals>& result) {
  submit_by_column<double>(reduce_codelet(), each_of(records_), totals, terms, result);
}

void Reduction::sum_own_terms(const Tile<Totals>& result) {
  std::span<const Tile<Terms>> rest(own_terms_);
  std::vector<Tile<Totals>> so_far;
  for (Index turn = 0; rest.size() > Many<Terms>::capacity; ++turn) {
    add(so_far, rest.first(Many<Terms>::capacity), running_(turn % 2));
    so_far = {running_(turn % 2)};
    rest = rest.subspan(Many<Terms>::capacity);
  }
  add(so_far, rest, result);
}

// Recursive doubling among a power of two of the ranks. Each of the others hands its sum to a host among those, and
// gets the totals back. A rank submits only the tasks that it runs or sends to.
Tile<Totals> Reduction::sum() {
  const auto ranks = static_cast<unsigned>(terms_.context().ranks());
  const auto me = static_cast<unsigned>(terms_.context().rank());
  const unsigned doubling = std::bit_floor(ranks);
  const unsigned host = me % doubling;
  const unsigned guest = host + doubling;
  const auto first_round = [&](unsigned rank) { return rank + doubling < ranks ? 1 : 0; };
  const auto tile = [&](unsigned rank, int round) { return rounds_(rank, first_round(rank) + round); };

  sum_own_terms(rounds_(me, 0));
  if (queue_ != nullptr) {
    const auto sum = [&transport = queue_->transport()](InOut<Totals> totals) {
      for (int j = 0; j < totals.cols; ++j)
        sum_as_integers({&totals(0, j), 1}, [&](std::span<Index> own) { transport.sum(own); });
    };
    queue_->submit<InOut<Totals>>("sum_over_ranks", sum, rounds_(me, 0));
  }
  if (alone_ || queue_ != nullptr) return rounds_(me, 0);
  if (guest < ranks) add({rounds_(host, 0), rounds_(guest, 0)}, tile(host, 0));
  const int rounds = std::countr_zero(doubling);
  for (int round = 0; me == host && round < rounds; ++round) {
    const unsigned bit = 1U << static_cast<unsigned>(round);
    for (const unsigned rank : {me & ~bit, me | bit}) {
      add({tile(rank, round), tile(rank ^ bit, round)}, tile(rank, round + 1));
    }
  }
  if (guest < ranks) add({tile(host, rounds)}, rounds_(guest, 1));
  return me == host ? tile(me, rounds) : rounds_(me, 1);
}

// The host waits anyway, and its own allreduce is far quicker than tasks and StarPU-MPI's hand-overs.
std::vector<Totals> Reduction::await_sum() {
  Context& context = terms_.context();
  for (const Tile<Terms>& terms : own_terms_) terms_.bring(terms.i, 0, context.rank());
  context.wait();
  std::vector<Totals> totals(records_);
  for (const Tile<Terms>& terms : own_terms_) {
    const std::vector<Terms> row = terms.row();
    for (Index k = 0; k < records_ * sums_per_reduction; ++k) {
      totals[k / sums_per_reduction].sum[k % sums_per_reduction].add(
          row[k / sums_per_reduction].value[k % sums_per_reduction]);
    }
  }
  if (context.ranks() > 1) sum_as_integers(totals, [&](std::span<Index> own) { context.world().sum_each(own); });
  return totals;
}

}  // namespace startile::detail
