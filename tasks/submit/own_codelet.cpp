#include <algorithm>
#include <optional>

#include "codelets/registry/registry.hpp"
#include "config/message.hpp"
#include "startile/tasks/codelet.hpp"
#include "tasks/submit/task.hpp"

namespace startile::detail {
namespace {

/// A user's codelet has one signature, which counts as that of every type.
constexpr ScalarType own_type = ScalarType::f64;

void check_writes(const AnyCodelet& codelet, std::initializer_list<TaskOperand> operands) {
  std::optional<int> executor;
  for (const TaskOperand& written : operands) {
    if (written.access == Access::read) continue;
    const auto& [store, i, j] = written.tile;
    if (const int owner = store->owner(i, j); std::exchange(executor, owner).value_or(owner) != owner) {
      refuse("a task of {} writes tiles of two ranks; give its matrices one layout", codelet.name());
    }
    for (const TaskOperand& other : operands) {
      if (&other == &written || other.tile.store != store || other.tile.i != i || other.tile.j != j) continue;
      refuse("a task of {} writes a tile that it is given twice; pass it once, as InOut", codelet.name());
    }
  }
}

/// The rank that runs the task would find out too, but alone.
void check_room(const AnyCodelet& codelet, std::initializer_list<TaskOperand> operands) {
  const Context& context = operands.begin()->tile.store->context();
  Index bytes = 0;
  for (const TaskOperand& operand : operands) bytes += operand.tile.store->bytes(operand.tile.i, operand.tile.j);
  if (context.scratch() == nullptr || bytes <= context.room_for_tiles()) return;
  refuse("a task of {} needs {} of tiles, and the memory cap leaves {}; raise it or choose a smaller tile",
         codelet.name(), format_bytes(static_cast<double>(bytes)),
         format_bytes(static_cast<double>(context.room_for_tiles())));
}

}  // namespace

AnyCodelet& define_codelet(std::string_view name, const std::type_info& signature, AnyKernel reference) {
  check_name(name);
  if (reference == nullptr) refuse("codelet {} needs a kernel", name);
  // None is ever freed: StarPU reads a codelet's models when it shuts down, which may be after any static is gone.
  static auto& defined = *new std::map<std::string, AnyCodelet*, std::less<>>;
  const auto known = defined.find(name);
  if (known != defined.end() && known->second->implementations().back().kernel(own_type) == reference)
    return *known->second;
  if (known != defined.end() || name == "gemm" || name == "symv" || name == "symv_pair")
    refuse("there is another codelet named {} already", name);
  // A later release may bring a codelet of the same name, which must not stop the program.
  const std::string registered = std::string(name) + (all_codelets().contains(name) ? own_suffix : "");
  auto* codelet = new AnyCodelet(registered, {signature, signature, signature, signature});
  add_kernel(name, "reference", Device::cpu, signature, reference);
  return *(defined[std::string(name)] = codelet);
}

void submit_own(AnyCodelet& codelet, std::initializer_list<TaskOperand> operands,
                std::function<void(AnyKernel, const Block<char>*)> call) {
  check_writes(codelet, operands);
  check_room(codelet, operands);
  TaskOperands routed;
  for (const auto& [tile, access] : operands) routed.add(tile, access);
  submit_task(codelet.name().c_str(), codelet.choice(own_type), own_type, routed, std::move(call));
}

}  // namespace startile::detail
