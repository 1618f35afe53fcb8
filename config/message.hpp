// The wording of errors.
#pragma once

#include <fmt/core.h>

#include <complex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/scalar.hpp"
#include "startile/config/error.hpp"

namespace startile::detail {

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw InputError(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw SystemError(fmt::format(format, std::forward<Args>(args)...));
}

/// Writes "startile: message" to standard error.
void tell(const std::string& message);

/// "1.5 GiB".
std::string format_bytes(double bytes);

/// "1 rank", "2 ranks".
std::string counted(Index count, std::string_view noun);

/// With ASCII letters in lower case.
std::string lower_case(std::string_view text);

/// "a, b, c".
std::string format_list(const std::vector<std::string>& items);

/// Text from a file or a user in quotes, shortened, with control characters escaped.
std::string quote(std::string_view text);

/// The shortest text that reads back as x; "1+2j" for a complex one.
template <Scalar T>
std::string format_scalar(T x) {
  if constexpr (is_complex<T>) {
    return fmt::format("{}{:+}j", x.real(), x.imag());
  } else {
    return fmt::format("{}", x);
  }
}

}  // namespace startile::detail
