#include "tasks/checkpoint/checkpoint.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "config/message.hpp"
#include "config/timeline/timeline.hpp"
#include "data/io/output_file.hpp"
#include "tasks/submit/submit.hpp"

namespace startile::detail {
namespace {

/// Calls move(offset, bytes) for the columns of a tile of any type, as one run if they are adjacent.
template <class Byte, class Move>
void for_each_stored_run(Block<Byte> tile, std::size_t element_size, Move move) {
  const int runs = tile.ld == tile.rows ? 1 : tile.cols;
  const std::size_t length = element_size * tile.rows * (tile.cols / runs);
  for (int run = 0; run < runs; ++run) move(run * length, std::span(tile.data + element_size * run * tile.ld, length));
}

}  // namespace

CheckpointStore::CheckpointStore(std::shared_ptr<Context> context, const std::string& folder, double interval_seconds)
    : context_(std::move(context)),
      folder_(std::in_place, context_->world(), folder),
      interval_(interval_seconds),
      save_signal_(SIGUSR1) {
  const std::vector<Index> numbers = folder_->numbers();
  if (!numbers.empty()) next_number_ = numbers.front() + 1;
  for (const Index number : numbers) {
    const std::optional<std::string> damage = read(folder_->file(number));
    if (!damage) {
      newest_sound_ = number;
      break;
    }
    if (context_->rank() != 0) continue;
    tell(fmt::format("warning: {} is damaged: {}; {}", folder_->file(number), *damage,
                     number == numbers.back() ? "starting from the beginning" : "falling back to the previous one"));
  }
}

std::optional<std::string> CheckpointStore::read(const std::string& path) {
  std::string damage;
  found_ = read_checkpoint(context_->pool(), found_in_ = path, damage);
  if (!found_) return damage;
  found_->problem.try_emplace("ordering", "none");
  return std::nullopt;
}

std::optional<std::string> CheckpointStore::recorded_text(const std::string& name) const {
  if (!found_ || !found_->problem.contains(name)) return std::nullopt;
  return found_->problem.at(name);
}

std::optional<Index> CheckpointStore::recorded(const std::string& name) const {
  const std::optional<std::string> text = recorded_text(name);
  return text ? std::optional<Index>(std::strtoll(text->c_str(), nullptr, 10)) : std::nullopt;
}

void CheckpointStore::begin(const std::string& command, ScalarType type) {
  std::vector<std::string> selections;
  for (const auto& [name, codelet] : all_codelets()) {
    if (codelet->selected() != nullptr) selections.push_back(name + "=" + codelet->selected()->name);
    if (codelet->automatic()) selections.push_back(name + "=auto");
  }
  expect("command", command);
  expect("type", std::string(name_of(type)));
  expect("impl", selections.empty() ? "default" : format_list(selections));
  keep_default_kernels(type);
}

// A GPU promises no bits, so it keeps its own.
void CheckpointStore::keep_default_kernels(ScalarType type) {
  for (const auto& [name, codelet] : all_codelets()) {
    const std::vector<const Implementation*>& on_cpu = codelet->choice(type).cpu;
    if (codelet->selected() != nullptr || codelet->automatic() || on_cpu.empty()) continue;
    const std::string key = "kernel." + name;
    const std::string& first = problem_[key] =
        found_ && found_->problem.contains(key) ? found_->problem.at(key) : on_cpu.front()->name;
    if (first == on_cpu.front()->name || context_->cuda_workers() > 0) continue;
    const auto kernel = std::ranges::find(codelet->implementations(), first, &Implementation::name);
    if (kernel == codelet->implementations().end())
      refuse("the checkpoint in {} needs {}={}, which is not loaded", place(), name, first);
    kernels_.emplace_back(*codelet, *kernel);
  }
}

void CheckpointStore::expect(const std::string& name, const std::string& value) {
  if (!problem_.emplace(name, value).second)
    refuse("a Checkpoint serves one solve with one matrix; make another, with a folder of its own");
  if (!found_) return;
  const auto saved = found_->problem.find(name);
  if (saved != found_->problem.end() && saved->second == value) return;
  refuse(
      "the checkpoint in {} is of another problem: its {} is {}, and this run's is {}; repeat its command, or name "
      "another folder",
      place(), name, saved != found_->problem.end() ? quote(saved->second) : "missing", quote(value));
}

bool CheckpointStore::awaits(const std::string& level) const {
  if (!found_ || resumed_levels_.contains(level)) return false;
  const auto first = found_->state.lower_bound(level + ".");
  return first != found_->state.end() && first->first.starts_with(level + ".");
}

bool CheckpointStore::is_due() {
  const bool asked = save_signal_->take() || std::chrono::steady_clock::now() - last_save_ >= interval_;
  wish_ = std::max(wish_, context_->world().patient_max(stop_signal_->take() ? stop : asked ? save_now : go_on));
  return wish_ != go_on;
}

void CheckpointStore::save() {
  const bool stopping = std::exchange(wish_, go_on) == stop;
  context_->wait();
  try {
    write(folder_->file(next_number_));
    const Index previous = std::exchange(newest_sound_, next_number_++);
    folder_->keep_only(newest_sound_, previous);
  } catch (const Error& error) {
    if (stopping || context_->interruption().is_on() || context_->has_lost_tiles()) throw;
    if (context_->rank() == 0) tell(fmt::format("warning: going on without a new checkpoint: {}", error.what()));
  }
  last_save_ = std::chrono::steady_clock::now();
  if (stopping) throw Stopped(fmt::format("stopped by SIGTERM; the same command resumes from {}", place()));
}

void CheckpointStore::write(const std::string& path) {
  const TracedPhase phase("checkpoint", Activity::writing);
  const Communicator& world = context_->world();
  CheckpointHeader header{problem_};
  for (const Value& value : values_) header.state[value.name] = value.text();
  std::vector<TileId> tiles;
  for (const auto& [name, store, is_stored] : arrays_) {
    for (Index j = 0; j < store->cols().count(); ++j) {
      for (Index i = 0; i < store->rows().count(); ++i) {
        if (is_stored && !is_stored(i, j)) continue;
        header.pieces.push_back({name, i, j, store->bytes(i, j)});
        tiles.push_back({store, i, j});
      }
    }
  }
  const std::vector<Index> offsets = world.broadcast(header.offsets());
  OutputFile file(world, path);
  file.reserve(offsets.back());
  std::vector<std::uint64_t> checksums(tiles.size());
  for (std::size_t k = 0; k < tiles.size(); ++k) {
    if (!tiles[k].store->is_local(tiles[k].i, tiles[k].j)) continue;
    const auto write_tile = [&, k](In<char> tile) {
      for_each_stored_run(tile, tiles[k].store->element_size(), [&](std::size_t offset, std::span<const char> bytes) {
        file.write(offsets[k] + static_cast<Index>(offset), bytes);
        checksums[k] = checksum_of(bytes, checksums[k]);
      });
    };
    submit_on_host<In<char>>("checkpoint", write_tile, {tiles[k]});
  }
  context_->wait();
  world.sum_each(std::span(checksums));
  for (std::size_t k = 0; k < tiles.size(); ++k) header.pieces[k].checksum = checksums[k];
  world.together([&] {
    if (world.rank() == 0) file.write(0, header.format());
  });
  file.commit();
}

void CheckpointStore::restore(const Array& array) const {
  const std::vector<Index> offsets = found_->offsets();
  TileStore& store = *array.tiles;
  for (const auto& [matrix, i, j, bytes, checksum] : found_->pieces) {
    const bool inside = i >= 0 && i < store.rows().count() && j >= 0 && j < store.cols().count();
    if (matrix != array.name || (inside && bytes == store.bytes(i, j))) continue;
    refuse("the checkpoint in {} has a tile of {} that does not fit this run", place(), matrix);
  }
  std::optional<InputFile> file;
  context_->world().together([&] { file.emplace(found_in_); });
  store.drop_copies();
  for (std::size_t k = 0; k < found_->pieces.size(); ++k) {
    const CheckpointHeader::Piece& piece = found_->pieces[k];
    if (piece.matrix != array.name || !store.is_local(piece.i, piece.j)) continue;
    const auto read_tile = [&, k](Out<char> tile) {
      for_each_stored_run(tile, store.element_size(), [&](std::size_t offset, std::span<char> bytes) {
        file->read(offsets[k] + static_cast<Index>(offset), bytes);
      });
    };
    submit_on_host<Out<char>>("resume", read_tile, {{&store, piece.i, piece.j}});
  }
  context_->wait();
}

const std::string& CheckpointStore::saved_text(const std::string& name) const {
  if (!found_->state.contains(name)) refuse("the checkpoint in {} lacks {}", place(), name);
  return found_->state.at(name);
}

CheckpointScope::CheckpointScope(CheckpointStore* checkpoint, std::string level)
    : checkpoint_(checkpoint), level_(std::move(level)) {
  if (checkpoint_ == nullptr) return;
  resumes_ = checkpoint_->awaits(level_) && checkpoint_->resumed_levels_.insert(level_).second;
  if (checkpoint_->levels_++ == 0 && checkpoint_->folder_) {
    checkpoint_->stop_signal_.emplace(SIGTERM);
    checkpoint_->last_save_ = std::chrono::steady_clock::now();
  }
  values_before_ = checkpoint_->values_.size();
  arrays_before_ = checkpoint_->arrays_.size();
}

CheckpointScope::~CheckpointScope() {
  if (checkpoint_ == nullptr) return;
  checkpoint_->values_.resize(values_before_);
  checkpoint_->arrays_.resize(arrays_before_);
  if (--checkpoint_->levels_ == 0) checkpoint_->stop_signal_.reset();
}

void CheckpointScope::keep(const std::string& name, std::string& text) {
  keep_text(
      name, [&text] { return text; }, [&](const std::string& saved) { text = saved; });
}

void CheckpointScope::require(const std::string& name, const std::string& text) {
  const auto compare = [&](const std::string& saved) {
    if (saved != text)
      refuse("the checkpoint in {} has {} for {}, not {}", checkpoint_->place(), quote(saved), name, quote(text));
  };
  keep_text(
      name, [text] { return text; }, compare);
}

std::string CheckpointScope::to_text(Index number) { return std::to_string(number); }

std::string CheckpointScope::to_text(long double number) {
  std::array<char, 64> text{};
  return {text.data(), static_cast<std::size_t>(std::snprintf(text.data(), text.size(), "%La", number))};
}

std::vector<long double> CheckpointScope::numbers_in(const std::string& text) {
  std::vector<long double> numbers;
  std::istringstream words(text);
  for (std::string word; words >> word;) numbers.push_back(std::strtold(word.c_str(), nullptr));
  return numbers;
}

void CheckpointScope::keep_text(const std::string& name, std::function<std::string()> text,
                                const std::function<void(const std::string&)>& restore) {
  if (checkpoint_ == nullptr) return;
  checkpoint_->values_.push_back({level_ + "." + name, std::move(text)});
  if (resumes_) restore(checkpoint_->saved_text(checkpoint_->values_.back().name));
}

void CheckpointScope::keep_tiles(const std::string& name, TileStore& tiles,
                                 std::function<bool(Index, Index)> is_stored) {
  if (checkpoint_ == nullptr) return;
  checkpoint_->arrays_.push_back({level_ + "." + name, &tiles, std::move(is_stored)});
  if (resumes_) checkpoint_->restore(checkpoint_->arrays_.back());
}

}  // namespace startile::detail

namespace startile {

Checkpoint::Checkpoint(const Runtime& runtime, const std::string& folder, double interval_seconds) {
  if (!(interval_seconds >= 0))
    detail::refuse("the time between checkpoints must be at least 0, not {}", interval_seconds);
  store_ = std::make_unique<detail::CheckpointStore>(runtime.context(), folder, interval_seconds);
}

Checkpoint::~Checkpoint() = default;

Index Checkpoint::tile() const { return store_->recorded("tile").value_or(0); }

Index Checkpoint::resumed_from() const { return store_->resumed_from; }

SavedFactors::SavedFactors(const Runtime& runtime, const std::string& path)
    : store_(std::make_unique<detail::CheckpointStore>(runtime.context())) {
  if (const std::optional<std::string> damage = store_->read(path))
    detail::refuse("{} is damaged, or not a file of factors: {}", path, *damage);
  if (store_->recorded_text("command") != "factors") detail::refuse("{} is a checkpoint, not a file of factors", path);
}

SavedFactors::~SavedFactors() = default;

Index SavedFactors::tile() const { return store_->recorded("tile").value_or(0); }

}  // namespace startile
