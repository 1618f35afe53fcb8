#include "data/sparse/ghosts.hpp"

namespace startile::detail {

Places::Places(const Tops& tops, int rank, ItemLists wanted) : first_(tops[rank]), own_(tops[rank + 1] - first_) {
  if (own_ == tops.back()) return;
  const auto is_foreign = [first = first_, own = own_](Index item) {
    return static_cast<std::uint64_t>(item - first) >= static_cast<std::uint64_t>(own);
  };
  std::vector<Index> foreign;
  for (const std::span<const Index> list : wanted) std::ranges::copy_if(list, std::back_inserter(foreign), is_foreign);
  if (foreign.empty()) return;
  const auto [least, most] = std::ranges::minmax(foreign);
  words_.resize((most - least) / 64 + 1);
  for (const Index item : foreign) words_[(item - least) / 64].bits |= std::uint64_t{1} << (item - least) % 64;
  for (Index k = 0; k < std::ssize(words_); ++k) {
    words_[k].first_place = size();
    for (std::uint64_t bits = words_[k].bits; bits != 0; bits &= bits - 1) {
      ghosts_.push_back(least + 64 * k + std::countr_zero(bits));
    }
  }
}

Ghosts::Ghosts(const Communicator& world, const Tops& tops, ItemLists wanted)
    : Places(tops, world.rank(), wanted), world_(world), tops_(tops), lent_(world.size()) {
  int owner = 0;
  for (const Index ghost : ghosts()) {
    while (ghost >= tops[owner + 1]) ++owner;
    lent_[owner].push_back(ghost - tops[owner]);
  }
  lent_ = world.exchange(std::move(lent_));
}

}  // namespace startile::detail
