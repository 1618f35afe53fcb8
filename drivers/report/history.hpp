#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "tasks/checkpoint/checkpoint.hpp"

namespace startile::detail {

/// A solver's residuals as they come: for the progress line, and for the file that --history names.
class History {
 public:
  /// Collective. Throws InputError if the file cannot be written.
  History(const Runtime& runtime, std::optional<std::string> path);

  void add(Index column, Index iteration, double relative_residual);
  void clear();
  /// Has checkpoints hold it. Returns the iterations that one supplied.
  Index keep_in(CheckpointScope& scope);

  /// Over all columns.
  [[nodiscard]] Index iterations() const { return iterations_; }
  /// Whether any solve has begun.
  [[nodiscard]] bool has_heard() const { return heard_ || kept_iterations_ > 0; }
  /// May be called from any thread.
  [[nodiscard]] std::string progress() const;

  /// Collective.
  void save() const;

 private:
  const Runtime& runtime_;
  std::optional<std::string> path_;
  std::string rows_;
  bool is_checkpointed_ = false;
  bool heard_ = false;
  Index kept_iterations_ = 0;
  std::atomic<Index> iterations_ = 0;
  std::atomic<double> residual_ = 1;
};

}  // namespace startile::detail
