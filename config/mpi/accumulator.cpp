#include "config/mpi/accumulator.hpp"

#include <filesystem>

#include "config/environment.hpp"
#include "config/message.hpp"
#include "config/mpi/transport.hpp"

namespace startile::detail {
namespace {

class TwoSidedAccumulator final : public Accumulator {
 public:
  TwoSidedAccumulator(const RankPair& pair, Index elements) : pair_(pair), own_(elements), received_(elements) {}

  void add_from(int from) override {
    const auto elements = static_cast<int>(own_.size());
    if (pair_.side() == from) {
      MPI_Send(own_.data(), elements, MPI_DOUBLE, 1 - from, 0, pair_.both().get());
    } else {
      MPI_Recv(received_.data(), elements, MPI_DOUBLE, from, 0, pair_.both().get(), MPI_STATUS_IGNORE);
      add_vector(received_.data(), own_.data(), elements);
    }
  }

  void access(const std::function<void(std::span<double>)>& use) override { use(own_); }

 private:
  const RankPair& pair_;
  Buffer<double> own_;
  Buffer<double> received_;
};

/// Within a node, Open MPI keeps a window in a file. If that does not fit, one rank gives up and the other hangs.
void require_room_for_window(const RankPair& pair, Index bytes) {
  const std::string folder = environment("OMPI_MCA_osc_sm_backing_directory").value_or("/dev/shm");
  const double needed = 2.125 * static_cast<double>(bytes) + 65536;  // with Open MPI's margin and records
  std::error_code unknown;
  const auto free = static_cast<double>(std::filesystem::space(folder, unknown).available);
  if (pair.both().any(pair.on_one_node() && !unknown && free < needed)) {
    fail("its window needs {} in {}, which has {} free", format_bytes(needed), folder, format_bytes(free));
  }
}

/// Each addition is one epoch of post, start, complete and wait. As with the other methods, the target then knows
/// that its sum is ready.
class OneSidedAccumulator final : public Accumulator {
 public:
  OneSidedAccumulator(const RankPair& pair, Index elements) : side_(pair.side()), elements_(elements) {
    const Index bytes = elements * Index{sizeof(double)};
    require_room_for_window(pair, bytes);
    window_ = allocate_window(pair.both(), bytes, sizeof(double), &own_);

    MPI_Group both = MPI_GROUP_NULL;
    MPI_Comm_group(pair.both().get(), &both);
    MPI_Group_excl(both, 1, &side_, &other_);
    MPI_Group_free(&both);
  }

  ~OneSidedAccumulator() override {
    MPI_Group_free(&other_);
    MPI_Win_free(&window_);
  }

  void add_from(int from) override {
    if (side_ == from) {
      MPI_Win_start(other_, 0, window_);
      MPI_Accumulate(own_, elements_, MPI_DOUBLE, 1 - from, 0, elements_, MPI_DOUBLE, MPI_SUM, window_);
      MPI_Win_complete(window_);
    } else {
      MPI_Win_post(other_, 0, window_);
      MPI_Win_wait(window_);
    }
  }

  void access(const std::function<void(std::span<double>)>& use) override { use(std::span(own_, elements_)); }

 private:
  int side_;
  int elements_;
  double* own_ = nullptr;
  MPI_Win window_ = MPI_WIN_NULL;
  MPI_Group other_ = MPI_GROUP_NULL;
};

}  // namespace

std::unique_ptr<Accumulator> two_sided_accumulator(const RankPair& pair, Index elements) {
  return std::make_unique<TwoSidedAccumulator>(pair, elements);
}

std::unique_ptr<Accumulator> one_sided_accumulator(const RankPair& pair, Index elements) {
  return std::make_unique<OneSidedAccumulator>(pair, elements);
}

void add_vector(const double* x, double* y, int elements) { MPI_Reduce_local(x, y, elements, MPI_DOUBLE, MPI_SUM); }

}  // namespace startile::detail
