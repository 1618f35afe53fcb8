// What the peers share. They get huge pages and a warm-up, as Startile does.
#pragma once

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <memory>
#include <random>
#include <vector>

namespace peer {

template <class T>
using Array = std::unique_ptr<T, void (*)(void*)>;

/// Values in [0, 1).
template <class T>
Array<T> random_array(std::size_t count) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  const std::size_t bytes = (count * sizeof(T) / huge_page + 1) * huge_page;
  Array<T> array(static_cast<T*>(std::aligned_alloc(huge_page, bytes)), std::free);
  if (!array) std::abort();
  madvise(array.get(), bytes, MADV_HUGEPAGE);
  std::minstd_rand random(count);
  std::generate_n(array.get(), count,
                  [&] { return static_cast<T>(random()) / static_cast<T>(std::minstd_rand::modulus); });
  return array;
}

/// An entry of a positive definite matrix.
inline double definite_entry(int row, int col) { return 1 / (1.0 + std::abs(row - col)); }

/// The times of `repeats` runs. `reset` precedes each, and is not timed.
template <class Work>
std::vector<double> each_seconds(int repeats, Work work, const std::function<void()>& reset) {
  std::vector<double> times;
  for (int run = 0; run < repeats; ++run) {
    reset();
    const auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return times;
}

/// Their median, after one more run as a warm-up.
template <class Work>
double median_seconds(
    int repeats, Work work, const std::function<void()>& reset = [] {}) {
  std::vector<double> times = each_seconds(repeats + 1, work, reset);
  times.erase(times.begin());
  std::sort(times.begin(), times.end());
  return (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
}

inline void report(double seconds) { fmt::print("{{\"seconds\": {}}}\n", seconds); }

}  // namespace peer
