#include "tasks/halo.hpp"

#include "codelets/halo.hpp"
#include "tasks/submit.hpp"

namespace startile::detail {

template <Scalar T>
Halo<T>::Halo(const std::shared_ptr<Context>& context, const Tiling& vectors, const Needs& needs)
    : rank_(context->rank()) {
  const auto message = [&](Index count, int sender) {
    return std::make_unique<Tiles<T>>(context,
                                      Tiling{Axis(count, count), Axis(), [sender](Index, Index) { return sender; }});
  };
  std::vector<Buffer<Index>> requests(context->ranks());  // block, count, places, block, ...
  for (const auto& [block, places] : needs) {
    Buffer<Index>& request = requests[vectors.owner(block, 0)];
    request.insert(request.end(), {block, std::ssize(places)});
    request.insert(request.end(), places.begin(), places.end());
    links_[{block, rank_}].picked = message(std::ssize(places), vectors.owner(block, 0));
  }
  requests = context->world().exchange(std::move(requests));
  for (int receiver = 0; receiver < context->ranks(); ++receiver) {
    const Buffer<Index>& request = requests[receiver];
    for (auto at = request.begin(); at != request.end(); at += 2 + at[1]) {
      links_[{at[0], receiver}] = {{context, Buffer<int>(at + 2, at + 2 + at[1])}, message(at[1], rank_)};
    }
  }
}

template <Scalar T>
void Halo<T>::exchange(Tiles<T>& x) {
  for (const auto& [key, link] : links_) {
    const auto& [block, receiver] = key;
    submit<T>(pick_codelet(), {}, link.places.tile(), x(block), (*link.picked)(0));
    link.picked->bring(0, 0, receiver);
  }
}

#define INSTANTIATE(T) template class Halo<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
