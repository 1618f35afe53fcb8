#include "config/runtime/save_signals.hpp"

#include <array>
#include <atomic>

namespace startile::detail {
namespace {

std::array<std::atomic<bool>, NSIG> signals_noted;

}  // namespace

NotedSignal::NotedSignal(int number) : number_(number) {
  signals_noted.at(number) = false;
  struct sigaction action {};
  action.sa_handler = [](int received) { signals_noted[received] = true; };
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, &before_);
}

NotedSignal::~NotedSignal() { sigaction(number_, &before_, nullptr); }

bool NotedSignal::take() const { return signals_noted.at(number_).exchange(false); }

}  // namespace startile::detail
