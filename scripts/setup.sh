# The set-up that the scripts share. Source it from the repository's root.

# Installs whichever of the given Debian packages are missing. A failure only warns, since the tools may have been
# installed in another way.
install_packages() {
    missing=
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0

    echo "Installing$missing"
    as_root=
    [ "$(id -u)" -eq 0 ] || as_root=sudo
    $as_root sh -c "apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends$missing" ||
        echo "devlog: couldn't install$missing with apt-get; if the build fails, install them or their like" >&2
}

# Takes a folder and pip's arguments. Installs those packages from PyPI in a virtual environment in that folder, unless
# the same request has already succeeded there.
install_from_pypi() {
    venv=$1
    shift
    [ "$(cat "$venv/installed" 2>/dev/null)" != "$*" ] || return 0
    python3 -m venv "$venv" && "$venv/bin/pip" install -q --disable-pip-version-check --no-compile --retries 1 "$@" &&
        echo "$*" >"$venv/installed"
}

# The tests of host/inspect compare it with nvdisasm, which a minimal CUDA Toolkit lacks. Without it they are skipped.
install_nvdisasm() {
    command -v nvdisasm >/dev/null && return
    install_from_pypi build-tools/nvdisasm nvidia-cuda-nvdisasm==13.2.51 ||
        echo "devlog: couldn't install nvdisasm from PyPI, so the tests that need it will be skipped" >&2
    PATH=$PATH:$(echo "$PWD"/build-tools/nvdisasm/lib/python*/site-packages/nvidia/cu13/bin)
}

# The tests of devlog/cutlass.cuh need CUTLASS's headers, which NVIDIA's package holds. Without them they are skipped.
install_cutlass() {
    [ -z "${DEVLOG_CUTLASS:-}" ] || return 0
    if install_from_pypi build-tools/cutlass --no-deps nvidia-cutlass==4.2.0.0; then
        DEVLOG_CUTLASS=$(echo "$PWD"/build-tools/cutlass/lib/python*/site-packages/cutlass_library/source/include)
        export DEVLOG_CUTLASS
    else
        echo "devlog: couldn't install CUTLASS from PyPI, so the tests that need it will be skipped" >&2
    fi
}

# The tests of the Python package run in an environment of their own. Without it they are skipped.
install_python_test_packages() {
    # shellcheck disable=SC2046
    install_from_pypi build-tools/python $(grep -v '^#' tests/python/requirements.txt) ||
        echo "devlog: couldn't install tests/python/requirements.txt, so the tests that need it will be skipped" >&2
    export DEVLOG_TEST_PYTHON="${DEVLOG_TEST_PYTHON:-$PWD/build-tools/python/bin/python}"
}

require_nvcc() {
    PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
    command -v nvcc >/dev/null && return
    cat >&2 <<'END'
devlog: nvcc is not on PATH, and the library needs the CUDA Toolkit, 12 or later. It needs no GPU.
  Install it from https://developer.nvidia.com/cuda-downloads (on Ubuntu 24.04: apt install nvidia-cuda-toolkit),
  or set CUDA_HOME to the folder that holds bin/nvcc. To build only the command, which reads logs, see docs/install.md.
END
    exit 1
}

# Prepares for a build on every core. Takes the Debian packages that the caller needs beyond those for a build.
set_up() {
    require_nvcc
    install_packages build-essential cmake python3 zlib1g-dev "$@"
    export CMAKE_BUILD_PARALLEL_LEVEL="${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}

# Prepares for building and running the tests. Takes further Debian packages, as set_up does.
set_up_tests() {
    set_up clang file git libclang-rt-dev libcmocka-dev pkg-config python3-venv "$@"
    install_nvdisasm
    install_cutlass
    install_python_test_packages
    # Many tests only wait, so one more runs than there are cores. Those that use the GPU run alone.
    export CTEST_PARALLEL_LEVEL="${CTEST_PARALLEL_LEVEL:-$(($(nproc) + 1))}"
}
