#pragma once

#include <mpi.h>

#include <algorithm>
#include <exception>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "config/huge_pages.hpp"
#include "startile/config/scalar.hpp"

namespace startile::detail {

/// A private MPI communicator, for the host's own agreements: errors, sizes, reports. All calls are collective.
class Communicator {
 public:
  /// Duplicates `parent`.
  explicit Communicator(MPI_Comm parent = MPI_COMM_WORLD);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  /// The ranks that share this rank's node.
  [[nodiscard]] Communicator on_this_node() const;

  [[nodiscard]] MPI_Comm get() const { return comm_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  void barrier() const;

  /// Replaces each element by its sum over the ranks.
  template <class T>
  void sum_each(std::span<T> values) const {
    reduce(values.data(), values.size(), datatype<T>(), sizeof(T), MPI_SUM);
  }
  template <class T>
  void max_each(std::span<T> values) const {
    reduce(values.data(), values.size(), datatype<T>(), sizeof(T), MPI_MAX);
  }
  void or_each(std::span<std::uint64_t> bits) const {
    reduce(bits.data(), bits.size(), MPI_UINT64_T, sizeof bits[0], MPI_BOR);
  }
  template <class T>
  [[nodiscard]] T sum(T value) const {
    return reduced(value, MPI_SUM);
  }
  template <class T>
  [[nodiscard]] T min(T value) const {
    return reduced(value, MPI_MIN);
  }
  template <class T>
  [[nodiscard]] T max(T value) const {
    return reduced(value, MPI_MAX);
  }
  [[nodiscard]] bool any(bool flag) const { return max(flag ? 1 : 0) != 0; }

  /// For use while the workers compute: it sleeps rather than spins until the other ranks come.
  [[nodiscard]] Index patient_max(Index value) const;

  /// For a string, or a short vector of plain values.
  template <class Container>
  [[nodiscard]] Container broadcast(Container values, int root = 0) const {
    auto count = values.size();
    broadcast_bytes(&count, sizeof count, root);
    values.resize(count);
    broadcast_bytes(values.data(), count * sizeof values[0], root);
    return values;
  }
  /// Every rank's text, in rank order.
  [[nodiscard]] std::vector<std::string> gather(const std::string& text) const;

  /// Every rank's numbers, joined in rank order. They must be fewer than 2³¹ in all.
  [[nodiscard]] std::vector<Index> gather(std::span<const Index> numbers) const;

  /// For each rank the sum of `value` over the ranks before it, and last the sum over all.
  [[nodiscard]] std::vector<Index> running_sums(Index value) const;

  /// Sends parcels[r] to rank r, and returns what each rank sent here.
  template <class T>
  [[nodiscard]] std::vector<Buffer<T>> exchange(std::vector<Buffer<T>> parcels) const {
    std::vector<Buffer<T>> received(size_);
    std::swap(received[rank_], parcels[rank_]);
    std::vector<std::span<const std::byte>> bytes(size_);
    for (int rank = 0; rank < size_; ++rank) bytes[rank] = std::as_bytes(std::span(parcels[rank]));
    exchange_bytes(bytes, [&](int from, Index count) {
      received[from].resize(count / sizeof(T));
      return received[from].data();
    });
    return received;
  }

  /// The same, with what was sent here joined in the order of the ranks.
  template <class T>
  [[nodiscard]] Buffer<T> exchange_joined(std::vector<Buffer<T>> parcels) const {
    parcels = exchange(std::move(parcels));
    std::size_t count = 0;
    for (const Buffer<T>& parcel : parcels) count += parcel.size();
    for (Buffer<T>& parcel : parcels) {
      if (parcel.size() == count) return std::move(parcel);
    }
    Buffer<T> joined(count);
    T* to = joined.data();
    for (const Buffer<T>& parcel : parcels) to = std::copy(parcel.begin(), parcel.end(), to);
    return joined;
  }

  /// If any rank has an error, throws that of the lowest such rank on all, as InputError or SystemError.
  void agree(const std::exception_ptr& error) const;

  /// Runs a step that communicates nothing and may fail on some ranks only; it then fails on all.
  template <class Step>
  void together(Step&& step) const {
    std::exception_ptr error;
    try {
      step();
    } catch (...) {
      error = std::current_exception();
    }
    agree(error);
  }

 private:
  struct Adopt {};
  Communicator(Adopt /*tag*/, MPI_Comm comm);

  template <class T>
  static MPI_Datatype datatype() {
    if constexpr (std::is_same_v<T, int>) {
      return MPI_INT;
    } else if constexpr (std::is_same_v<T, Index>) {
      return MPI_INT64_T;
    } else if constexpr (std::is_same_v<T, std::uint64_t>) {
      return MPI_UINT64_T;
    } else if constexpr (std::is_same_v<T, double>) {
      return MPI_DOUBLE;
    } else {
      static_assert(std::is_same_v<T, long double>);
      return MPI_LONG_DOUBLE;
    }
  }
  template <class T>
  T reduced(T value, MPI_Op op) const {
    reduce(&value, 1, datatype<T>(), sizeof(T), op);
    return value;
  }
  void reduce(void* values, std::size_t count, MPI_Datatype type, std::size_t size, MPI_Op op) const;

  void broadcast_bytes(void* bytes, std::size_t count, int root) const;
  void exchange_bytes(const std::vector<std::span<const std::byte>>& parcels,
                      const std::function<void*(int from, Index count)>& make_room) const;

  MPI_Comm comm_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace startile::detail
