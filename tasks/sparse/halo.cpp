#include "tasks/sparse/halo.hpp"

#include <cstring>

#include "codelets/sparse/halo.hpp"
#include "tasks/submit/transport_queue.hpp"

namespace startile::detail {

template <Scalar T>
Halo<T>::Halo(const std::shared_ptr<Context>& context, const Tiling& vectors, const Needs& needs,
              std::shared_ptr<TransportQueue> queue)
    : rank_(context->rank()), queue_(std::move(queue)) {
  const auto message = [&](Index count, int sender) {
    return std::make_unique<Tiles<T>>(context,
                                      Tiling{Axis(count, count), Axis(), [sender](Index, Index) { return sender; }});
  };
  std::vector<Buffer<Index>> requests(context->ranks());  // block, count, places, block, ...
  for (const auto& [block, places] : needs) {
    Buffer<Index>& request = requests[vectors.owner(block, 0)];
    request.insert(request.end(), {block, std::ssize(places)});
    request.insert(request.end(), places.begin(), places.end());
    links_[{block, rank_}].picked = message(std::ssize(places), queue_ ? rank_ : vectors.owner(block, 0));
  }
  requests = context->world().exchange(std::move(requests));
  for (int receiver = 0; receiver < context->ranks(); ++receiver) {
    const Buffer<Index>& request = requests[receiver];
    for (auto at = request.begin(); at != request.end(); at += 2 + at[1]) {
      links_[{at[0], receiver}] = {{context, Buffer<int>(at + 2, at + 2 + at[1])}, message(at[1], rank_)};
    }
  }
  if (queue_) open_channel(context->world(), vectors);
}

template <Scalar T>
Halo<T>::~Halo() {
  if (queue_) queue_->drain();
}

template <Scalar T>
void Halo<T>::open_channel(const Communicator& world, const Tiling& vectors) {
  std::map<int, Index> sends;
  std::map<int, Index> receives;
  const auto total_for = [&](Index block, int receiver) -> Index& {
    return receiver == rank_ ? receives[vectors.owner(block, 0)] : sends[receiver];
  };
  for (const auto& [key, link] : links_) total_for(key.first, key.second) += link.picked->bytes(0, 0);

  ExchangePlan plan(world, sends, receives);
  for (const ExchangePlan::Neighbour& neighbour : plan.neighbours) {
    sends[neighbour.rank] = neighbour.send_at;
    receives[neighbour.rank] = neighbour.receive_at;
  }
  for (auto& [key, link] : links_) {
    link.offset = total_for(key.first, key.second);
    total_for(key.first, key.second) += link.picked->bytes(0, 0);
  }
  outbox_.resize(plan.sent);
  channel_ = queue_->transport().open(std::move(plan));
}

template <Scalar T>
void Halo<T>::exchange_by_queue(Tiles<T>& x) {
  for (const auto& [key, link] : links_) {
    if (key.second == rank_) continue;
    submit<T>(pick_codelet(), {}, link.places.tile(), x(key.first), (*link.picked)(0));
    const auto pack = [to = &outbox_[link.offset]](In<T> part) { std::memcpy(to, part.data, part.rows * sizeof(T)); };
    queue_->submit<In<T>>("halo_pack", pack, (*link.picked)(0));
  }
  x.context().note_sent(std::ssize(outbox_));
  queue_->submit<In<T>>("halo_exchange", [this](In<T> /*none*/) { inbox_ = channel_->exchange(outbox_.data()); }, {});
  for (const auto& [key, link] : links_) {
    if (key.second != rank_) continue;
    const auto unpack = [this, offset = link.offset](Out<T> part) {
      std::memcpy(static_cast<void*>(part.data), inbox_ + offset, part.rows * sizeof(T));
    };
    queue_->submit<Out<T>>("halo_unpack", unpack, (*link.picked)(0));
  }
}

template <Scalar T>
void Halo<T>::exchange(Tiles<T>& x) {
  const ScopedValue neighbours_wait(x.context().submission().priority, 1);
  if (queue_) return exchange_by_queue(x);
  for (const auto& [key, link] : links_) {
    const auto& [block, receiver] = key;
    submit<T>(pick_codelet(), {}, link.places.tile(), x(block), (*link.picked)(0));
    link.picked->bring(0, 0, receiver);
  }
}

#define INSTANTIATE(T) template class Halo<T>;
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
