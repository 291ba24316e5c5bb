# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the project's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# A package may be followed by =COMMAND: it is then not needed if that command is on PATH.
TOOL_PACKAGES=(make cmake=cmake pkg-config=pkg-config esbuild=esbuild node-d3-hierarchy)
BUILD_PACKAGES=(
    gcc g++ "${TOOL_PACKAGES[@]}"
    libzstd-dev zlib1g-dev libdw-dev libelf-dev libdeflate-dev liblzma-dev libdebuginfod-dev
    libiberty-dev libpcre2-dev libsqlite3-dev libmicrohttpd-dev libcurl4-openssl-dev=curl-config
)

# shellcheck disable=SC2034
WINDOWS_PACKAGES=(
    "${TOOL_PACKAGES[@]}"
    gcc-mingw-w64-x86-64-win32 gcc-mingw-w64-i686-win32 libz-mingw-w64-dev
)
# shellcheck disable=SC2034
BROWSER_PACKAGES=(chromium=chromium chromium-driver=chromedriver python3-selenium fonts-dejavu-core)
WINDOWS_LIBRARIES=$(realpath -m -- "${HEAPTAPE_WINDOWS_LIBRARIES:-build/windows-libraries}")

say() {
    printf '==> %s\n' "$*" >&2
}

is_installed() {
    if [[ $1 == *=* ]] && command -v "${1#*=}" >/dev/null; then
        return 0
    fi
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "${1%=*}" 2>/dev/null) =~ \
        (^|$'\n')installed ]]
}

# Installs these packages, as far as they are missing. One may be NAME:ARCHITECTURE.
install_packages() {
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
        say "This system has no apt. It needs its own counterparts of: ${*%=*}"
        return
    fi
    for package in "$@"; do
        is_installed "$package" || missing+=("${package%=*}")
    done
    if ((${#missing[@]} == 0)); then
        return
    fi
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            say "Packages are missing, and so is sudo. As root, run: apt-get install ${missing[*]}"
            exit 1
        fi
        as_root=(sudo)
    fi
    say "Installing with ${as_root[*]/%/ }apt-get: ${missing[*]}"
    for package in "${missing[@]}"; do
        [[ $package != *:* ]] || "${as_root[@]}" dpkg --add-architecture "${package#*:}"
    done
    "${as_root[@]}" apt-get update -qq || say "Some package lists are out of date. Trying anyway."
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends "${missing[@]}"
}

# The same, with what the build for Linux needs.
install_missing() {
    install_packages "${BUILD_PACKAGES[@]}" "$@"
}

# [CMAKE_PROJECT=FOLDER] build_in FOLDER [CMAKE OPTION...]
build_in() {
    say "Building in $1"
    cmake -S "${CMAKE_PROJECT:-.}" -B "$1" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF \
        -DCMAKE_TARGET_MESSAGES=OFF "${@:2}" >/dev/null || return
    cmake --build "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2
}

# build_for_windows FOLDER [CMAKE OPTION...]
build_for_windows() {
    scripts/windows-libraries "$WINDOWS_LIBRARIES" || return
    build_in "$1" -DCMAKE_TOOLCHAIN_FILE="$PWD/cmake/mingw-w64.cmake" \
        -DHEAPTAPE_WINDOWS_LIBRARIES="$WINDOWS_LIBRARIES" "${@:2}"
}

# Prints the comment at the top of the running script, and exits.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "scripts/${0##*/}"
    exit "$1"
}

# For a script that takes no arguments.
refuse_arguments() {
    case ${1-} in
    '') ;;
    -h | --help) usage 0 ;;
    *) usage 2 >&2 ;;
    esac
}
