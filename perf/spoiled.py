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

# By name: the finding's kind, and the run. Each needs an empty folder for StarPU's performance models.
SPOILED = {
    "one-tile": ("too_few_tiles", Run(GEMM, {"--tile": "2048"})),
    "one-block": ("too_few_tiles", Run("cg laplace27:64 --iterations 150", {"--tile": "300000"})),
    "tiny-tiles": ("tiles_too_small", Run("gemm random:768 random:768", {"--tile": "32"})),
    "reference-gemm": ("slow_kernel", Run("gemm random:1024 random:1024", {"--impl": "gemm=reference"})),
    "reference-spmv": ("slow_kernel", Run("cg laplace27:48 --iterations 100", {"--impl": "spmv=reference"})),
    "old-blas": ("slow_kernel", Run(GEMM, {"--impl": "gemm=openblas"}, variables={"OPENBLAS_CORETYPE": "Prescott"})),
    "wrong-grid": ("imbalance", Run(TALL, {"--grid": "1x2"}, ranks=2)),
    "small-ranks": ("communication", Run("cg laplace7:24 --iterations 250", ranks=2)),
    "small-memory": ("spilling", Run(GEMM, {"--memory": "4M"})),
    "no-models": ("uncalibrated_models", Run(GEMM + " --tile 512 --impl gemm=auto")),
    "random-scheduler": (
        "scheduler",
        Run("gemm random:1024x8192 random:8192x512 --tile 512 --repeat 2", variables={"STARPU_SCHED": "random"}),
    ),
}
HEALTHY = [Run(GEMM), Run(GEMM, ranks=2), Run("cholesky spd:3072"), Run("solve laplace7:64"), Run("cg spd:4096")]
