#pragma once

#include "learning/network/model.hpp"
#include "learning/training/history.hpp"
#include "learning/training/recipe.hpp"

namespace startile::learning {

/// Where a training stands.
struct Progress {
  Index steps = 0;
  Index steps_per_epoch = 0;
  /// Over the epoch that those steps end in.
  MeanLoss loss;
};

/// How long a training goes on, and who watches it. None of it changes the weights after a given step.
struct Course {
  Index epochs = 0;
  /// The steps from one row of the history to the next; by default an epoch.
  std::optional<Index> record_every;
  /// Collective. A model's accuracy, for those rows; may be empty.
  std::function<double(const Model&)> test;
  /// The accuracy at which it stops.
  std::optional<double> goal;
  std::function<void(const Progress&)> show;
  Checkpoint* checkpoint = nullptr;
};

struct Training {
  Progress progress;
  History history;
  /// There is none if it diverged, and `divergence` then says how.
  std::optional<Model> model;
  std::string divergence;
  std::optional<double> damping;
  Index resumed_from = 0;
  /// Of this run's steps, without tests.
  Index samples = 0;
  double seconds = 0;
  Index bytes_sent = 0;
};

/// Collective. Throws InputError for a checkpoint of another training, and Stopped as a Checkpoint does.
template <class T>
Training train(const Runtime& runtime, const Architecture& architecture, const SharedDataset& data,
               const Recipe& recipe, const Course& course);

}  // namespace startile::learning
