// Traits and arithmetic that treat the four scalar types alike, on the host and on a GPU.
#pragma once

#include <array>
#include <complex>
#include <limits>
#include <string_view>
#include <type_traits>

#include "startile/config/scalar.hpp"

/// Expands MACRO(T) for each scalar type; for explicit instantiations.
#ifdef __clang_analyzer__  // for the linter, two types reach the code for real, complex, single and double
#define STARTILE_FOR_EACH_SCALAR(MACRO) MACRO(float) MACRO(std::complex<double>)
#else
#define STARTILE_FOR_EACH_SCALAR(MACRO) \
  MACRO(float) MACRO(double) MACRO(std::complex<float>) MACRO(std::complex<double>)
#endif

namespace startile::detail {

/// True for std::complex and for its CUDA counterpart.
template <class T>
inline constexpr bool is_complex = requires {
  typename T::value_type;
};

template <class T>
struct RealOf {
  using type = T;
};
template <class T>
requires is_complex<T>
struct RealOf<T> {
  using type = typename T::value_type;
};
template <class T>
using Real = typename RealOf<T>::type;

/// T in single precision, and in double.
template <class T>
using Single = std::conditional_t<is_complex<T>, std::complex<float>, float>;
template <class T>
using Widened = std::conditional_t<is_complex<T>, std::complex<double>, double>;

/// How many reals make one T.
template <class T>
inline constexpr int parts = is_complex<T> ? 2 : 1;

template <class T>
inline constexpr double epsilon = std::numeric_limits<Real<T>>::epsilon();

template <class T>
STARTILE_HOST_DEVICE constexpr Real<T> real_part(T x) {
  if constexpr (is_complex<T>) {
    return x.real();
  } else {
    return x;
  }
}

template <class T>
STARTILE_HOST_DEVICE constexpr Real<T> imaginary_part([[maybe_unused]] T x) {
  if constexpr (is_complex<T>) {
    return x.imag();
  } else {
    return 0;
  }
}

/// re + i im, or re alone for a real T.
template <class T, class R>
STARTILE_HOST_DEVICE constexpr T from_parts(R re, [[maybe_unused]] R im) {
  if constexpr (is_complex<T>) {
    return T(static_cast<Real<T>>(re), static_cast<Real<T>>(im));
  } else {
    return static_cast<T>(re);
  }
}

/// x in another precision; a real To drops the imaginary part.
template <class To, class From>
STARTILE_HOST_DEVICE constexpr To scalar_cast(From x) {
  return from_parts<To>(real_part(x), imaginary_part(x));
}

template <class T>
STARTILE_HOST_DEVICE constexpr T conjugate(T x) {
  return from_parts<T>(real_part(x), -imaginary_part(x));
}

/// a b by the plain formula: the standard operator also looks for infinities, at several times the cost.
template <class T>
STARTILE_HOST_DEVICE constexpr T times(T a, T b) {
  if constexpr (is_complex<T>) {
    return T(a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real());
  } else {
    return a * b;
  }
}

/// Re(conj(a) b), in double precision.
template <class T>
STARTILE_HOST_DEVICE constexpr double real_product(T a, T b) {
  const double product = static_cast<double>(real_part(a)) * real_part(b);
  return is_complex<T> ? product + static_cast<double>(imaginary_part(a)) * imaginary_part(b) : product;
}

/// Im(conj(a) b), likewise.
template <class T>
STARTILE_HOST_DEVICE constexpr double imaginary_product(T a, T b) {
  return is_complex<T> ? real_product(a, from_parts<T>(imaginary_part(b), -real_part(b))) : 0;
}

/// |re| + |im|: within √2 of the modulus, and cheaper.
template <class T>
STARTILE_HOST_DEVICE constexpr Real<T> magnitude(T x) {
  const Real<T> re = real_part(x);
  const Real<T> im = imaginary_part(x);
  return (re < 0 ? -re : re) + (im < 0 ? -im : im);
}

template <class T>
STARTILE_HOST_DEVICE constexpr bool is_finite(T x) {
  return real_part(x) * 0 + imaginary_part(x) * 0 == 0;
}

enum class ScalarType { f32, f64, c64, c128 };
inline constexpr std::array scalar_types{ScalarType::f32, ScalarType::f64, ScalarType::c64, ScalarType::c128};

template <Scalar T>
inline constexpr ScalarType scalar_type = static_cast<ScalarType>((is_complex<T> ? 2 : 0) + (sizeof(Real<T>) == 8));

constexpr bool has_imaginary_part(ScalarType type) { return type == ScalarType::c64 || type == ScalarType::c128; }

/// The narrowest type that holds every value of a and of b.
constexpr ScalarType widest(ScalarType a, ScalarType b) {
  return static_cast<ScalarType>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

constexpr std::string_view name_of(ScalarType type) {
  switch (type) {
    case ScalarType::f32:
      return "f32";
    case ScalarType::f64:
      return "f64";
    case ScalarType::c64:
      return "c64";
    case ScalarType::c128:
      break;
  }
  return "c128";
}

/// Returns visitor(T{}) for the T that `type` names.
template <class Visitor>
decltype(auto) visit_scalar(ScalarType type, Visitor&& visitor) {
  if (type == ScalarType::f32) return visitor(float{});
  if (type == ScalarType::f64) return visitor(double{});
  if (type == ScalarType::c64) return visitor(std::complex<float>{});
  return visitor(std::complex<double>{});
}

template <class Integer>
STARTILE_HOST_DEVICE constexpr Integer ceil_div(Integer a, Integer b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

}  // namespace startile::detail
