#include <filesystem>

#include "config/mpi/shmem_transport.hpp"
#include "config/runtime/context.hpp"
#include "data/io/hpcg_dat.hpp"
#include "data/io/text_output.hpp"
#include "drivers/commands/job.hpp"
#include "drivers/report/hpcg_summary.hpp"

namespace startile::detail {
namespace {

const std::vector<std::pair<std::string, TransportKind>>& halo_transports() {
  static const std::vector<std::pair<std::string, TransportKind>> by_name{{"starpu", TransportKind::starpu},
                                                                          {"two-sided", TransportKind::two_sided},
                                                                          {"one-sided", TransportKind::one_sided},
                                                                          {"shmem", TransportKind::shmem}};
  return by_name;
}

const std::vector<std::pair<std::string, Smoothing>>& smoothings() {
  static const std::vector<std::pair<std::string, Smoothing>> by_name{
      {"blocks", Smoothing::blocks}, {"colours", Smoothing::colours}, {"reference", Smoothing::reference}};
  return by_name;
}

const std::vector<std::pair<std::string, CgVariant>>& hpcg_variants() {
  static const std::vector<std::pair<std::string, CgVariant>> by_name{
      {"classic", CgVariant::classic}, {"single-reduction", CgVariant::single_reduction}};
  return by_name;
}

/// Zeros for those that are not given.
Triple axes_from(const Options& options, const std::string& prefix) {
  const auto size = [&](const char* axis) { return options.integer(prefix + axis, 1).value_or(0); };
  return {size("x"), size("y"), size("z")};
}

Triple completed(Triple given, const Triple& others) {
  for (std::size_t axis = 0; axis < given.size(); ++axis) given[axis] = given[axis] > 0 ? given[axis] : others[axis];
  return given;
}

/// As in the reference program, a hpcg.dat in the working folder serves where no size is given, and a size that is left
/// out is the largest of those that are given.
std::pair<HpcgGrid, double> grid_and_seconds(const Options& options, const Communicator& world) {
  const Triple local = axes_from(options, "n");
  const Triple ranks = axes_from(options, "np");
  const Index edge = local == Triple{} ? 104 : std::ranges::max(local);
  HpcgDat dat{{edge, edge, edge}};
  std::error_code unknown;
  const bool named = !options.operands().empty();
  if (named || (local == Triple{} && world.any(std::filesystem::exists("hpcg.dat", unknown)))) {
    world.together([&] { dat = read_hpcg_dat(named ? options.operands()[0] : "hpcg.dat"); });
  }
  const Triple other_ranks = dat.ranks.value_or(ranks == Triple{} ? cubic_ranks(world.size()) : Triple{1, 1, 1});
  return {{completed(local, dat.local), completed(ranks, other_ranks)},
          options.tolerance("rt").value_or(static_cast<double>(dat.seconds.value_or(60)))};
}

void report_rating(Report& report, const HpcgRating& rating) {
  const Hpcg::Results& results = rating.results;
  const double flops = hpcg_flops(rating.grid, Hpcg::reference_iterations).total();
  report.field("type", "f64");
  report.field("valid", rating.is_valid());
  report.field("official", rating.is_official());
  report.field("unofficial_because", rating.unofficial_because());
  report.field("gflops", rating.gflops());
  report.field("flops", flops);
  report.field("equations", rating.grid.equations());
  report.field("nonzeros", rating.grid.nonzeros(0));
  report.field("scaled_residual", results.reference_residual);
  report.field("reached_residual", results.mean);
  report.field("relative_residual", results.true_residual);
  report.field("iterations", results.iterations_per_set);
  report.field("sets", results.sets);
  report.field("ddot_seconds", results.seconds.dot);
  report.field("waxpby_seconds", results.seconds.waxpby);
  report.field("spmv_seconds", results.seconds.spmv);
  report.field("mg_seconds", results.seconds.multigrid);
  report.field("reference_seconds", results.reference_seconds);
  report.line("rating", fmt::format("{:.4g} GFLOP/s, {}", rating.gflops(),
                                    !rating.is_valid()     ? "invalid"
                                    : rating.is_official() ? "valid"
                                    : rating.seconds < HpcgRating::official_seconds
                                        ? "valid, but too short for an official result"
                                        : "valid, but not official"));
  if (!rating.unofficial_because().empty()) report.line("unofficial", format_list(rating.unofficial_because()));
  report.line("sets", fmt::format("{} of {} iterations; the reference's one set ran at {:.4g} GFLOP/s", results.sets,
                                  results.iterations_per_set, flops / results.reference_seconds / 1e9));
}

int run_hpcg(const Options& options) {
  const TransportKind transport = options.choice("halo", halo_transports()).value_or(TransportKind::starpu);
  const std::optional<Smoothing> wished = options.choice("smoother", smoothings());
  const std::optional<CgVariant> wished_variant = options.choice("cg-form", hpcg_variants());
  Job job(options, std::nullopt);
  const Context& context = *job.runtime().context();
  const auto [grid, run_time] = grid_and_seconds(options, context.world());
  const std::optional<std::string> output = options.text("output");
  if (output) OutputFile(context.world(), *output);  // NOLINT(bugprone-unused-raii): it only tries the path

  const double idle_bytes = peak_resident_bytes();
  const Smoothing smoothing = wished.value_or(context.cuda_workers() > 0 ? Smoothing::colours : Smoothing::blocks);
  // Only the form with one reduction has the product right after the preconditioner, which saves a pass.
  const CgVariant variant =
      wished_variant.value_or(smoothing == Smoothing::reference ? CgVariant::classic : CgVariant::single_reduction);
  Hpcg hpcg(job.runtime(), grid, smoothing, variant, job.wished_layout().tile, transport);
  job.phase("check", [&] {
    hpcg.run_reference();
    hpcg.test_spectrum();
  });
  job.phase("setup", [&] { hpcg.set_up(); });
  job.phase("check", [&, seconds = run_time] {
    hpcg.test_symmetry();
    hpcg.calibrate(seconds);
  });
  const double seconds = job.measure([] {}, [&] { hpcg.run_sets(); }, [&] { return hpcg.progress(); });
  job.phase("check", [&] { hpcg.check_last_set(); });

  const double bytes_used = context.world().sum(peak_resident_bytes() - idle_bytes);
  const double main_memory = context.world().sum(physical_bytes() / context.node().size());
  const HpcgRating rating{grid, hpcg.results(), seconds, bytes_used / main_memory, variant};
  const std::string summary = hpcg_summary(rating, job.runtime(), bytes_used);
  context.world().together([&] { print(context.rank() == 0 && !options.flag("json") ? summary + "\n" : ""); });
  if (output) {
    TextOutput file(context.pool(), *output);
    file.append(summary);
    file.commit();
    saved_files().push_back(*output);
  }

  const Index blocks = volume(hpcg.order().cuts);
  report_rating(job.report(), rating);
  job.report().field("bytes_per_equation", bytes_used / static_cast<double>(grid.equations()));
  job.report().field("halo", name_in(halo_transports(), transport));
  job.report().field("cg_form", name_in(hpcg_variants(), variant));
  job.report().field("smoother", name_in(smoothings(), smoothing));
  job.report().line("method", fmt::format("smoother {}, {} on each rank, halo {}", name_in(smoothings(), smoothing),
                                          counted(blocks, "block"), name_in(halo_transports(), transport)));
  const Layout layout{ceil_div(volume(grid.local), blocks), {job.runtime().ranks(), 1}};
  if (rating.is_valid()) return job.finish(layout, "ok");
  return job.finish(layout, "check_failed",
                    fmt::format("the run is invalid: it failed {}; try --smoother reference",
                                format_list(rating.results.failures())));
}

void prepare_hpcg(const Options& options, ScopedEnvironment& variables) {
  if (options.text("halo") == "shmem") prepare_for_shmem(variables);
}

}  // namespace

Command hpcg_command() {
  return {"hpcg",
          {"[FILE]"},
          "Runs the HPCG 3.1 benchmark: CG with a multigrid preconditioner on a 27-point grid.\n"
          "FILE is an hpcg.dat; without it or a size, one in the working folder is read. Options win over it.",
          "mpirun -np 2 startile hpcg --nx=104 --rt=60",
          with_runtime_options(
              {{"nx", "N", "each rank's points along x: a multiple of 8 (default 104)"},
               {"ny", "N", "along y (default: the largest size given)"},
               {"nz", "N", "along z"},
               {"rt", "SECONDS", "how long to run (default 60); 0 for one set, 1800 for an official result"},
               {"npx", "N", "ranks along x (default: the grid closest to a cube)"},
               {"npy", "N", "along y"},
               {"npz", "N", "along z"},
               {"halo", "NAME", "starpu (default), two-sided, one-sided or shmem"},
               {"smoother", "NAME", "by default colours on a GPU; blocks, colours or reference"},
               {"cg-form", "NAME", "single-reduction (default) or classic, which an official result needs"},
               {"tile", "N", "about this many rows in a block (default: chosen for the workers)"},
               {"output,o", "FILE", "save the key=value summary"}}),
          run_hpcg,
          prepare_hpcg};
}

}  // namespace startile::detail
