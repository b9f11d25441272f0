# Steps of .ci/full: other compilers, and another processor.

STRICT_FLAGS="-DNDEBUG -Wall -Wextra -Werror"

# Moves to a fresh clone, in a new environment that has the build's requirements.
prepare_build() {
    cd "$(fresh_clone build)"
    python3 -m venv ../venv
    source ../venv/bin/activate
    pip install --quiet --upgrade setuptools Cython scipy
}

# Neither gcc nor clang warns, of the C or of what Cython generates, and both builds work.
warnings() {
    debian_packages clang
    prepare_build
    pip install --quiet safetensors smart_open tqdm
    for compiler in gcc clang; do
        echo "-- $compiler"
        CC=$compiler CFLAGS=$STRICT_FLAGS python setup.py --quiet build_ext --inplace --force >/dev/null
        # The portable set as MSVC gets it, without vector extensions.
        $compiler -fsyntax-only $STRICT_FLAGS -DVEC_IS_A_STRUCT csrc/set_blas.c
        PYTHONPATH=. python tests/smoke.py "$scratch/models"
    done
}

# Cross-compiles, then runs the NEON kernels' twin tests on Debian's arm64 Python under qemu.
aarch64() {
    debian_packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    prepare_build
    root=$scratch/root
    unpack_arm64_packages "$root" python3 libpython3-dev libstdc++6
    version=$(readlink "$root/usr/bin/python3" | sed s/python//)
    pip install --quiet --target "$root/packages" --no-compile --only-binary :all: \
        --python-version "$version" --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
        numpy scipy safetensors smart_open tqdm pytest hypothesis

    CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" SETUPTOOLS_EXT_SUFFIX=.so \
        CFLAGS="$STRICT_FLAGS -I$root/usr/include/python$version -idirafter $root/usr/include" \
        python setup.py --quiet build_ext --inplace >/dev/null
    # Bytecode is the same on every processor, and slow to make under emulation.
    python -m compileall -q "$root/packages" "$root/usr/lib/python$version" >/dev/null || true

    # A script that passes itself off as sys.executable, so that tests can start processes.
    cat >"$root/python" <<SCRIPT
#!/bin/sh
export PYTHONHOME="$root/usr" PYTHONPATH="$PWD:$root/packages"
exec qemu-aarch64 -cpu neoverse-n1 -L "$root" -0 "\$0" "$root/usr/bin/python$version" "\$@"
SCRIPT
    chmod +x "$root/python"
    "$root/python" -m fastwv info | grep "kernel set: neon"
    "$root/python" -m pytest tests/test_{kernels,glove_step,search,fasttext_training,doc2vec_training}.py \
        -k "neon or not (blas or _training.py)"
    "$root/python" tests/smoke.py "$scratch/models"
}

# Unpacks arm64 packages and all that they need into a folder. The system's apt is left alone.
unpack_arm64_packages() {
    local folder=$1 state=$scratch/apt
    shift
    mkdir -p "$folder" "$state"/{lists,archives}/partial
    touch "$state/status"
    local apt=(
        apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state"
    )
    "${apt[@]}" update
    "${apt[@]}" install -y --download-only --no-install-recommends "$@"
    for package in "$state"/archives/*.deb; do
        dpkg-deb --extract "$package" "$folder"
    done
}
