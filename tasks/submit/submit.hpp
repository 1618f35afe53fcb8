// The one way to insert a task. The kernel's signature gives the access modes and checks the operands' types.
#pragma once

#include <span>
#include <utility>

#include "data/dense/tiles.hpp"
#include "tasks/submit/task.hpp"

namespace startile::detail {

template <class T, bool Changed>
struct Binding<BlockList<T, Changed>> {
  using Each = Binding<std::conditional_t<Changed, InOut<T>, In<T>>>;
  static constexpr Access access = Each::access;
  using Element = T;

  static BlockList<T, Changed> rebuild(int count, const Block<char>*& tiles) {
    BlockList<T, Changed> many;
    while (many.count < count) many.items[many.count++] = Each::rebuild(1, tiles);
    return many;
  }
};

/// What is given for a kernel's parameter: a tile, or several for Many.
template <class Parameter, class T = typename Binding<Parameter>::Element>
using Given = std::conditional_t<std::is_same_v<Parameter, Many<T>> || std::is_same_v<Parameter, ManyInOut<T>>,
                                 std::span<const Tile<T>>, Tile<T>>;

/// Returns how many tiles it added.
template <class T>
int add_operand(TaskOperands& operands, const Tile<T>& tile, Access access) {
  if (tile.store == nullptr) return 0;
  operands.add(tile, access == Access::update && tile.overwritten ? Access::write : access);
  return 1;
}

template <class T>
int add_operand(TaskOperands& operands, std::span<const Tile<T>> tiles, Access access) {
  for (const Tile<T>& tile : tiles) operands.add(tile, access);
  return static_cast<int>(tiles.size());
}

/// CallInOrder{f, a, b} is f(a, b), with a evaluated before b. It compiles far quicker than std::apply on a tuple.
struct CallInOrder {
  template <class Function, class... Arguments>
  explicit CallInOrder(const Function& function, const Arguments&... arguments) {
    function(arguments...);
  }
};

/// Submits a task that calls body(kernel, operands...).
template <class... Parameters, class Body>
void submit_bound(const char* name, const Choice& choice, ScalarType type, Body body,
                  const Given<Parameters>&... tiles) {
  TaskOperands operands;
  const std::array<int, sizeof...(Parameters)> counts{add_operand(operands, tiles, Binding<Parameters>::access)...};
  submit_task(name, choice, type, operands,
              [body = std::move(body), counts](AnyKernel kernel, const Block<char>* memory) {
                auto count = [next = counts.begin()]() mutable { return *next++; };
                CallInOrder{body, kernel, Binding<Parameters>::rebuild(count(), memory)...};
              });
}

/// Column j of an operand. One of a single column stands for every column.
template <class Operand>
Operand column_of_operand(Operand operand, int j) {
  if (operand.cols > 1) operand.data += Index{j} * operand.ld;
  operand.cols = std::min(operand.cols, 1);
  return operand;
}

template <class T>
Many<T> column_of_operand(Many<T> operands, int j) {
  for (int k = 0; k < operands.count; ++k) operands.items[k] = column_of_operand(operands[k], j);
  return operands;
}

template <class Signature>
struct SignatureOf;

template <class A, class... Parameters>
struct SignatureOf<void(const A&, Parameters...)> {
  using Arguments = A;

  static void submit(AnyCodelet& codelet, ScalarType type, const A& arguments, const Given<Parameters>&... tiles) {
    const auto body = [arguments](AnyKernel kernel, const Parameters&... operands) {
      reinterpret_cast<void (*)(const A&, Parameters...)>(kernel)(arguments, operands...);
    };
    submit_bound<Parameters...>(codelet.name().c_str(), codelet.choice(type), type, body, tiles...);
  }

  static void submit_by_column(AnyCodelet& codelet, ScalarType type, std::vector<A> arguments,
                               const Given<Parameters>&... tiles) {
    auto body = [all = std::move(arguments)](AnyKernel kernel, const Parameters&... operands) {
      for (int j = 0; j < std::ssize(all); ++j) {
        reinterpret_cast<void (*)(const A&, Parameters...)>(kernel)(all[j], column_of_operand(operands, j)...);
      }
    };
    submit_bound<Parameters...>(codelet.name().c_str(), codelet.choice(type), type, std::move(body), tiles...);
  }

  /// TileStore::write_locally, for the stores of those tiles that the kernel writes.
  template <class Submit>
  static void write_locally(Submit&& submit, const Given<Parameters>&... tiles) {
    TileStore::write_locally({(Binding<Parameters>::access != Access::read ? tiles.store : nullptr)...}, submit);
  }
};

/// Submits a task of the codelet for scalar type T, with the transfers that it needs. It runs on the rank that owns
/// the tiles it writes. That rank, and those that own or hold a copy of an operand, must all make this call.
template <Scalar T, template <class> class Signature, class... Operands>
void submit(TypedCodelet<Signature>& codelet, const typename SignatureOf<Signature<T>>::Arguments& arguments,
            const Operands&... tiles) {
  SignatureOf<Signature<T>>::submit(codelet, scalar_type<T>, arguments, tiles...);
}

/// The same for a kernel on vectors, and tiles of several columns. The task calls it for each column, with that
/// column's arguments.
template <Scalar T, template <class> class Signature, class... Operands>
void submit_by_column(TypedCodelet<Signature>& codelet,
                      std::vector<typename SignatureOf<Signature<T>>::Arguments> arguments, const Operands&... tiles) {
  SignatureOf<Signature<T>>::submit_by_column(codelet, scalar_type<T>, std::move(arguments), tiles...);
}

/// For that many columns of a kernel without arguments.
inline std::vector<NoArguments> each_of(Index columns) { return std::vector<NoArguments>(columns); }

/// Like submit, for work that only a CPU worker can do: it calls work(Parameters...). What `work` refers to must last
/// until the task has ended.
template <class... Parameters, class Work>
void submit_on_host(const char* name, Work work, const Given<Parameters>&... tiles) {
  auto body = [work = std::move(work)](AnyKernel /*none*/, const Parameters&... operands) { work(operands...); };
  submit_bound<Parameters...>(name, plain_work(Device::cpu), ScalarType::f64, std::move(body), tiles...);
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
