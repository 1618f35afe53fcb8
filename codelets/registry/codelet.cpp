#include "codelets/registry/codelet.hpp"

#include <starpu.h>

#include <algorithm>

#include "codelets/registry/registry.hpp"
#include "config/gpu/gpu_worker.hpp"
#include "config/message.hpp"

namespace startile::detail {
namespace {

template <Device Where, int Slot>
void enter(void** buffers, void* invocation) {
  static_cast<Invocation*>(invocation)->run(Where, Slot, buffers);
}

template <Device Where>
constexpr std::array<starpu_cpu_func_t, Choice::most_per_device> entrances{enter<Where, 0>, enter<Where, 1>,
                                                                           enter<Where, 2>, enter<Where, 3>};
static_assert(Choice::most_per_device <= STARPU_MAXIMPLEMENTATIONS);

/// Only what may run gets a slot: some schedulers never look beyond the first.
void describe(starpu_codelet& codelet, const char* name, std::size_t on_cpu, std::size_t on_cuda) {
  starpu_codelet_init(&codelet);
  codelet.name = name;
  codelet.nbuffers = STARPU_VARIABLE_NBUFFERS;
  std::copy_n(entrances<Device::cpu>.begin(), on_cpu, codelet.cpu_funcs);
  std::copy_n(entrances<Device::cuda>.begin(), on_cuda, codelet.cuda_funcs);
  std::fill_n(codelet.cuda_flags, on_cuda, STARPU_CUDA_ASYNC);
}

}  // namespace

/// StarPU keeps pointers to all of this until it shuts down, so a description is never freed earlier.
struct AnyCodelet::Description {
  std::string symbol;
  starpu_perfmodel model{};
  starpu_codelet codelet{};
  Choice choice;
};

AnyCodelet::AnyCodelet(std::string name, const Signatures& signatures)
    : name_(std::move(name)), signatures_(signatures) {
  register_codelet(*this);
}

AnyCodelet::~AnyCodelet() = default;

void AnyCodelet::add(std::string_view name, Device device, const std::array<AnyKernel, 4>& kernels,
                     double coarse_epsilon) {
  const auto named = [this](std::string_view wanted) {
    return std::find_if(implementations_.begin(), implementations_.end(),
                        [&](const Implementation& other) { return other.name == wanted; });
  };
  auto added = named(name);
  if (added == implementations_.end()) {
    // The reference stays last, so that it is the default only where there is nothing else.
    added = implementations_.emplace(named("reference"));
    added->name = name;
    added->device = device;
    added->coarse_epsilon = coarse_epsilon;
  }
  for (std::size_t type = 0; type < kernels.size(); ++type) {
    if (kernels.at(type) == nullptr) continue;
    AnyKernel& kernel = added->kernels.at(type);
    if (added->device != device || (kernel != nullptr && kernel != kernels.at(type))) {
      refuse("codelet {} has another implementation named {} already", name_, quote(name));
    }
    kernel = kernels.at(type);
  }
  choices_ = {};
}

void AnyCodelet::make_default(std::string_view name) {
  implementations_.splice(implementations_.begin(), implementations_,
                          std::ranges::find(implementations_, name, &Implementation::name));
  choices_ = {};
}

void AnyCodelet::select(const Implementation* implementation, bool automatic) {
  selected_ = implementation;
  automatic_ = automatic;
  choices_ = {};
}

std::vector<const Implementation*> AnyCodelet::candidates(Device device, ScalarType type) const {
  if (selected_ != nullptr && selected_->kernel(type) != nullptr) {
    return std::vector(selected_->device == device ? 1 : 0, selected_);
  }
  std::vector<const Implementation*> found;
  for (const Implementation& candidate : implementations_) {
    if (candidate.device != device || candidate.kernel(type) == nullptr || candidate.coarse_epsilon > 0) continue;
    // A scheduler would spend ten tasks of each shape on learning that the reference is slow.
    const bool joins = automatic_ && candidate.name != "reference" && found.size() < Choice::most_per_device;
    if (found.empty() || joins) found.push_back(&candidate);
  }
  return found;
}

const Choice& AnyCodelet::choice(ScalarType type) {
  const Choice*& cached = choices_.at(static_cast<std::size_t>(type));
  if (cached != nullptr) return *cached;

  Choice choice{candidates(Device::cpu, type), candidates(Device::cuda, type)};
  // StarPU's models know only shapes and slots, so each type and list of implementations has one of its own.
  std::string symbol = fmt::format("startile_{}_{}", name_, name_of(type));
  for (const Device device : {Device::cpu, Device::cuda}) {
    for (const Implementation* part : choice.on(device)) symbol += "_" + part->name;
  }
  for (const auto& known : descriptions_) {
    if (known->symbol == symbol) return *(cached = &known->choice);
  }

  Description& made = *descriptions_.emplace_back(std::make_unique<Description>());
  made.symbol = symbol;
  made.model.type = STARPU_HISTORY_BASED;
  made.model.symbol = made.symbol.c_str();
  describe(made.codelet, name_.c_str(), choice.cpu.size(), choice.cuda.size());
  made.codelet.model = &made.model;
  choice.description = &made.codelet;
  made.choice = std::move(choice);
  return *(cached = &made.choice);
}

bool Choice::runs_on(Device device) const {
  return device == Device::cpu ? description->cpu_funcs[0] != nullptr : description->cuda_funcs[0] != nullptr;
}

const Choice& plain_work(Device device) {
  static std::array<starpu_codelet, 2> codelets{};
  static const std::array<Choice, 2> choices = [] {
    describe(codelets[0], "host", 1, 0);
    describe(codelets[1], "device", 0, 1);
    return std::array{Choice{.description = codelets.data()}, Choice{.description = &codelets[1]}};
  }();
  return choices.at(device == Device::cpu ? 0 : 1);
}

}  // namespace startile::detail

CUstream_st* startile::cuda_stream() { return detail::GpuWorker::stream(); }
