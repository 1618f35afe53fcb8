#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "startile/tasks/cg.hpp"

namespace startile::detail {

/// A solver's residuals as they come: for the progress line, and for the file that --history names.
class History {
 public:
  /// Collective. Throws InputError if the file cannot be written.
  History(const Runtime& runtime, std::optional<std::string> path);

  /// Has the solves with these options fill the file's entries, and with `live` tell of their progress.
  void follow(SolveOptions& options, bool live);
  void clear() { iterations_ = 0; }

  /// Over all columns, since clear().
  [[nodiscard]] Index iterations() const { return iterations_; }
  [[nodiscard]] bool has_entries() const { return !entries_.empty(); }
  /// May be called from any thread.
  [[nodiscard]] std::string progress() const;

  /// Collective.
  void save() const;

 private:
  const Runtime& runtime_;
  std::optional<std::string> path_;
  std::vector<HistoryEntry> entries_;
  std::atomic<Index> iterations_ = 0;
  std::atomic<double> residual_ = 1;
};

}  // namespace startile::detail
