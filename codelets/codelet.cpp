#include "codelets/codelet.hpp"

#include <starpu.h>

#include <algorithm>

#include "codelets/registry.hpp"
#include "config/message.hpp"

namespace startile::detail {
namespace {

template <Device Where>
void enter(void** buffers, void* invocation) {
  static_cast<Invocation*>(invocation)->run(Where, buffers);
}

const Implementation* first_for(Device device, const std::list<Implementation>& implementations) {
  const auto found = std::find_if(implementations.begin(), implementations.end(),
                                  [&](const Implementation& candidate) { return candidate.device == device; });
  return found == implementations.end() ? nullptr : &*found;
}

void describe(starpu_codelet& codelet, const char* name, bool on_cpu, bool on_cuda) {
  starpu_codelet_init(&codelet);
  codelet.name = name;
  codelet.nbuffers = STARPU_VARIABLE_NBUFFERS;
  // Always slot 0: some schedulers never look at the others.
  if (on_cpu) codelet.cpu_funcs[0] = enter<Device::cpu>;
  if (on_cuda) {
    codelet.cuda_funcs[0] = enter<Device::cuda>;
    codelet.cuda_flags[0] = STARPU_CUDA_ASYNC;
  }
}

}  // namespace

/// StarPU keeps pointers to all of this until it shuts down, so a description is never freed earlier.
struct AnyCodelet::Description {
  std::string symbol;
  starpu_perfmodel model{};
  starpu_codelet codelet{};
  Choice choice;
};

AnyCodelet::AnyCodelet(std::string name) : name_(std::move(name)) { register_codelet(*this); }

AnyCodelet::~AnyCodelet() = default;

void AnyCodelet::add(std::string name, Device device, const std::array<AnyKernel, 4>& kernels) {
  // The reference stays last, so that it is the default only where there is nothing else.
  const auto place = std::find_if(implementations_.begin(), implementations_.end(),
                                  [](const Implementation& other) { return other.name == "reference"; });
  Implementation& added = *implementations_.emplace(place);
  added.name = std::move(name);
  added.device = device;
  added.kernels = kernels;
  choices_ = {};
}

void AnyCodelet::select(const Implementation* implementation) {
  selected_ = implementation;
  choices_ = {};
}

const Choice& AnyCodelet::choice(ScalarType type) {
  const Choice*& cached = choices_.at(static_cast<std::size_t>(type));
  if (cached != nullptr) return *cached;

  Choice choice{first_for(Device::cpu, implementations_), first_for(Device::cuda, implementations_)};
  if (selected_ != nullptr) choice = selected_->device == Device::cpu ? Choice{selected_} : Choice{nullptr, selected_};
  // StarPU's footprints see only shapes, so each type and implementation has a model of its own.
  std::string symbol = fmt::format("startile_{}_{}", name_, name_of(type));
  for (const Implementation* part : {choice.cpu, choice.cuda}) symbol += part != nullptr ? "_" + part->name : "";
  for (const auto& known : descriptions_) {
    if (known->symbol == symbol) return *(cached = &known->choice);
  }

  Description& made = *descriptions_.emplace_back(std::make_unique<Description>());
  made.symbol = symbol;
  made.model.type = STARPU_HISTORY_BASED;
  made.model.symbol = made.symbol.c_str();
  describe(made.codelet, name_.c_str(), choice.cpu != nullptr, choice.cuda != nullptr);
  made.codelet.model = &made.model;
  made.choice = {choice.cpu, choice.cuda, &made.codelet};
  return *(cached = &made.choice);
}

starpu_codelet* host_codelet() {
  static starpu_codelet codelet = [] {
    starpu_codelet made{};
    describe(made, "host", true, false);
    return made;
  }();
  return &codelet;
}

}  // namespace startile::detail
