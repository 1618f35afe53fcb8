// Saving an algorithm's progress, and going on from it.
//
// Each level of an algorithm names its variables in a CheckpointScope. A checkpoint holds all that are named when it is
// saved. A resumed run starts from the top like any other, and naming a variable gives it its saved value.
#pragma once

#include <chrono>
#include <functional>
#include <set>

#include "codelets/registry/registry.hpp"
#include "config/runtime/save_signals.hpp"
#include "data/dense/tiles.hpp"
#include "data/io/checkpoint_file.hpp"
#include "data/io/checkpoint_folder.hpp"
#include "startile/tasks/checkpoint.hpp"

namespace startile::detail {

/// All calls are collective.
class CheckpointStore {
 public:
  /// Finds the newest sound checkpoint in the folder, and warns of damaged ones.
  CheckpointStore(std::shared_ptr<Context> context, const std::string& folder, double interval_seconds);
  /// For single files, by read() and write(). Nothing is ever due.
  explicit CheckpointStore(std::shared_ptr<Context> context) : context_(std::move(context)) {}

  /// Makes this file the checkpoint that was found. Returns what is wrong with it instead, if it is damaged.
  std::optional<std::string> read(const std::string& path);
  /// Writes what is kept, whole or not at all.
  void write(const std::string& path);
  /// For messages: the folder, or else the file that was read.
  [[nodiscard]] const std::string& place() const { return folder_ ? folder_->path() : found_in_; }

  /// What the checkpoint that was found says of its problem, as a number.
  [[nodiscard]] std::optional<Index> recorded(const std::string& name) const;
  /// The same as text.
  [[nodiscard]] std::optional<std::string> recorded_text(const std::string& name) const;
  /// Starts the problem, with what decides the bits of any: its kind, its type and the kernels. Until this object ends,
  /// the default kernels are those of the run that began it.
  void begin(const std::string& command, ScalarType type);
  /// Adds to the problem. Throws InputError if the checkpoint that was found is of another, or for a name that it has
  /// had.
  void expect(const std::string& name, const std::string& value);

  /// Whether the checkpoint that was found has a level of this name, which has not been resumed yet.
  [[nodiscard]] bool awaits(const std::string& level) const;

  /// What that checkpoint has supplied, in the algorithm's own unit.
  Index resumed_from = 0;

  /// Whether the interval has passed or a signal has come, on any rank. It stays true until save().
  bool is_due();
  /// Waits for all tasks, and saves what is kept. A failure is only a warning. After SIGTERM it throws Stopped.
  void save();

 private:
  friend class CheckpointScope;
  struct Value {
    std::string name;
    std::function<std::string()> text;
  };
  struct Array {
    std::string name;
    TileStore* tiles;
    std::function<bool(Index, Index)> is_stored;
  };

  void keep_default_kernels(ScalarType type);
  void restore(const Array& array) const;
  [[nodiscard]] const std::string& saved_text(const std::string& name) const;

  std::shared_ptr<Context> context_;
  std::optional<CheckpointFolder> folder_;
  std::chrono::duration<double> interval_{};
  std::chrono::steady_clock::time_point last_save_;
  std::optional<NotedSignal> save_signal_;
  std::optional<NotedSignal> stop_signal_;  // while there is progress to save
  enum Wish { go_on, save_now, stop };
  Index wish_ = go_on;  // what the ranks have agreed on, until it is done
  int levels_ = 0;

  std::optional<CheckpointHeader> found_;
  std::string found_in_;
  Index newest_sound_ = 0;
  Index next_number_ = 1;
  std::set<std::string> resumed_levels_;
  std::map<std::string, std::string> problem_;
  std::list<Selection> kernels_;
  std::vector<Value> values_;
  std::vector<Array> arrays_;
};

/// Null for null.
inline CheckpointStore* store_of(const Checkpoint* checkpoint) {
  return checkpoint != nullptr ? &checkpoint->store() : nullptr;
}

/// The variables of one level of an algorithm, which must outlive this object. Without a checkpoint it does nothing.
class CheckpointScope {
 public:
  CheckpointScope(CheckpointStore* checkpoint, std::string level);
  CheckpointScope(const CheckpointScope&) = delete;
  CheckpointScope& operator=(const CheckpointScope&) = delete;
  ~CheckpointScope();

  /// Whether naming a variable restores it: true for the first CheckpointScope of a level that the checkpoint has.
  [[nodiscard]] bool resumes() const { return resumes_; }

  /// False only for a variable that the checkpoint to resume from lacks, since an earlier release wrote it.
  [[nodiscard]] bool can_keep(const std::string& name) const {
    return !resumes_ || checkpoint_->found_->state.contains(level_ + "." + name);
  }

  /// A number or enumerator that is the same on all ranks. Reals keep all their bits.
  template <class Number>
  void keep(const std::string& name, Number& number) {
    keep_text(
        name, [&number] { return to_text(widened(number)); },
        [&](const std::string& text) {
          number = static_cast<Number>(static_cast<Wide<Number>>(numbers_in(text).at(0)));
        });
  }
  template <class Number>
  void keep(const std::string& name, std::vector<Number>& numbers) {
    const auto as_text = [&numbers] {
      std::string text;
      for (const Number number : numbers) text.append(text.empty() ? 0 : 1, ' ').append(to_text(widened(number)));
      return text;
    };
    keep_text(name, as_text, [&](const std::string& text) {
      numbers.clear();
      for (const long double number : numbers_in(text)) numbers.push_back(static_cast<Number>(number));
    });
  }
  /// A constant. Throws InputError if the checkpoint to resume from has another, or none.
  void require(const std::string& name, const std::string& text);
  /// Rank 0's.
  void keep(const std::string& name, std::string& text);

  /// All tiles, or those that is_stored(i, j) names alike on all ranks. The others stay as they are.
  template <Scalar T>
  void keep(const std::string& name, Matrix<T>& matrix, const std::function<bool(Index, Index)>& is_stored = {}) {
    keep_tiles(name, matrix.tiles(), is_stored);
  }
  void keep_tiles(const std::string& name, TileStore& tiles, std::function<bool(Index, Index)> is_stored);

 private:
  template <class Number>
  using Wide = std::conditional_t<std::is_floating_point_v<Number>, long double, Index>;
  template <class Number>
  static Wide<Number> widened(Number number) {
    return static_cast<Wide<Number>>(number);
  }

  static std::string to_text(Index number);
  static std::string to_text(long double number);
  static std::vector<long double> numbers_in(const std::string& text);
  void keep_text(const std::string& name, std::function<std::string()> text,
                 const std::function<void(const std::string&)>& restore);

  CheckpointStore* checkpoint_;
  std::string level_;
  bool resumes_ = false;
  std::size_t values_before_ = 0;
  std::size_t arrays_before_ = 0;
};

}  // namespace startile::detail
