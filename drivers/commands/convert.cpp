#include "data/io/writers.hpp"
#include "drivers/commands/job.hpp"
#include "tasks/dense/blocking.hpp"

namespace startile::detail {
namespace {

template <Scalar T>
int convert(Job& job, const Operand& input, const std::string& output) {
  const MatrixInfo& info = input.info();
  Layout layout = job.wished_layout();
  if (layout.tile == 0) layout.tile = tile_that_fits(*job.runtime().context(), Layout().tile, sizeof(T));
  layout = checked_layout(info.rows, info.cols, layout, sizeof(T), job.runtime().ranks());
  job.report().line("convert", fmt::format("{}, {}", input.describe(), name_of(scalar_type<T>)));
  job.report().field("rows", info.rows);
  job.report().field("columns", info.cols);
  if (input.is_sparse() && !info.flat && can_be_sparse(format_of(output))) {
    SparseRows<T> matrix;
    job.phase("load", [&] { matrix = input.load_rows<T>(); });
    job.report().field("nonzeros", matrix.context->world().sum(matrix.own.entries()));
    job.phase("save", [&] { write_sparse(matrix, output); });
  } else {
    job.require_memory(local_bytes(info.rows, info.cols, layout, sizeof(T), job.runtime().rank()),
                       tile_entries(info.rows, info.cols, layout));
    Matrix<T> matrix = input.allocate<T>(layout);
    job.phase("load", [&] { input.load_into(matrix); });
    job.save(matrix, info.flat);
  }
  return job.finish(layout, "ok");
}

int run_convert(const Options& options) {
  Job job(options, options.operands()[1]);
  const Operand input = job.open_first(options, "");
  return visit_scalar(job.choose_type({&input}),
                      [&](auto zero) { return convert<decltype(zero)>(job, input, options.operands()[1]); });
}

}  // namespace

Command convert_command() {
  return {"convert",
          {"IN", "OUT"},
          "Changes a matrix's format or type, or saves a generated one.",
          "startile convert spd:1000 a.npy --type f32",
          with_matrix_options({}),
          run_convert};
}

}  // namespace startile::detail
