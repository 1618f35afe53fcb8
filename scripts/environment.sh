# shellcheck shell=bash
# Sourced by the other scripts: locations, messages and the choice of CUDA.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${STARTILE_CACHE:-${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/startile}
build=${STARTILE_BUILD:-$root/build}
export root cache build

say() { printf 'startile: %s\n' "$*" >&2; }

fail() {
  say "$@"
  exit 1
}

# Runs a command with its output in a log, and shows the log's end if it fails.
logged() {
  local log=$1
  shift
  "$@" >>"$log" 2>&1 </dev/null && return
  tail -n 40 "$log" >&2
  fail "'$1' failed; the whole log is in $log"
}

# Prints the CUDA Toolkit's folder, or nothing for a build without CUDA.
cuda_folder() {
  local nvcc
  case ${STARTILE_CUDA:-auto} in
    off | OFF) return ;;
    auto | AUTO) nvcc=$(command -v nvcc) || return 0 ;;
    on | ON) nvcc=$(command -v nvcc) || fail "STARTILE_CUDA is on, but nvcc is not on PATH" ;;
    *) fail "STARTILE_CUDA must be auto, on or off, not '$STARTILE_CUDA'" ;;
  esac
  dirname "$(dirname "$nvcc")"
}
