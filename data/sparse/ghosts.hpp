// Items that the ranks hold in consecutive runs, such as rows, and the ghosts: those of other ranks that one needs.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "config/mpi/communicator.hpp"

namespace startile::detail {

/// Rank r has the items from tops[r] to before tops[r + 1].
using Tops = std::vector<Index>;

inline int owner_of(const Tops& tops, Index item) {
  return static_cast<int>(std::upper_bound(tops.begin(), tops.end(), item) - tops.begin()) - 1;
}

/// Lists of items, in any order and with any repeats.
using ItemLists = std::initializer_list<std::span<const Index>>;

/// Gives each of a rank's own items a place, and after those each of its ghosts, ascending.
class Places {
 public:
  /// The ghosts are those of the wanted items that other ranks have.
  Places(const Tops& tops, int rank, ItemLists wanted);

  [[nodiscard]] Index own() const { return own_; }
  [[nodiscard]] Index size() const { return own_ + std::ssize(ghosts_); }
  [[nodiscard]] const std::vector<Index>& ghosts() const { return ghosts_; }

  /// A function from an item that is this rank's, or was wanted, to its place. A loop can keep it in registers.
  [[nodiscard]] auto finder() const {
    return [this, first = first_, own = static_cast<std::uint64_t>(own_)](Index item) {
      if (static_cast<std::uint64_t>(item - first) < own) [[likely]] {
        return item - first;
      }
      return of_ghost(item);
    };
  }
  [[nodiscard]] Index of(Index item) const { return finder()(item); }

  /// The reverse.
  [[nodiscard]] auto item_finder() const {
    return [ghosts = ghosts_.data(), first = first_, own = own_](Index place) {
      if (place < own) [[likely]] {
        return first + place;
      }
      return ghosts[place - own];
    };
  }
  [[nodiscard]] Index item(Index place) const { return item_finder()(place); }

 private:
  /// Which of 64 consecutive items are ghosts.
  struct Word {
    std::uint64_t bits = 0;
    Index first_place = 0;
  };

  [[nodiscard]] Index of_ghost(Index item) const {
    const auto bit = static_cast<std::uint64_t>(item - ghosts_.front());
    const Word& word = words_[bit / 64];
    // Not std::popcount, which is a call on x86 unless the build names a CPU, and would make loops spill registers.
    std::uint64_t before = word.bits & ((std::uint64_t{1} << bit % 64) - 1);
    before -= before >> 1U & 0x5555555555555555U;
    before = (before & 0x3333333333333333U) + (before >> 2U & 0x3333333333333333U);
    return word.first_place +
           static_cast<Index>(((before + (before >> 4U)) & 0x0f0f0f0f0f0f0f0fU) * 0x0101010101010101U >> 56U);
  }

  Index first_;
  Index own_;
  std::vector<Index> ghosts_;
  std::vector<Word> words_;  // from the first ghost to the last
};

/// Places whose values can travel between the ghosts and their owners. All calls are collective.
class Ghosts : public Places {
 public:
  Ghosts(const Communicator& world, const Tops& tops, ItemLists wanted);

  /// For each rank, the places of this one's items that are ghosts there, ascending.
  [[nodiscard]] const std::vector<Buffer<Index>>& lent() const { return lent_; }

  /// Gives the ghosts their owners' values, of which each place has `width`. It lengthens `values` if need be.
  template <class Value>
  void fill(Buffer<Value>& values, Index width = 1) const {
    values.resize(size() * width);
    std::vector<Buffer<Value>> parcels(lent_.size());
    for (std::size_t rank = 0; rank < lent_.size(); ++rank) {
      parcels[rank].resize(lent_[rank].size() * width);
      Value* to = parcels[rank].data();
      for (const Index place : lent_[rank]) to = std::copy_n(values.data() + place * width, width, to);
    }
    Value* to = values.data() + own() * width;
    for (const Buffer<Value>& parcel : world_.exchange(std::move(parcels))) to = std::ranges::copy(parcel, to).out;
  }

  /// Gives each item, on all ranks that have a place for it, the least of their values.
  template <class Value>
  void agree_on_least(Buffer<Value>& values) const {
    std::vector<Buffer<Value>> parcels(lent_.size());
    for (Index place = own(); place < size(); ++place) parcels[owner_of(tops_, item(place))].push_back(values[place]);
    parcels = world_.exchange(std::move(parcels));
    for (std::size_t rank = 0; rank < lent_.size(); ++rank) {
      const Value* theirs = parcels[rank].data();
      for (const Index place : lent_[rank]) values[place] = std::min(values[place], *theirs++);
    }
    fill(values);
  }

 private:
  const Communicator& world_;
  Tops tops_;
  std::vector<Buffer<Index>> lent_;
};

}  // namespace startile::detail
