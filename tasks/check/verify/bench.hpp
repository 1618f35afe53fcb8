#pragma once

#include <map>
#include <random>

#include "codelets/vector/reduce.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {

/// One task on operands that each rank makes for itself, the same every time, and its results as plain numbers.
class AnyBench {
 public:
  using Numbers = std::vector<std::complex<double>>;

  /// A matrix's columns lie `padding` further apart than they are long, as in a caller's array.
  AnyBench(std::shared_ptr<Context> context, int padding) : context_(std::move(context)), padding_(padding) {}

  /// The entry at (i, j) is entry(i, j).
  template <class U, class Entry>
  Tile<U> tile(Index rows, Index cols, Entry entry) {
    const Index ld = cols > 1 ? rows + padding_ : rows;
    const auto values = std::make_shared<Buffer<U>>(ld * cols);
    for (Index j = 0; j < cols; ++j) {
      for (Index i = 0; i < rows; ++i) (*values)[i + j * ld] = entry(i, j);
    }
    arrays_.push_back(values);
    return {adopt(values->data(), rows, cols, ld, sizeof(U))};
  }

  /// An empty one is left out.
  template <class Array, class U = typename Array::value_type>
  Tile<U> array(const Array& entries) {
    return entries.empty() ? Tile<U>() : tile<U>(std::ssize(entries), 1, [&](Index i, Index) { return entries[i]; });
  }

  template <class U>
  Tile<U> record(const U& value) {
    return tile<U>(1, 1, [&](Index, Index) { return value; });
  }

  /// In (−1, 1), with all its bits: the squares of short numbers round to one side, which spoils a plain sum.
  double number() { return 2 * static_cast<double>(random_()) / std::minstd_rand::modulus - 1; }

  /// The task's result includes what `read` makes of a record.
  template <class U, class Read>
  void note(const Tile<U>& record, Read read) {
    readers.emplace_back([=] { return read(record.value()); });
  }

  std::function<void()> submit_task;
  /// Each gives one result, once the task has ended.
  std::vector<std::function<Numbers()>> readers;
  /// What the rate counts: operations if there are any, else the bytes of the operands.
  double flops = 0;
  double bytes = 0;

 private:
  TileId adopt(void* data, Index rows, Index cols, Index ld, std::size_t element_size) {
    TileStore& store =
        stores_.emplace_back(context_, Tiling{Axis(rows, rows), Axis(cols, cols), one_per_rank().owner}, element_size);
    store.adopt(0, 0, data, ld);
    bytes += static_cast<double>(rows * cols * element_size);
    return {&store, 0, 0};
  }

  std::shared_ptr<Context> context_;
  int padding_;
  std::minstd_rand random_;  // NOLINT(cert-msc*): the same numbers every time
  std::vector<std::shared_ptr<void>> arrays_;
  std::list<TileStore> stores_;  // wait for their tasks, so they must go before the arrays
};

template <Scalar T>
class Bench : public AnyBench {
 public:
  using AnyBench::AnyBench;
  using AnyBench::note;

  T scalar() {
    const double re = number();
    return from_parts<T>(re, is_complex<T> ? number() : 0);
  }
  Tile<T> random(Index rows, Index cols = 1) {
    return tile<T>(rows, cols, [&](Index, Index) { return scalar(); });
  }
  /// An output that must not be read.
  Tile<T> poisoned(Index rows, Index cols = 1) {
    return tile<T>(rows, cols, [](Index, Index) { return T(NAN); });
  }

  /// Makes it a result.
  template <class U>
  Tile<U> note(const Tile<U>& result) {
    readers.emplace_back([result] {
      Numbers numbers;
      result.access(Access::read, [&](Block<U> block) {
        for (int j = 0; j < block.cols; ++j) numbers.insert(numbers.end(), &block(0, j), &block(block.rows, j));
      });
      return numbers;
    });
    return result;
  }
  /// Sums that are a result, and start as `first`.
  Tile<Terms> terms(const Terms& first = {{NAN, NAN, NAN}}) {
    const Tile<Terms> sums = record(first);
    note(sums, [](const Terms& found) { return Numbers(found.value, found.value + sums_per_reduction); });
    return sums;
  }

  /// Names the task.
  template <template <class> class Signature, class... Operands>
  void run(TypedCodelet<Signature>& codelet, const typename SignatureOf<Signature<T>>::Arguments& arguments,
           const Operands&... tiles) {
    submit_task = [=, &codelet] { submit<T>(codelet, arguments, tiles...); };
  }
};

/// How to try a codelet.
template <Scalar T>
struct Sample {
  /// Sets up one of the cases, with operands of about n rows. Case 0 is the one that is timed.
  void (*set_up)(Bench<T>& bench, int n, int which);
  int cases;
  /// The n to time on a core, and on a GPU.
  int on_cpu;
  int on_gpu;
};

template <Scalar T>
using Samples = std::map<std::string, Sample<T>, std::less<>>;

}  // namespace startile::detail
