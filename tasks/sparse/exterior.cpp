#include "tasks/sparse/exterior.hpp"

#include <algorithm>

#include "tasks/submit/submit.hpp"

namespace startile::detail {

template <Scalar T>
typename Halo<T>::Needs point_into_halo(const Tiling& vectors, int rank, std::span<std::vector<Coupling<T>>> lists) {
  typename Halo<T>::Needs needs;
  const auto for_each_remote = [&](auto visit) {
    for (std::vector<Coupling<T>>& of_block : lists) {
      for (Coupling<T>& coupling : of_block) {
        std::vector<std::vector<int>*> wanted;
        for (const Index source : coupling.sources) {
          wanted.push_back(vectors.owner(source, 0) == rank ? nullptr : &needs[source]);
        }
        for (SourcePlace& entry : coupling.places) {
          if (wanted[entry.source] != nullptr) visit(*wanted[entry.source], entry);
        }
      }
    }
  };
  for_each_remote([](std::vector<int>& list, SourcePlace entry) { list.push_back(entry.place); });
  for (auto& [source, list] : needs) {
    std::sort(list.begin(), list.end());
    list.erase(std::unique(list.begin(), list.end()), list.end());
  }
  for_each_remote([](const std::vector<int>& list, SourcePlace& entry) {
    entry.place = std::lower_bound(list.begin(), list.end(), static_cast<int>(entry.place)) - list.begin();
  });
  return needs;
}

template <Scalar T>
Exterior<T>::Exterior(const std::shared_ptr<Context>& context, std::vector<Coupling<T>> couplings) {
  for (auto& [sources, rows, places, values] : couplings) {
    parts_.push_back({sources, {context, std::move(rows)}, {context, std::move(places)}, {context, std::move(values)}});
  }
}

template <Scalar T>
double Exterior<T>::bytes() const {
  double bytes = 0;
  for (const Part& part : parts_) bytes += part.rows.bytes() + part.places.bytes() + part.values.bytes();
  return bytes;
}

template <Scalar T>
void Exterior<T>::multiply(CouplingArguments arguments, Tiles<T>& x, const Halo<T>& halo, const Tile<T>& y,
                           const Tile<T>& own_x, const Tile<Terms>& terms) const {
  std::vector<Tile<T>> tiles;
  for (const auto& [sources, rows, places, values] : parts_) {
    tiles.clear();
    for (const Index source : sources) tiles.push_back(x.is_local(source, 0) ? x(source) : halo.received(source));
    submit<T>(spmv_coupling_codelet(), arguments, rows.tile(), places.tile(), values.tile(), tiles, own_x, y, terms);
  }
}

#define INSTANTIATE(T)        \
  template class Exterior<T>; \
  template Halo<T>::Needs point_into_halo(const Tiling&, int, std::span<std::vector<Coupling<T>>>);
STARTILE_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace startile::detail
