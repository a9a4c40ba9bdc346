set positional-arguments

# Tests spend much of their time waiting, so it takes four workers to keep two cores busy.
workers := "--numprocesses 4 --dist worksteal"

# List the recipes
default:
    @just --list --unsorted

# Watch three voters judge real file operations
demo *args:
    @ayenay demo "$@"

# Run the command line, as in `./run ayenay up`
ayenay *args:
    @ayenay "$@"

# Run the tests, on real NATS, Postgres, Redis and models
test *args: models
    pytest {{ workers }} -m "not slow" "$@"

# Run the tests that are slow by nature: browsers, installs, fuzzing and long runs of faults
test-slow *args: models
    pytest {{ workers }} -m slow "$@"

[private]
models:
    @python -m ayenay_services.consult.summa.local.prepare

# Have a council of models decide against a real llama.cpp server, which it installs
test-models *args:
    uv pip install --quiet --group models --constraints requirements.lock
    pytest tests/models/llama_cpp/council.py "$@"

# Try many more generated requests against the OpenAPI document than the suite does
test-api examples="100":
    AYENAY_TEST_EXAMPLES="$1" pytest --timeout 3600 tests/gateway/test_openapi.py

# Run the rules under seeded faults, as in `./run simulate --seeds 10000`, or replay one with `--seed 7`
simulate *args:
    @python -m tests.promises.simulation "$@"

# Break real processes under load, and check the promises; as root, or with --no-namespaces
chaos *args:
    @python -m tests.chaos "$@"

# Fuzz each parser that we wrote for so many seconds, with atheris, which it installs
fuzz seconds="20" *args:
    uv pip install --quiet --group fuzz --constraints requirements.lock
    seconds=$1; shift; AYENAY_FUZZ_SECONDS=$seconds pytest --quiet --capture no --timeout 0 tests/bad_input/fuzz.py "$@"

# Send so many times the suite's awkward input through every interface
test-bad-input effort="10" *args:
    effort=$1; shift; AYENAY_TEST_EFFORT=$effort pytest --timeout 3600 tests/bad_input/test_*.py tests/bad_input/agent_hosts.py "$@"

# Try every limit at its real value and far above it, through each interface
test-limits *args:
    pytest tests/bad_input/test_limits.py tests/bad_input/limits_in_full.py "$@"

# Check style, types and the lines between packages
lint:
    ruff check .
    ruff format --check .
    mypy
    lint-imports --no-logo

# Install the wheels outside the checkout and use them there
check-packages:
    sh .ci/check-packages

# Check the compose file, the Kubernetes overlays and the alerts, with programs that it installs
check-deploy *args:
    pytest --timeout 900 deploy/check_compose.py deploy/check_kubernetes.py "$@"

# Run what the compose file describes as processes, from the wheel, through the demo and a rolling restart
test-deploy *args:
    pytest tests/deploy/as_processes.py tests/deploy/brokers.py "$@"

# Measure decisions beside DBOS, LangGraph and the floor, and what tracing costs
bench *args:
    python -m benchmarks.decisions "$@"

# Measure each process of the compose file, and what a decision adds to Postgres
bench-deploy:
    pytest --quiet --capture no tests/deploy/footprint.py

# Measure a quiet member's decisions while another floods, never reads or leaves 10,000 proposals open
bench-flood *args:
    python -m benchmarks.flood "$@"

# Check that memory stays flat under 20 minutes of mixed work
soak *args:
    python -m benchmarks.soak "$@"

# Measure decisions over HTTP beside decisions over NATS
bench-http *args:
    python -m benchmarks.http "$@"

# Measure export, verify and receipts, on ledgers of up to a million entries
bench-ledger *args:
    python -m benchmarks.ledger "$@"

# Measure how soon the mode changes, and what probing 100 members costs
bench-health *args:
    python -m benchmarks.health "$@"

# Measure the credential wall and the floor, beside a round trip on the bus
bench-gate *args:
    python -m benchmarks.gate "$@"

# Measure the local summa's time and memory
bench-summa *args:
    python -m benchmarks.summa "$@"

# Measure the gate, the summa and earned weights on the labelled rows in ../shared/data, or one of them, as in `./run eval summa`
eval *args:
    #!/bin/sh
    case "${1:-}" in gate | summa | trust) parts=$1; shift ;; *) parts="gate summa trust" ;; esac
    status=0
    for part in $parts; do python -m "benchmarks.${part}_eval" "$@" || status=1; done
    exit $status

# Measure a round of five judges that each take a second, alone and 200 at once
bench-rounds *args:
    python -m benchmarks.rounds "$@"

# Measure what a consultation adds to its slowest node
bench-consult *args:
    python -m benchmarks.consult "$@"

# Measure exact Shapley values, for councils of 10 to 64
bench-trust *args:
    python -m benchmarks.trust "$@"

# Measure a hook call that needs no vote, beside a process that only imports the broker's libraries
bench-hook *args:
    python -m benchmarks.hook "$@"

# Measure how soon commands and a stack start, and the memory and CPU of an idle stack
bench-start *args:
    python -m benchmarks.start "$@"

# Measure every feature through each interface, on small and large input, beside its floor
bench-doors *args:
    python -m benchmarks.doors "$@"

# Check that nothing slows down on a ledger of a million entries; `--home FOLDER` keeps it
bench-scale *args:
    python -m benchmarks.scale "$@"

# Pin the dependencies again
lock *args:
    uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --group dev pyproject.toml --output-file requirements.lock "$@"
