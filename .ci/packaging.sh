# Steps of .ci/full: fastwv installs in every way, and on every supported Python.

OLDEST_PYTHON=3.10
NEWEST_PYTHON=3.15

# The wheel, the sdist and a git URL, each in a new environment with only what fastwv requires.
installs() {
    debian_packages qemu-user
    clone=$(fresh_clone installs)
    cd "$scratch"
    python3 -m venv tools
    tools/bin/pip install --quiet build
    # This builds the wheel from the sdist.
    tools/bin/python -m build --outdir dist "$clone" &>build.log || { cat build.log; false; }

    # The wheel holds every file of the package, types included, but for the Cython sources.
    python3 -m zipfile --list dist/*.whl | grep -o '^fastwv/[^ ]*' | grep -v '\.so$' | sort >contents
    git -C "$clone" ls-files fastwv | grep -v -E '\.(pyx|pxd)$' | sort | diff - contents

    for source in "git+file://$clone" dist/*.tar.gz dist/*.whl; do
        echo "-- from $source"
        python3 -m venv --clear venv
        venv/bin/pip install --quiet "$source"
        venv/bin/fastwv demo
        venv/bin/python "$clone/tests/smoke.py" models
    done

    if [ "$(uname -m)" = x86_64 ]; then
        echo "-- the wheel, on a processor without AVX"
        qemu-x86_64 -cpu Nehalem venv/bin/python -m fastwv info | grep "kernel set: blas"
        qemu-x86_64 -cpu Nehalem venv/bin/python "$clone/tests/smoke.py" models
    fi
}

# The tests at both ends of the supported range, side by side. Each then opens the other's models.
versions() {
    oldest &>"$scratch/oldest.log" &
    oldest=$!
    newest &>"$scratch/newest.log" &
    newest=$!
    status=0
    for end in oldest newest; do
        wait "${!end}" || status=$?
        echo "-- $end"
        cat "$scratch/$end.log"
    done
    [ $status = 0 ]
    for end in oldest newest oldest; do
        "$scratch/$end/venv/bin/python" "$scratch/$end/fastwv/tests/smoke.py" "$scratch/models"
    done
}

# The oldest Python, with the lowest versions that pyproject.toml allows, build tools included.
oldest() {
    cd "$(fresh_clone oldest)"
    python_environment $OLDEST_PYTHON ../venv
    grep -v win32 pyproject.toml | sed -E 's/\[[a-z,]+\]>=/>=/' |
        grep -oP '(?<=")[\w-]+>=[\d.]+' | sed 's/>=/==/' |
        sort --version-sort --reverse | sort --stable --unique --field-separator== --key=1,1 >../lowest
    pip install --quiet --constraint ../lowest setuptools Cython scipy
    pip install --quiet --constraint ../lowest --no-build-isolation -e ".[test]"
    pytest
}

# The newest Python and libraries, through the README's first two commands as they are written.
newest() {
    cd "$(fresh_clone newest)"
    python_environment $NEWEST_PYTHON ../venv
    awk '/^```/ { inside = $0 == "```sh" && ++blocks <= 2; next } inside' README.md >../commands
    grep -q "fastwv demo" ../commands
    grep -q pytest ../commands
    while read -r -u 3 command; do
        bash -xc "$command"
    done 3<../commands
}

# Activates a new environment of one version of Python: an installed one, or else conda-forge's.
python_environment() {
    if ! PYENV_VERSION=$1 "python$1" -m venv "$2" 2>/dev/null; then
        micromamba create --quiet -y -p "$scratch/python$1" -c conda-forge "python=$1"
        "$scratch/python$1/bin/python" -m venv "$2"
    fi
    source "$2/bin/activate"
}

# GitHub's workflows are well formed, and cibuildwheel accepts its settings on every platform.
workflows() {
    micromamba create --quiet -y -p "$scratch/actionlint" -c conda-forge actionlint
    "$scratch/actionlint/bin/actionlint"
    python3 -m venv "$scratch/venv"
    "$scratch/venv/bin/pip" install --quiet "$(grep -o 'cibuildwheel==[0-9.]*' .github/workflows/wheels.yml)"
    for platform in linux macos windows; do
        "$scratch/venv/bin/cibuildwheel" --platform $platform --print-build-identifiers | xargs
    done
}
