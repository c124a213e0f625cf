# The set-up that the scripts share. Source it from the repository's root.

# Installs those of the Debian packages that are missing. If it can't, it goes on: they may be there by other means.
install_packages() {
    missing=
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0

    echo "Installing$missing"
    as_root=
    [ "$(id -u)" -eq 0 ] || as_root=sudo
    $as_root sh -c "apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -y -qq$missing" ||
        echo "devlog: couldn't install$missing with apt-get; if the build fails, install them or their like" >&2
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

# Takes the packages that are needed beyond those for a build.
set_up() {
    require_nvcc
    install_packages build-essential cmake python3 zlib1g-dev "$@"
    export CMAKE_BUILD_PARALLEL_LEVEL="${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
}
