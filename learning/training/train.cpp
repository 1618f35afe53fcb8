#include "learning/training/train.hpp"

#include "learning/training/averaging.hpp"
#include "learning/training/batches.hpp"
#include "learning/training/kfac.hpp"
#include "learning/training/stopwatch.hpp"

namespace startile::learning {
namespace {

/// What a run must share with a checkpoint, under the names of the options.
std::map<std::string, std::string> problem_of(const Architecture& architecture, const Dataset& data,
                                              const Recipe& recipe) {
  return {{"X", data.samples.fingerprint()},
          {"Y", data.labels->fingerprint()},
          {"hidden", fmt::format("{}", fmt::join(architecture.hidden(), ","))},
          {"classes", fmt::to_string(architecture.classes())},
          {"scaling", fingerprint_of(architecture.scaling.scale)},
          {"optimizer", method_names.at(static_cast<std::size_t>(recipe.method))},
          {"seed", fmt::to_string(recipe.seed)},
          {"batch", fmt::to_string(recipe.batch)},
          {"replicas", fmt::to_string(recipe.replicas)},
          {"tile", fmt::to_string(recipe.tile)},
          {"average-every", fmt::to_string(recipe.average_every)},
          {"learning-rate", fmt::to_string(recipe.learning_rate)},
          {"decay", fmt::to_string(recipe.decay)},
          {"momentum", fmt::to_string(recipe.momentum)},
          {"clip", fmt::to_string(recipe.clip)},
          {"damping", fmt::to_string(recipe.damping)},
          {"refresh-every", fmt::to_string(recipe.refresh_every)}};
}

template <class T>
class Trainer {
 public:
  Trainer(const Runtime& runtime, const Architecture& architecture, const SharedDataset& data, const Recipe& recipe,
          const Course& course)
      : runtime_(runtime),
        architecture_(architecture),
        recipe_(recipe),
        course_(course),
        batches_(data->samples.count(), recipe.batch, recipe.seed),
        replicas_(runtime, architecture, data, recipe),
        record_every_(course.record_every.value_or(batches_.per_epoch())) {
    if (recipe.method == Method::kfac) {
      optimizer_ = std::make_unique<Kfac<T>>(runtime, architecture, recipe, replicas_);
    } else {
      optimizer_ = std::make_unique<Averaging<T>>(runtime, architecture, recipe, replicas_);
    }
    // The host looks up after a few tenths of a second on a small machine, to show progress and to hear signals.
    const double flops = 6 * static_cast<double>(architecture.parameters()) * static_cast<double>(recipe.batch) *
                         data->samples.longest();
    steps_at_once_ = static_cast<Index>(std::clamp<double>(2e10 / flops, 1, loss_slots));
    training_.progress.steps_per_epoch = batches_.per_epoch();
    if (course.checkpoint != nullptr) resume(*data);
  }

  Training run() && {
    try {
      while (steps() < last_step() && !(course_.goal && training_.history.last_accuracy() >= *course_.goal)) {
        advance(
            std::min({steps() + steps_at_once_, next_multiple(batches_.per_epoch()), next_multiple(record_every_)}));
        if (steps() % record_every_ == 0) record();
        course_.show(training_.progress);
        if (state_ && state_->is_due()) state_->save();
      }
      Model model = finite_model();
      if (state_ && steps() > training_.resumed_from) state_->save();  // from which more epochs can go on
      if (since_record_.count > 0) record();
      training_.model = std::move(model);
    } catch (const Diverged& error) {
      training_.divergence = error.what();
      if (since_record_.count > 0) training_.history.add(steps(), since_record_.value(), NAN);
    }
    training_.damping = optimizer_->damping();
    return std::move(training_);
  }

 private:
  [[nodiscard]] Index steps() const { return training_.progress.steps; }
  [[nodiscard]] Index last_step() const { return course_.epochs * batches_.per_epoch(); }
  [[nodiscard]] Index next_multiple(Index every) const { return steps() - steps() % every + every; }

  void resume(const Dataset& data) {
    LoopState<T>& state = state_.emplace(*course_.checkpoint, "train", problem_of(architecture_, data, recipe_));
    state.keep("steps", training_.progress.steps);
    training_.resumed_from = steps();
    if (steps() > last_step()) {
      refuse("the checkpoint is from epoch {}, which is beyond --epochs {}; ask for more, or name another folder",
             parts_needed(steps(), batches_.per_epoch()), course_.epochs);
    }
    training_.progress.loss.keep(state, "epoch_loss");
    since_record_.keep(state, "record_loss");
    training_.history.keep(state);
    replicas_.keep(state);
    optimizer_->keep(state);
  }

  /// Takes the steps before `end`, and waits for their losses.
  void advance(Index end) {
    const Index sent_before = runtime_.bytes_sent();
    const Stopwatch watch;
    std::vector<Index> answers;
    for (Index step = steps(); step < end; ++step) {
      const std::span<const Index> batch = batches_.at(step);
      const Index epoch = step / batches_.per_epoch();
      const double rate = recipe_.learning_rate * std::pow(recipe_.decay, epoch);
      answers.push_back(optimizer_->step(step, batch, rate, static_cast<int>(answers.size())));
      training_.samples += std::ssize(batch);
    }
    const std::vector<double> losses = replicas_.take_losses();
    training_.seconds += watch.seconds();
    training_.bytes_sent += runtime_.bytes_sent() - sent_before;
    for (std::size_t slot = 0; slot < answers.size(); ++slot)
      note_step({losses[slot], static_cast<double>(answers[slot])});
  }

  /// One bad batch may be far worse than guessing, and a whole epoch may not.
  void note_step(const MeanLoss& loss) {
    Progress& progress = training_.progress;
    if (progress.steps++ % batches_.per_epoch() == 0) progress.loss = {};
    progress.loss += loss;
    since_record_ += loss;
    check_loss("step", steps(), loss, 1000);
    if (steps() % batches_.per_epoch() == 0) check_loss("epoch", steps() / batches_.per_epoch(), progress.loss, 10);
  }

  void check_loss(const char* unit, Index number, const MeanLoss& loss, double times_guessing) const {
    const double guessing = std::log(architecture_.classes());
    if (loss.value() <= times_guessing * guessing) return;
    throw Diverged(fmt::format("in {} {} the loss is {:.3g}, where guessing gives {:.3g}", unit, number,
                               std::abs(loss.value()), guessing));
  }

  void record() {
    const double accuracy = course_.test ? course_.test(finite_model()) : NAN;
    training_.history.add(steps(), std::exchange(since_record_, {}).value(), accuracy);
  }

  /// No loss has yet told of the last step's weights.
  Model finite_model() {
    Model model = replicas_.mean_model();
    const auto is_sane = [](double weight) { return std::abs(weight) < 1e9; };
    for (const std::vector<double>& layer : model.weights) {
      if (!std::all_of(layer.begin(), layer.end(), is_sane))
        throw Diverged(fmt::format("after step {} the weights are out of bounds", steps()));
    }
    return model;
  }

  const Runtime& runtime_;
  const Architecture& architecture_;
  const Recipe& recipe_;
  const Course& course_;
  Batches batches_;
  Replicas<T> replicas_;
  std::unique_ptr<Optimizer<T>> optimizer_;
  Index record_every_;
  Index steps_at_once_;
  Training training_;
  MeanLoss since_record_;
  std::optional<LoopState<T>> state_;
};

}  // namespace

template <class T>
Training train(const Runtime& runtime, const Architecture& architecture, const SharedDataset& data,
               const Recipe& recipe, const Course& course) {
  return Trainer<T>(runtime, architecture, data, recipe, course).run();
}

template Training train<float>(const Runtime&, const Architecture&, const SharedDataset&, const Recipe&, const Course&);
template Training train<double>(const Runtime&, const Architecture&, const SharedDataset&, const Recipe&,
                                const Course&);

}  // namespace startile::learning
