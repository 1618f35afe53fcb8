#pragma once

#include <functional>
#include <span>

#include "config/runtime/worker_pool.hpp"
#include "data/entry.hpp"
#include "data/io/matrix_info.hpp"
#include "data/io/rounded_integers.hpp"

namespace startile::detail {

/// Takes over a batch's memory. Batches side by side share a cache line, so each worker grows its own elsewhere.
inline Batch emptied(Batch& batch) {
  batch.clear();
  return std::move(batch);
}

/// Collective. Takes one round of a file. In the order of the ranks, the batches follow the file's order.
using EntrySink = std::function<void(std::span<Batch>)>;

/// A file whose entries come in its own order, and are dealt to their owners a bounded round at a time.
class EntryReader {
 public:
  EntryReader() = default;
  EntryReader(const EntryReader&) = delete;
  EntryReader& operator=(const EntryReader&) = delete;
  virtual ~EntryReader() = default;

  [[nodiscard]] virtual const MatrixInfo& info() const = 0;
  /// The memory that read() takes on this rank, beyond a round of entries.
  [[nodiscard]] virtual double bytes_held() const { return 0; }
  /// Collective. Every entry lies inside the shape of info(). Throws InputError for a malformed file.
  virtual Notes read(const EntrySink& sink, RoundedIntegers& rounded) const = 0;  // NOLINT(modernize-use-nodiscard)
};

}  // namespace startile::detail
