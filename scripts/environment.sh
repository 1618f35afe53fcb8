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

# Has LeakSanitizer pass over what other libraries leave at exit, and nothing else. It judges a leak by the function
# that called malloc alone, since StarPU lies deeper in the stack of every kernel. A library that was unloaded would
# have no name, so none is.
detect_leaks() {
  mkdir -p "$1"
  cc -shared -fPIC -x c - -o "$1/keep_loaded.so" <<<'int dlclose(void* library) { return 0; }'
  export LD_PRELOAD=$1/keep_loaded.so
  export LSAN_OPTIONS=suppressions=$root/tests/leaks.txt:print_suppressions=0
  export ASAN_OPTIONS=malloc_context_size=2:verify_asan_link_order=0:${ASAN_OPTIONS:-}
}
