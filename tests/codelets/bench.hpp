#pragma once

#include "codelets/reduce.hpp"
#include "tasks/submit.hpp"
#include "tests/oracle.hpp"

namespace startile::detail {

/// Makes operands, and collects results.
template <Scalar T>
class Bench {
 public:
  template <class U>
  Tile<U> tile(Index rows, Index cols, const std::vector<U>& entries) {
    const Tiling whole{Axis(rows, rows), Axis(cols, cols), one_per_rank().owner};
    const auto tiles = std::make_shared<Tiles<U>>(test::runtime().context(), whole);
    kept_.push_back(tiles);
    tiles->changed(0, 0);
    (*tiles)(0).access(Access::write, [&](Block<U> block) { std::copy(entries.begin(), entries.end(), block.data); });
    return (*tiles)(0);
  }

  /// An empty one is left out.
  template <class Array>
  auto array(const Array& entries) {
    using U = typename Array::value_type;
    return entries.empty() ? Tile<U>() : tile<U>(std::ssize(entries), 1, {entries.begin(), entries.end()});
  }

  template <class U>
  Tile<U> record(const U& value = {}) {
    return tile<U>(1, 1, {value});
  }

  template <class U = T>
  Tile<U> from(const test::Plain& values) {
    std::vector<U> entries;
    for (const test::Number& entry : values.entries) entries.push_back(scalar_cast<U>(entry));
    return tile(values.rows, values.cols, entries);
  }

  Tile<T> random(Index rows, Index cols = 1) { return from(test::random_plain<T>(rows, cols, std::ssize(kept_))); }
  /// An output that must not be read.
  Tile<T> poisoned(Index rows, Index cols = 1) { return from(test::Plain(rows, cols, NAN)); }

  void note(const Tile<T>& result) {
    result.access(Access::read, [&](Block<T> block) {
      results.emplace_back(block.data, block.data + Index{block.rows} * block.cols);
    });
  }
  void note(std::initializer_list<double> numbers) { results.emplace_back(numbers.begin(), numbers.end()); }
  void note(const Tile<Terms>& terms) { note({terms.value().value[0], terms.value().value[1]}); }

  std::vector<std::vector<test::Number>> results;

 private:
  std::vector<std::shared_ptr<void>> kept_;
};

}  // namespace startile::detail
