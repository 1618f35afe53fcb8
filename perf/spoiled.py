"""Runs that are spoiled on purpose, one for each finding of `startile trace`, and how to follow a finding's advice."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Run:
    command: str
    options: dict[str, str] = field(default_factory=dict)
    ranks: int = 1
    variables: dict[str, str] = field(default_factory=dict)

    def arguments(self) -> list[str]:
        return [*self.command.split(), *(word for option in self.options.items() for word in option)]

    def following(self, option: str) -> "Run":
        """With a finding's `option`. An empty one means the same run again."""
        name, _, value = option.partition(" ")
        if name == "mpirun":
            return replace(self, ranks=int(value.split()[-1]))
        if name.startswith("--"):
            return replace(self, options=self.options | {name: value})
        variable, _, value = option.partition("=")
        return replace(self, variables=self.variables | ({variable: value} if option else {}))


GEMM = "gemm random:2048 random:2048"
TALL = "gemm random:8192x1024 random:1024x512 --algorithm stationary-c --tile 512"
THIN = "gemm random:4096 random:4096x2 --op-a t --algorithm stationary-c --tile 512 --repeat 4"
OVER_TCP = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
OLD_BLAS = {"OPENBLAS_CORETYPE": "Prescott"}
# A finding is about times, which chance and other work on the machine can disturb.
ATTEMPTS = 8

# By name: the finding's kind, and the run. Each needs an empty folder for StarPU's performance models.
SPOILED = {
    "one-tile": ("too_few_tiles", Run(GEMM, {"--tile": "2048"})),
    "three-tiles": ("too_few_tiles", Run("cholesky spd:4096", {"--tile": "1536"}, ranks=2)),
    "one-block": ("too_few_tiles", Run("cg laplace27:64 --iterations 150", {"--tile": "300000"})),
    "tiny-tiles": ("tiles_too_small", Run("gemm random:768 random:768", {"--tile": "32"})),
    "reference-gemm": ("slow_kernel", Run("gemm random:1024 random:1024", {"--impl": "gemm=reference"})),
    "reference-spmv": ("slow_kernel", Run("cg laplace27:48 --iterations 100", {"--impl": "spmv=reference"})),
    "old-blas": ("slow_kernel", Run(GEMM, {"--impl": "gemm=openblas"}, variables=OLD_BLAS)),
    "wrong-grid": ("imbalance", Run(TALL, {"--grid": "1x2"}, ranks=2)),
    "slow-network": ("communication", Run(THIN, {"--impl": "gemm=openblas"}, ranks=2, variables=OVER_TCP)),
    "small-memory": ("spilling", Run(GEMM, {"--memory": "4M"})),
    "no-models": ("uncalibrated_models", Run(GEMM + " --tile 512 --impl gemm=auto", variables=OLD_BLAS)),
    "random-scheduler": (
        "scheduler",
        Run("gemm random:1024x8192 random:8192x512 --tile 512 --repeat 2", variables={"STARPU_SCHED": "random"}),
    ),
}
HEALTHY = [Run(GEMM), Run(GEMM, ranks=2), Run("solve laplace7:48")]
