#include "drivers/report/history.hpp"

#include "config/message.hpp"
#include "config/runtime/context.hpp"
#include "data/io/text_output.hpp"
#include "drivers/report/saved_files.hpp"

namespace startile::detail {

History::History(const Runtime& runtime, std::optional<std::string> path) : runtime_(runtime), path_(std::move(path)) {
  if (!path_) return;
  const OutputFile trial(runtime.context()->world(), *path_);
}

void History::follow(SolveOptions& options, bool live) {
  if (path_) options.history = &entries_;
  if (!live && !path_ && options.checkpoint == nullptr) return;
  options.monitor = [this](Index /*column*/, Index iteration, double relative_residual) {
    iterations_ += iteration > 0 ? 1 : 0;
    residual_ = relative_residual;
  };
}

std::string History::progress() const {
  return fmt::format("iteration {}, residual {:.1e}", iterations(), residual_.load());
}

void History::save() const {
  if (!path_) return;
  TextOutput out(runtime_.context()->pool(), *path_);
  std::string rows = "column,iteration,relative_residual\n";
  for (const auto& [column, iteration, residual] : entries_)
    rows += fmt::format("{},{},{}\n", column + 1, iteration, residual);
  out.append(rows);
  out.commit();
  saved_files().push_back(*path_);
}

}  // namespace startile::detail
