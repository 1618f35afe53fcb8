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

void History::add(Index column, Index iteration, double relative_residual) {
  kept_iterations_ = iterations_ += iteration > 0 ? 1 : 0;
  residual_ = relative_residual;
  heard_ = true;
  if ((path_ || is_checkpointed_) && runtime_.rank() == 0)
    rows_ += fmt::format("{},{},{}\n", column + 1, iteration, relative_residual);
}

void History::clear() {
  rows_.clear();
  iterations_ = 0;
}

Index History::keep_in(CheckpointScope& scope) {
  is_checkpointed_ = true;
  scope.keep("iterations", kept_iterations_);
  scope.keep("rows", rows_);
  return iterations_ = kept_iterations_;
}

std::string History::progress() const {
  return fmt::format("iteration {}, residual {:.1e}", iterations(), residual_.load());
}

void History::save() const {
  if (!path_) return;
  TextOutput out(runtime_.context()->pool(), *path_);
  out.append("column,iteration,relative_residual\n" + rows_);
  out.commit();
  saved_files().push_back(*path_);
}

}  // namespace startile::detail
