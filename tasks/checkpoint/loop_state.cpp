#include "config/message.hpp"
#include "tasks/checkpoint/checkpoint.hpp"

namespace startile {
namespace {

const std::string& checked_word(const std::string& name) {
  if (name.empty() || name.find_first_of(" \t\n\v\f\r") != std::string::npos)
    detail::refuse("{} cannot be a name in a checkpoint; take one word", detail::quote(name));
  return name;
}

}  // namespace

template <Scalar T>
LoopState<T>::LoopState(Checkpoint& checkpoint, const std::string& command,
                        const std::map<std::string, std::string>& problem)
    : store_(checkpoint.store()) {
  store_.begin(command, detail::scalar_type<T>);
  for (const auto& [name, value] : problem) store_.expect(checked_word(name), value);
  scope_ = std::make_unique<detail::CheckpointScope>(&store_, "loop");
}

template <Scalar T>
LoopState<T>::~LoopState() = default;

template <Scalar T>
void LoopState<T>::keep(const std::string& name, Matrix<T>& matrix) {
  // A missing matrix would otherwise go unnoticed, since a checkpoint may leave tiles out.
  scope_->require(checked_word(name), fmt::format("{}x{}", matrix.rows(), matrix.cols()));
  scope_->keep(name, matrix);
}

template <Scalar T>
void LoopState<T>::keep(const std::string& name, Index& number) {
  scope_->keep(checked_word(name), number);
}

template <Scalar T>
void LoopState<T>::keep(const std::string& name, double& number) {
  scope_->keep(checked_word(name), number);
}

template <Scalar T>
void LoopState<T>::keep(const std::string& name, std::vector<double>& numbers) {
  scope_->keep(checked_word(name), numbers);
}

template <Scalar T>
bool LoopState<T>::is_due() {
  return store_.is_due();
}

template <Scalar T>
void LoopState<T>::save() {
  store_.save();
}

#define INSTANTIATE(T) template class LoopState<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile
