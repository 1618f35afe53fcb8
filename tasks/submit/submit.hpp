// The one way to insert a task. The kernel's signature gives the access modes and checks the operands' types.
#pragma once

#include <span>
#include <tuple>
#include <utility>

#include "data/dense/tiles.hpp"
#include "tasks/submit/task.hpp"

namespace startile::detail {

/// How a kernel's parameter is given at submission, and rebuilt on the worker.
template <class Parameter>
struct Binding;

template <template <class> class Mode, class T>
struct Binding<Mode<T>> {
  using Given = Tile<T>;

  /// Returns how many tiles it added.
  static int add(TaskOperands& operands, const Given& tile) {
    if (tile.store == nullptr) return 0;
    const bool writes_only = std::is_same_v<Mode<T>, Out<T>> || tile.overwritten;
    operands.add(tile, std::is_same_v<Mode<T>, In<T>> ? Access::read : writes_only ? Access::write : Access::update);
    return 1;
  }
  template <class Next>
  static Mode<T> rebuild(int count, Next& next) {
    if (count == 0) return {};
    const Block<char> memory = next();
    return {{reinterpret_cast<T*>(memory.data), memory.rows, memory.cols, memory.ld}};
  }
};

template <class T>
struct Binding<Many<T>> {
  using Given = std::span<const Tile<T>>;

  static int add(TaskOperands& operands, Given tiles) {
    for (const Tile<T>& tile : tiles) operands.add(tile, Access::read);
    return static_cast<int>(tiles.size());
  }
  template <class Next>
  static Many<T> rebuild(int count, Next& next) {
    Many<T> many;
    while (many.count < count) many.items[many.count++] = Binding<In<T>>::rebuild(1, next);
    return many;
  }
};

/// A task that calls body(kernel, operands...).
template <class Body, class... Parameters>
class BoundTask final : public Task {
 public:
  using Counts = std::array<int, sizeof...(Parameters)>;

  BoundTask(Body body, const Counts& counts) : body_(std::move(body)), counts_(counts) {}

  static void submit(const char* name, const Choice& choice, ScalarType type, Body body,
                     const typename Binding<Parameters>::Given&... tiles) {
    TaskOperands operands;
    const Counts counts{Binding<Parameters>::add(operands, tiles)...};
    if (operands.route()) insert(std::make_unique<BoundTask>(std::move(body), counts), name, choice, type, operands);
  }

 private:
  void call(AnyKernel kernel, void** buffers) override {
    auto next = [&buffers] { return memory_of(*buffers++); };
    auto count = [next_count = counts_.begin()]() mutable { return *next_count++; };
    std::apply(body_, std::tuple<AnyKernel, Parameters...>{kernel, Binding<Parameters>::rebuild(count(), next)...});
  }

  Body body_;
  Counts counts_;
};

template <class Signature>
struct SignatureOf;

template <class A, class... Parameters>
struct SignatureOf<void(const A&, Parameters...)> {
  using Arguments = A;

  static void submit(AnyCodelet& codelet, ScalarType type, const A& arguments,
                     const typename Binding<Parameters>::Given&... tiles) {
    const auto body = [arguments](AnyKernel kernel, const Parameters&... operands) {
      reinterpret_cast<void (*)(const A&, Parameters...)>(kernel)(arguments, operands...);
    };
    BoundTask<decltype(body), Parameters...>::submit(codelet.name().c_str(), codelet.choice(type), type, body,
                                                     tiles...);
  }
};

/// Submits a task of the codelet for scalar type T, with the transfers that it needs. It runs on the rank that owns
/// the tiles it writes. That rank, and those that own or hold a copy of an operand, must all make this call.
template <Scalar T, template <class> class Signature, class... Operands>
void submit(TypedCodelet<Signature>& codelet, const typename SignatureOf<Signature<T>>::Arguments& arguments,
            const Operands&... tiles) {
  SignatureOf<Signature<T>>::submit(codelet, scalar_type<T>, arguments, tiles...);
}

/// The same for work that only a CPU worker can do: it calls work(Parameters...). What `work` refers to must last
/// until the task has ended.
template <class... Parameters, class Work>
void submit_on_host(const char* name, Work work, const typename Binding<Parameters>::Given&... tiles) {
  auto body = [work = std::move(work)](AnyKernel /*none*/, const Parameters&... operands) { work(operands...); };
  BoundTask<decltype(body), Parameters...>::submit(name, plain_work(Device::cpu), ScalarType::f64, std::move(body),
                                                   tiles...);
}

/// Collective. Calls work(tile, top, left) on the workers for each tile, on its owner, and waits.
/// Mode is In, Out or InOut; top and left are the position of the tile's first entry.
template <template <class> class Mode, class T, class Work>
void visit_tiles(const char* name, Tiles<T>& tiles, const Work& work, bool with_blank = true) {
  if constexpr (!std::is_same_v<Mode<T>, In<T>>) tiles.drop_copies();
  tiles.for_each_local([&](Index i, Index j) {
    const bool stays_blank = std::is_same_v<Mode<T>, In<T>> && tiles.is_blank(i, j);
    if (stays_blank && !with_blank) return;
    submit_on_host<Mode<T>>(
        name,
        [&work, top = tiles.rows().start(i), left = tiles.cols().start(j)](Mode<T> tile) { work(tile, top, left); },
        tiles(i, j));
    if (stays_blank) tiles.discard(i, j);
  });
  tiles.context().wait();
}

/// Reads all tiles but the blank ones, for work to which zeros make no difference.
template <class T, class Work>
void visit_written_tiles(const char* name, Tiles<T>& tiles, const Work& work) {
  visit_tiles<In>(name, tiles, work, false);
}

}  // namespace startile::detail
