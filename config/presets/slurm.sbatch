#!/usr/bin/env bash
# Runs one startile command on a Slurm cluster. Submit it from Startile's folder, or set STARTILE_ROOT:
#   sbatch --nodes=4 config/presets/slurm.sbatch gemm a.npy b.npy -o c.npy
# Options given to sbatch win over these:
#SBATCH --job-name=startile
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=00:30:00
set -euo pipefail

# Slurm runs a copy of this script, so its own path does not lead to Startile.
root=${STARTILE_ROOT:-${SLURM_SUBMIT_DIR:?submit this script with sbatch}}
command=${STARTILE_COMMAND:-$root/build/startile}
if (($# == 0)) || [[ ! -x $command ]]; then
  echo "usage: sbatch slurm.sbatch COMMAND [operands] [options], with Startile built as $command" >&2
  exit 2
fi

# A --config among the arguments wins over this.
export STARTILE_CONFIG=${STARTILE_CONFIG:-$root/config/presets/slurm.ini}
# Without a count, srun may bind each rank to a single core. It does not inherit sbatch's in every version.
cpus=${SLURM_CPUS_PER_TASK:-$((SLURM_CPUS_ON_NODE / ${SLURM_NTASKS_PER_NODE:-1}))}
exec srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$cpus" --kill-on-bad-exit=1 "$command" "$@"
