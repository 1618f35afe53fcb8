#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "startile/config/runtime.hpp"
#include "startile/config/scalar.hpp"

namespace startile::detail {

/// A solver's residuals as they come: for the progress line, and for the file that --history names.
class History {
 public:
  /// Collective. Throws InputError if the file cannot be written.
  History(const Runtime& runtime, std::optional<std::string> path);

  void add(Index column, Index iteration, double relative_residual);
  void clear();

  /// Over all columns.
  [[nodiscard]] Index iterations() const { return iterations_; }
  /// May be called from any thread.
  [[nodiscard]] std::string progress() const;

  /// Collective.
  void save() const;

 private:
  const Runtime& runtime_;
  std::optional<std::string> path_;
  std::string rows_;
  std::atomic<Index> iterations_ = 0;
  std::atomic<double> residual_ = 1;
};

}  // namespace startile::detail
