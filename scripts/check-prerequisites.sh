#!/bin/sh
# Says what is missing for a build before the Makefile downloads anything. Reads PYTHON and CXX.
set -eu
PYTHON=${PYTHON:-python3}
CXX=${CXX:-c++}

fail() {
  echo "error: $*" >&2
  exit 1
}

python_runs() {
  "$PYTHON" -c "$1" >/dev/null 2>&1
}

# The limits on Python and the system are those of the wheels of Ray and PyTorch in constraints.txt.
choose_python="Install Python 3.11 to 3.14, and name it if need be: make PYTHON=python3.11"
version=$("$PYTHON" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null) ||
  fail "cannot run Python as '$PYTHON'. $choose_python"
python_runs 'import sys; sys.exit(sys.version_info < (3, 11))' ||
  fail "'$PYTHON' is Python $version, which is too old. $choose_python"
python_runs 'import sys; sys.exit(sys.version_info >= (3, 15))' ||
  fail "'$PYTHON' is Python $version, for which Ray has no build. $choose_python"
python_runs 'import sysconfig; assert not sysconfig.get_config_var("Py_GIL_DISABLED")' ||
  fail "'$PYTHON' is a free-threaded Python, for which Ray has no build. $choose_python"

# Python is asked, not uname, since an Intel build of it can run on Apple silicon.
ask() {
  "$PYTHON" -c "import platform; print(platform.$1)"
}
at_least() {
  python_runs "import sys; sys.exit(tuple(map(int, '$1'.split('.'))) < ($2,))"
}
container="a Linux container, such as that of launch/templates/Dockerfile"
system="$(ask 'system()') on $(ask 'machine()')"
case $system in
"Linux on x86_64" | "Linux on aarch64")
  at_least "$(ask 'libc_ver()[1] if platform.libc_ver()[0] == "glibc" else 0')" "2, 28" ||
    fail "PyTorch needs glibc 2.28 or newer, which this Linux lacks." \
      "Use a newer one, or $container."
  ;;
"Darwin on arm64")
  macos=$(ask 'mac_ver()[0]')
  at_least "$macos" 14 ||
    fail "PyTorch needs macOS 14 or newer, and this is $macos. Update it, or use $container."
  ;;
"Darwin on x86_64")
  fail "'$PYTHON' is built for Intel Macs, for which Ray and PyTorch have no build." \
    "On Apple silicon, name an arm64 Python with make PYTHON=. Otherwise use $container."
  ;;
*) fail "this is $system. chancezero needs Linux on x86_64 or aarch64, or Apple silicon." ;;
esac

python_runs 'import ensurepip, venv' ||
  fail "'$PYTHON' cannot make a virtual environment." \
    "On Debian or Ubuntu: sudo apt install python$version-venv"
python_runs 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' ||
  fail "'$PYTHON' lacks its C headers (Python.h)." \
    "On Debian or Ubuntu: sudo apt install python$version-dev"

choose_compiler="Install g++ 11+ or clang 16+ (Debian or Ubuntu: sudo apt install g++; macOS:"
choose_compiler="$choose_compiler xcode-select --install), and name it if need be: make CXX=g++-12"
# CXX is not quoted, since it may hold several words, such as "ccache g++".
echo 'int main() {}' | $CXX -x c++ -fsyntax-only - >/dev/null 2>&1 ||
  fail "cannot run a C++ compiler as '$CXX'. $choose_compiler"
# The parts of C++20 that the engine uses and compilers gained last.
$CXX -std=c++20 -x c++ -fsyntax-only - >/dev/null 2>&1 <<'PROBE' ||
#include <algorithm>
#include <bit>
#include <concepts>
#include <span>
template <std::copyable T>
struct Probe {
  using WithoutTypename = T::value_type;
};
int probe(std::span<float> values) { return std::bit_cast<int>(std::ranges::max(values)); }
PROBE
  fail "'$CXX' is too old for the engine's C++20. $choose_compiler"
