// What host twins of kernels share. A twin takes the device's number, and then the kernel's arguments.
#pragma once

#include <functional>
#include <tuple>

#include "startile/data/block.hpp"
#include "tests/gpu/stand_in/device.hpp"

namespace startile::stand_in {

template <class T>
Block<T> block_behind(Block<T> block, int device) {
  block.data = behind(block.data, block.rows, block.cols, block.ld, device);
  return block;
}

/// Copies the launch's arguments, as CUDA does.
template <class... Parameters>
std::function<void()> bound(void (*twin)(int, Parameters...), int device, void** arguments) {
  const auto next = [&] { return *arguments++; };
  const std::tuple<int, Parameters...> values{device, *static_cast<Parameters*>(next())...};
  return [=] { std::apply(twin, values); };
}

/// As host_twin, for the kernels of startile-learn.
std::function<void()> learning_twin(const std::string& name, void** arguments, int device);

}  // namespace startile::stand_in
