#include <algorithm>
#include <bit>
#include <cstdint>

#include "codelets/dense/cholesky.hpp"
#include "codelets/dense/qr.hpp"
#include "codelets/registry/registry.hpp"
#include "codelets/vector/copy.hpp"
#include "codelets/vector/reduce.hpp"
#include "tests/gpu/stand_in/launch.hpp"
#include "tests/gpu/stand_in/twin.hpp"

namespace startile::stand_in {
namespace {

template <class T>
void check_pivots(int device, Block<T> on_device, int* bad_pivot) {
  const Block<T> a = block_behind(on_device, device);
  int& info = *behind(bad_pivot, 1, 1, 1, device);
  for (int k = (info > 0 ? info - 1 : a.rows) - 1; k >= 0; --k) info = detail::is_good_pivot(a(k, k)) ? info : k + 1;
}

template <class T>
void clear_other(int device, Triangle triangle, Block<T> on_device) {
  const Block<T> a = block_behind(on_device, device);
  for (int j = 0; j < a.cols; ++j) {
    for (int i = 0; i < a.rows; ++i) a(i, j) = detail::is_within(triangle, i, j) ? a(i, j) : T(0);
  }
}

template <class T>
void copy_part(int device, detail::CopyArguments how, Block<const T> from, Block<T> to) {
  detail::kernel_named<T>(detail::copy_codelet(), "reference")(how, {block_behind(from, device)},
                                                               {block_behind(to, device)});
}

template <class T>
void block_reflector(int device, const T* tau, Block<T> gram, Block<T> t) {
  const T* factors = behind(tau, t.rows, 1, t.rows, device);
  std::tie(gram, t) = std::pair{block_behind(gram, device), block_behind(t, device)};
  for (int j = 0; j < t.cols; ++j) {
    for (int i = 0; i < t.rows; ++i) detail::set_up_block_reflector(factors, gram, t, i, j);
  }
}

template <class R>
void add_squares(int device, const R* on_device, int count, detail::Terms* terms) {
  const R* u = behind(on_device, count, 1, count, device);
  for (int i = 0; i < count; ++i) behind(terms, 1, 1, 1, device)->value[0] += detail::real_product(u[i], u[i]);
}

void round_to_bf16(int device, Block<const float> source, Block<std::uint16_t> target) {
  const Block<const float> from = block_behind(source, device);
  const Block<std::uint16_t> to = block_behind<std::uint16_t>({target.data, target.ld, target.cols, target.ld}, device);
  for (int j = 0; j < to.cols; ++j) {
    for (int i = 0; i < to.rows; ++i) {
      const auto bits = std::bit_cast<std::uint32_t>(i < from.rows ? from(i, j) : 0.0F);
      to(i, j) = static_cast<std::uint16_t>((bits + 0x7fffU + (bits >> 16U & 1U)) >> 16U);
    }
  }
}

}  // namespace

std::function<void()> host_twin(const std::string& name, void** arguments, int device) {
  const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
  if (has("startile::learning::")) return learning_twin(name, arguments, device);
  const auto type = detail::scalar_types.at((has("complex<") ? 2 : 0) + (has("<double>") ? 1 : 0));
  return detail::visit_scalar(type, [&]<class T>(T /*zero*/) -> std::function<void()> {
    if (has("::check_pivots_kernel<")) return bound(check_pivots<T>, device, arguments);
    if (has("::clear_other_kernel<")) return bound(clear_other<T>, device, arguments);
    if (has("::copy_part_kernel<")) return bound(copy_part<T>, device, arguments);
    if (has("::block_reflector_kernel<")) return bound(block_reflector<T>, device, arguments);
    if (has("::squares_kernel<")) return bound(add_squares<detail::Real<T>>, device, arguments);
    if (has("::round_to_bf16_kernel(")) return bound(round_to_bf16, device, arguments);
    return {};
  });
}

}  // namespace startile::stand_in
