// Numbers as text, in any locale.
#pragma once

#include <fast_float/fast_float.h>

#include <atomic>

#include <cmath>
#include <complex>

#include <optional>
#include <string>
#include <string_view>

#include "config/mpi/communicator.hpp"
#include "data/io/matrix_info.hpp"

namespace startile::detail {

/// Takes a finite number in its usual form off the front of `text`.
inline bool take_plain_real(std::string_view& text, double& value) {
  const auto [end, error] = fast_float::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || !std::isfinite(value)) return false;
  text.remove_prefix(end - text.data());
  return true;
}

/// Parses whole words, on any number of threads, and remembers whether one was too large for a double.
class NumberParser {
 public:
  /// Also "+1", Fortran's "1.5D+03", "inf" and "nan".
  std::optional<double> real(std::string_view word);
  /// "1+2j", "(1-2j)", "1 + 2i" or "2j".
  std::optional<std::complex<double>> complex(std::string_view word);

  /// Collective.
  [[nodiscard]] Notes notes(const Communicator& ranks, std::string_view path) const;

 private:
  std::atomic<bool> overflowed_ = false;
};

/// Appends the shortest text that reads back as the same bits. A whole number ends in ".0".
void append_real(std::string& text, double value);

void append_integer(std::string& text, Index value);

}  // namespace startile::detail
