#include "config/runtime/blas.hpp"

#include <cblas.h>
#include <dlfcn.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <condition_variable>
#include <mutex>

#include "config/message.hpp"

namespace startile::detail {
namespace {

std::mutex blas_turns_mutex;
std::condition_variable blas_turn_ended;
int blas_callers = 0;

std::mutex serial_blas_mutex;
int serial_blas_holders = 0;
int programs_blas_threads = 1;
std::atomic<int> blas_own_threads = 0;  // the most that it has had, since it never ends one

bool has_shared_limit() { return openblas_get_parallel() == OPENBLAS_THREAD; }

}  // namespace

SerialBlas::SerialBlas() {
  const std::lock_guard lock(serial_blas_mutex);
  if (serial_blas_holders++ > 0) return;
  programs_blas_threads = openblas_get_num_threads();
  blas_own_threads = std::max(blas_own_threads.load(), programs_blas_threads);
  if (programs_blas_threads > 1 && has_shared_limit()) openblas_set_num_threads(1);
}

SerialBlas::~SerialBlas() {
  const std::lock_guard lock(serial_blas_mutex);
  if (--serial_blas_holders > 0) return;
  if (programs_blas_threads > 1 && has_shared_limit()) openblas_set_num_threads(programs_blas_threads);
}

BlasThreadLimit::BlasThreadLimit(int most) : before_(openblas_get_num_threads()) {
  if (most < before_) openblas_set_num_threads(most);
}

BlasThreadLimit::~BlasThreadLimit() {
  if (openblas_get_num_threads() != before_) openblas_set_num_threads(before_);
}

void keep_blas_on_this_thread() {
  if (openblas_get_parallel() != OPENBLAS_OPENMP) return;
  if (void* set_limit = dlsym(RTLD_DEFAULT, "omp_set_num_threads")) reinterpret_cast<void (*)(int)>(set_limit)(1);
}

// It has two buffers for each thread that it was built for, and at least 50. Each thread of its own keeps one.
int most_blas_callers(std::string_view configuration, int own_threads) {
  constexpr std::string_view key = "MAX_THREADS=";
  int built_for = 1;
  if (const std::size_t at = configuration.find(key); at != std::string_view::npos) {
    std::from_chars(configuration.data() + at + key.size(), configuration.data() + configuration.size(), built_for);
  }
  return std::max(50, 2 * built_for) - std::min(own_threads, built_for);
}

BlasTurn::BlasTurn() {
  static const int most = most_blas_callers(openblas_get_config(), blas_own_threads);
  std::unique_lock lock(blas_turns_mutex);
  blas_turn_ended.wait(lock, [] { return blas_callers < most; });
  ++blas_callers;
}

BlasTurn::~BlasTurn() {
  const std::lock_guard lock(blas_turns_mutex);
  --blas_callers;
  blas_turn_ended.notify_one();
}

std::string blas_version() {
  const std::string config = openblas_get_config();  // "OpenBLAS 0.3.21 DYNAMIC_ARCH ..."
  return config.substr(0, config.find(' ', config.find(' ') + 1));
}

std::string blas_kernel() { return openblas_get_corename(); }

VectorUnit cpu_vector_unit() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) return VectorUnit::avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return VectorUnit::avx2;
#endif
  return VectorUnit::other;
}

std::optional<std::string> blas_kernel_warning(std::string_view kernel, VectorUnit cpu) {
  constexpr std::array without_avx2{"generic", "Unknown",   "Katmai",  "Prescott",   "Core2",
                                    "Penryn",  "Atom",      "Nehalem", "Dunnington", "Nano",
                                    "Opteron", "Barcelona", "Bobcat",  "Sandybridge"};
  const std::string name(kernel);
  const bool fallback = std::any_of(without_avx2.begin(), without_avx2.end(),
                                    [&](const char* old) { return strcasecmp(old, name.c_str()) == 0; });
  if (!fallback || cpu == VectorUnit::other) return std::nullopt;
  const bool wide = cpu == VectorUnit::avx512;
  return fmt::format(
      "OpenBLAS is using its generic {} kernel on a CPU with {}, so products run several times slower than they could; "
      "set OPENBLAS_CORETYPE={} or install a newer OpenBLAS",
      kernel, wide ? "AVX-512" : "AVX2", wide ? "SkylakeX" : "Haswell");
}

}  // namespace startile::detail
