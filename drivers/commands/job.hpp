#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "config/environment.hpp"
#include "drivers/cli/options.hpp"
#include "drivers/commands/operand.hpp"
#include "drivers/report/report.hpp"
#include "drivers/report/saved_files.hpp"
#include "startile/tasks/check.hpp"
#include "startile/tasks/checkpoint.hpp"

namespace startile::detail {

/// Adds the options that Job reads for every command, for one that makes a matrix, and for one that is timed.
std::vector<OptionSpec> with_runtime_options(std::vector<OptionSpec> own);
std::vector<OptionSpec> with_matrix_options(std::vector<OptionSpec> own);
std::vector<OptionSpec> with_operation_options(std::vector<OptionSpec> own);

/// Adds those for one that can be resumed too.
std::vector<OptionSpec> with_checkpoint_options(std::vector<OptionSpec> own);

/// For a command that fits a model. Job::open_first reads it.
inline OptionSpec intercept_option() {
  return {"intercept", "", "put a column of ones before A's own; the constant term is then x's first row"};
}

/// What every command does around its own work: start the runtime, time the steps, save, and report.
/// All calls are collective.
class Job {
 public:
  /// Reports a wrong option or an unwritable output before any work.
  Job(const Options& options, std::optional<std::string> output);

  [[nodiscard]] const Runtime& runtime() const { return runtime_; }
  [[nodiscard]] Report& report() { return report_; }
  [[nodiscard]] bool checks() const { return check_; }
  /// --tile, or else that of the checkpoint to resume from, and --grid; zeros where there is none.
  [[nodiscard]] Layout wished_layout() const { return layout_; }

  /// Null without --checkpoint.
  [[nodiscard]] Checkpoint* checkpoint() { return checkpoint_ ? &*checkpoint_ : nullptr; }

  /// Opens an operand. Each `stream` gives a generator other values.
  /// From a file of several arrays it takes what `wish` says; `a` is the matrix that it goes with.
  [[nodiscard]] Operand open(const std::string& name, std::uint32_t stream, Wish wish = {}, const Operand* a = nullptr);
  /// Opens the first operand as a system's matrix, or as the `role` that it has otherwise.
  /// --sparse-triplets and --intercept are for this operand alone.
  [[nodiscard]] Operand open_first(const Options& options, const std::string& role = "A");
  /// Opens the second operand as b, or without one the b in A's file, if it has one.
  [[nodiscard]] std::optional<Operand> open_right_side(const Options& options, const Operand& a);
  /// Tells that an operand which was opened stays sparse.
  void keep_sparse(const Operand& operand) {
    sparse_operands_.erase(std::ranges::find(sparse_operands_, operand.describe()));
  }
  /// --type, or the widest among the files, made complex if `needs_complex`. Null operands are passed over.
  ScalarType choose_type(std::initializer_list<const Operand*> operands, bool needs_complex = false);
  /// Refuses the job unless each rank has this much room for its dense matrices, in tiles of up to so many entries.
  /// `if_sparse` is what to advise if an operand is sparse.
  void require_memory(double bytes, double tile_entries, std::string_view if_sparse = {}) const;

  /// Times `step` until its tasks end, as the field NAME_seconds.
  void phase(const std::string& name, const std::function<void()>& step);
  /// Times `operation` as --repeat says, with `reset` between the runs. Returns the median.
  double measure(const std::function<void()>& reset, const std::function<void()>& operation,
                 const std::function<std::string()>& progress);
  /// Reports how many iterations or steps a checkpoint supplied.
  void report_resumption(const std::string& unit);
  /// The tasks of a codelet that this rank has started. Any thread may ask.
  [[nodiscard]] static Index tasks_run(const std::string& codelet);
  /// Whether --impl names a codelet.
  [[nodiscard]] static bool selects(const std::string& codelet);
  /// Runs a check and notes its result.
  bool verify(const std::function<CheckResult()>& check);

  template <Scalar T>
  void save(const Matrix<T>& result, bool flat) {
    if (!output_) return;
    phase("save", [&] { save_as(result, *output_, flat); });
    saved_files().push_back(*output_);
  }

  /// Prints the report with the fields that all commands share, and `problem` if there is one.
  /// Returns the exit code.
  int finish(const Layout& layout, const std::string& status, const std::string& problem = {});
  /// Prints the report as it stands.
  void print_report() const;

 private:
  Operand open_as(const std::string& name, std::uint32_t stream, const FileRequest& request);
  double timed(const std::function<void()>& step, const std::function<std::string()>& progress);

  std::string command_;
  std::optional<std::string> output_;
  bool json_;
  bool quiet_;
  bool check_;
  Index repeat_;
  std::uint64_t seed_;
  std::optional<ScalarType> type_;
  Layout layout_;
  TableHints table_hints_;
  std::vector<std::string> sparse_operands_;
  ScopedEnvironment scheduler_variables_;
  Runtime runtime_;
  std::optional<Checkpoint> checkpoint_;
  Report report_;
  std::map<std::string, double> seconds_;
};

/// What a failed --check says.
inline constexpr auto check_failure =
    "the result failed its check, and was not saved; try the reference implementations with --impl, or a wider --type";

}  // namespace startile::detail
