#include "data/io/npy_type.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "config/message.hpp"

namespace startile::detail {
namespace {

constexpr bool little_endian = std::endian::native == std::endian::little;

struct Half {
  std::uint16_t bits;
};
struct Boolean {
  std::uint8_t byte;
};

template <class Number>
Number widen(Number number) {
  return number;
}

int widen(Boolean value) { return value.byte != 0 ? 1 : 0; }

float widen(Half half) {
  const int exponent = (half.bits >> 10U) & 31U;
  const auto fraction = static_cast<float>(half.bits & 1023U);
  const float size = exponent == 0    ? std::ldexp(fraction, -24)
                     : exponent != 31 ? std::ldexp(fraction + 1024, exponent - 25)
                     : fraction == 0  ? HUGE_VALF
                                      : NAN;
  return half.bits >= 0x8000U ? -size : size;
}

template <class Stored>
Stored stored_at(const char* bytes, std::size_t k, bool swapped) {
  std::array<char, sizeof(Stored)> raw;
  std::memcpy(raw.data(), bytes + k * sizeof(Stored), sizeof(Stored));
  if (swapped) std::reverse(raw.begin(), raw.end());
  Stored stored;
  std::memcpy(&stored, raw.data(), sizeof(Stored));
  return stored;
}

/// Converts `count` reals, placing them `stride` apart.
template <class Stored, class R>
void convert(const char* bytes, bool swapped, std::size_t count, R* out, int stride, std::string_view name) {
  for (std::size_t k = 0; k < count; ++k) {
    const auto value = widen(stored_at<Stored>(bytes, k, swapped));
    if constexpr (std::is_floating_point_v<Stored> && sizeof(Stored) > sizeof(R)) {
      if (std::isfinite(value) && std::isinf(static_cast<R>(value))) {
        refuse("{}: the value {:g} is beyond the range of {} precision", name, value,
               sizeof(R) == 4 ? "single" : "double");
      }
    }
    out[k * stride] = static_cast<R>(value);  // NOLINT(*-signed-char-misuse,cert-str34-c): int8 is a number here
  }
}

/// Calls visit(Stored{}) with the C++ type of one real of `type`; false if there is none.
template <class Visit>
bool visit_stored(const NpyType& type, Visit visit) {
  const char kind = type.kind == 'c' ? 'f' : type.kind;
  const auto size = static_cast<std::size_t>(type.kind == 'c' ? type.size / 2 : type.size);
  const auto among = [&](char letter, auto... stored) {
    return kind == letter && ((sizeof stored == size && (visit(stored), true)) || ...);
  };
  return among('f', Half{}, float{}, double{}, 0.0L) || among('b', Boolean{}) ||
         among('i', std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{}) ||
         among('u', std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
}

}  // namespace

NpyType parse_npy_type(std::string_view descr, std::string_view name) {
  NpyType type{'?', 0, descr.starts_with(little_endian ? '>' : '<')};
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  if (code.starts_with('O')) {
    refuse(
        "{}: holds pickled Python objects, which are never read; save an array of numbers, or for a sparse matrix "
        "use scipy.sparse.save_npz",
        name);
  }
  const char* end = code.data() + code.size();
  if (!code.empty() && std::from_chars(code.data() + 1, end, type.size).ptr == end && type.size < (1 << 20)) {
    type.kind = code.front();
  }
  const bool text = (type.kind == 'S' || type.kind == 'U') && type.size > 0;
  if (text && type.kind == 'U') type.size *= 4;
  if (!text && ((type.kind == 'c' && type.size % 8 != 0) || !visit_stored(type, [](auto /*stored*/) {}))) {
    refuse("{}: holds values of NumPy type {}, which are not numbers", name, quote(descr));
  }
  return type;
}

std::string format_npy_type(const NpyType& type) {
  const char order = type.kind == 'S' || type.size == 1 ? '|' : little_endian != type.swapped ? '<' : '>';
  return fmt::format("{}{}{}", order, type.kind, type.size);
}

ScalarType scalar_type_for(const NpyType& type, std::string_view name) {
  if (type.kind == 'S' || type.kind == 'U') refuse("{}: holds text, not numbers", name);
  if (type.kind == 'c') return type.size == 8 ? ScalarType::c64 : ScalarType::c128;
  return type.kind == 'f' && type.size <= 4 ? ScalarType::f32 : ScalarType::f64;
}

template <class T>
void decode_npy(const NpyType& type, const char* bytes, std::span<T> values, std::string_view name) {
  const int stored_parts = type.kind == 'c' ? 2 : 1;
  if (stored_parts > parts<T>) refuse("{}: holds complex numbers, which a real type cannot take", name);
  if (stored_parts < parts<T>) std::fill(values.begin(), values.end(), T(0));
  visit_stored(type, [&](auto stored) {
    convert<decltype(stored)>(bytes, type.swapped, values.size() * stored_parts,
                              reinterpret_cast<Real<T>*>(values.data()), parts<T> / stored_parts, name);
  });
}

void find_rounded(const NpyType& type, std::string_view bytes, RoundedIntegers& rounded) {
  visit_stored(type, [&]<class Stored>(Stored /*zero*/) {
    if constexpr (std::is_integral_v<Stored> && sizeof(Stored) >= 4) {
      for (std::size_t k = 0; k < bytes.size() / sizeof(Stored); ++k)
        rounded.see(stored_at<Stored>(bytes.data(), k, type.swapped));
    }
  });
}

#define INSTANTIATE(T) template void decode_npy(const NpyType&, const char*, std::span<T>, std::string_view);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)
INSTANTIATE(Index)

}  // namespace startile::detail
