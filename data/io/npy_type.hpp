// NumPy's element types, and their conversion to ours.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "config/scalar.hpp"
#include "data/io/rounded_integers.hpp"

namespace startile::detail {

struct NpyType {
  /// NumPy's letter: b(ool), i(nteger), u(nsigned), f(loat), c(omplex), S or U for text.
  char kind = 'f';
  int size = 8;
  /// The bytes are in the opposite order to this machine's.
  bool swapped = false;

  friend bool operator==(const NpyType&, const NpyType&) = default;
};

template <Scalar T>
inline constexpr NpyType npy_type_of{is_complex<T> ? 'c' : 'f', sizeof(T), false};

/// From a string such as "<f8". Throws InputError, starting with `name`, for objects, dates and the like.
NpyType parse_npy_type(std::string_view descr, std::string_view name);
std::string format_npy_type(const NpyType& type);

/// The scalar type to compute with: f32 for half precision, f64 for integers. Throws InputError for text.
ScalarType scalar_type_for(const NpyType& type, std::string_view name);

/// Converts values.size() numbers. Throws InputError for a finite one that T cannot hold. T may also be Index.
template <class T>
void decode_npy(const NpyType& type, const char* bytes, std::span<T> values, std::string_view name);

/// Whether it is an integer type with more bits than single precision has.
inline bool may_be_rounded(const NpyType& type) { return (type.kind == 'i' || type.kind == 'u') && type.size >= 4; }

/// Shows `rounded` the numbers in `bytes`, if they are of such a type.
void find_rounded(const NpyType& type, std::string_view bytes, RoundedIntegers& rounded);

}  // namespace startile::detail
