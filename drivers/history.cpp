#include "drivers/history.hpp"

#include "config/context.hpp"
#include "config/message.hpp"
#include "data/io/text_output.hpp"

namespace startile::detail {

History::History(const Runtime& runtime, std::optional<std::string> path) : runtime_(runtime), path_(std::move(path)) {
  if (!path_) return;
  const OutputFile trial(runtime.context()->world(), *path_);
}

void History::add(Index column, Index iteration, double relative_residual) {
  iterations_ += iteration > 0 ? 1 : 0;
  residual_ = relative_residual;
  if (path_ && runtime_.rank() == 0) rows_ += fmt::format("{},{},{}\n", column + 1, iteration, relative_residual);
}

void History::clear() {
  rows_.clear();
  iterations_ = 0;
}

std::string History::progress() const {
  return fmt::format("iteration {}, residual {:.1e}", iterations(), residual_.load());
}

void History::save() const {
  if (!path_) return;
  TextOutput out(runtime_.context()->crew(), *path_);
  out.append("column,iteration,relative_residual\n" + rows_);
  out.commit();
}

}  // namespace startile::detail
