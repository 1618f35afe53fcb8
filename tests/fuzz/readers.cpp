// A libFuzzer target for the reader of one format, which FUZZED_FORMAT names. Any input may be refused, but none may
// crash, hang, or give an entry outside the shape that the reader announced.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "config/runtime/mpi_session.hpp"
#include "data/io/format.hpp"
#include "data/io/matrix_market.hpp"
#include "data/io/npy.hpp"
#include "data/io/npz.hpp"
#include "data/io/petsc.hpp"
#include "data/io/triplets.hpp"
#include "data/trace/findings.hpp"
#include "data/trace/recording.hpp"

#ifndef FUZZED_FORMAT
#define FUZZED_FORMAT ".mtx"
#endif

namespace startile::detail {
namespace {

void read_entries(const EntryReader& reader) {
  const MatrixInfo& info = reader.info();
  Index count = 0;
  const auto check = [&](std::span<Batch> batches) {
    for (const Batch& batch : batches) {
      count += std::ssize(batch);
      for (const Entry& entry : batch) {
        if (entry.row < 0 || entry.row >= info.rows || entry.col < 0 || entry.col >= info.cols) std::abort();
      }
    }
  };
  RoundedIntegers rounded;
  reader.read(check, rounded);
  if (count > (info.entries ? *info.entries : info.rows * info.cols)) std::abort();
}

void read_arrays(const ArrayFile& file) {
  for (std::size_t k = 0; k < std::min<std::size_t>(file.arrays().size(), 4); ++k) read_entries(*file.open(k));
}

void read_npy(const std::string& path) {
  const NpyReader reader(path);
  const auto rows = static_cast<int>(std::min<Index>(reader.info().rows, 7));
  const auto cols = static_cast<int>(std::min<Index>(reader.info().cols, 9));
  std::vector<std::complex<float>> tile(rows * cols);
  if (tile.empty()) return;
  reader.read<std::complex<float>>(reader.info().rows - rows, reader.info().cols - cols,
                                   {tile.data(), rows, cols, rows});
}

/// The file stands for each of two ranks.
void read_trace(const std::string& path) {
  const TraceSeal seal{.cuda_workers = 1, .cpu_workers = 2, .memories = "RAM CUDA disk"};
  const Trace trace = read_recording({{path, path}, {seal, seal}});
  find_costs(trace, summarise(trace));
}

void read_file(const std::string& path, Index size) {
  if (std::string_view(FUZZED_FORMAT) == ".fxt") return read_trace(path);
  static const Communicator world;
  const WorkerPool pool(world, 1);
  constexpr double memory = 1 << 20;
  const TextFile text{.path = path, .piece_bytes = size % 2 == 0 ? 37 : 4096};
  const bool triplets = std::string_view(FUZZED_FORMAT) == ".triplets";
  const Format format = format_by_name(FUZZED_FORMAT).value_or(Format::csv);
  if (format == Format::npy) read_npy(path);
  if (format == Format::npz) read_arrays(*open_npz(pool, path, memory));
  if (format == Format::petsc) read_arrays(*open_petsc(pool, path));
  if (format == Format::matrix_market) read_entries(*open_matrix_market(pool, text));
  if (format != Format::csv) return;
  const auto answer = [](Index choice) { return choice < 2 ? std::optional(choice == 1) : std::nullopt; };
  const TableHints hints{{},      answer(size % 7), answer(size % 11), size % 5 == 0, size % 3 == 0 ? "y,x,z" : "",
                         triplets};
  read_entries(*(triplets ? open_triplets(pool, text, hints, memory) : open_table(pool, text, hints, memory)));
}

}  // namespace
}  // namespace startile::detail

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const int file = (startile::detail::start_mpi(), memfd_create("input", 0));
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != static_cast<ssize_t>(size)) std::abort();
  try {
    startile::detail::read_file("/proc/self/fd/" + std::to_string(file), static_cast<startile::Index>(size));
  } catch (const startile::Error&) {
    return 0;
  }
  return 0;
}
