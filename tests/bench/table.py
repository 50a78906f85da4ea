"""What `make bench` runs. README.md says how to add a row."""

from typing import NamedTuple


class Program(NamedTuple):
    """Shell commands, which may use $SOURCE, $BUILD and $PEERS."""

    command: str  # is given a workload and a variant
    variants: str = ""  # the peers and floors that it runs, separated by spaces
    build: str = ":"  # if this fails, its rows are skipped
    version: str = ":"  # prints what it was built from


class Workload(NamedTuple):
    checksum: int
    program: str = "weir"  # runs weir's variants


class Row(NamedTuple):
    workload: str
    variant: str
    peer: str
    target: float | None = None  # the least lead: the peer's time over weir's
    floor: str | None = None


def peer(name: str, variants: str, command: str = "", runtime: str = ":") -> Program:
    """A target of peers/peers.mk."""
    return Program(
        command or f'"$PEERS/{name}"',
        variants,
        build=f'MAKEFLAGS= make -C "$PEERS" -f peers.mk {name}',
        version=f'cat "$PEERS/{name}.version"; {runtime}',
    )


PROGRAMS = {
    "weir": Program('"$BUILD/tests/bench/weir-bench"'),
    "weir-counted": peer(
        "count-malloc.so",
        "",
        'env LD_PRELOAD="$PEERS/count-malloc.so" "$BUILD/tests/bench/weir-bench"',
    ),
    "nats": Program(
        '"$BUILD/tests/bench/nats-bench"',
        "nats.c",
        version='echo "nats.c $(pkg-config --modversion libnats)"',
    ),
    "floor-loops": peer("floor-loops", "floor-loop floor-fnptr floor-chunk floor-array"),
    "floor-threads": peer("floor-threads", "floor-rings floor-split floor-spin floor-cas"),
    "floor-fibers": peer("floor-fibers", "floor-switch"),
    "floor-text": peer("floor-text", "floor-memchr floor-table"),
    "ck": peer("ck", "ck_ring-spin"),
    "libuv": peer("uv", "libuv"),
    "moodycamel": peer("moodycamel", "moodycamel-spin moodycamel-bulk-yield"),
    "tbb": peer("tbb", "tbb tbb-hand-batched tbb-task_group"),
    "grep": peer("grep-peer", "grep"),
    "go": peer("go-peer", "go go-locked go-chan go-bufio"),
    "rust": peer(
        "rust-peer",
        "rust-stream-mono rust-stream-dyn rust-concat-dyn rust-fold-hashmap crossbeam"
        " tokio tokio-mpsc tokio-semaphore tokio-read_until",
    ),
    "jvm": peer(
        "jvm-peer.jar",
        "rxjava rxjava-observeOn rxjava-io reactor reactor-publishOn hikari-bag"
        " rsocket-java rsocket-java-limitRate",
        "java -XX:+UseParallelGC -Xms3g -Xmx3g -XX:+UseTransparentHugePages"
        ' -cp "$PEERS/jvm-peer.jar:$PEERS/jvm/lib/*" Peer',
        runtime="java --version | awk '{ print \"on\", $1, $2; exit }'",
    ),
    "js": peer(
        "js-peer",
        "alien-signals preact-signals",
        'node "$PEERS/js/signals.mjs"',
        runtime="node --version | sed 's/^v/on Node /'",
    ),
}

WORKLOADS = {
    "chain": Workload(16106120799092128),
    "zip": Workload(5861547029057024),
    "flatmap": Workload(7999998000000),
    "groupby": Workload(5374083614738442624),
    "boundary": Workload(49999995000000),
    "subscribe": Workload(49999995000000),
    "fanin": Workload(1999998000000),
    "parmap-fine": Workload(5049264890586608742),
    "parmap-coarse": Workload(7974688306267377030),
    "pingpong": Workload(2000000),
    "pingpong2": Workload(200000),
    "spawn": Workload(499999500000),
    "parked": Workload(100000),
    "timeout": Workload(499999500000),
    "blk": Workload(4999950000),
    "diamond": Workload(1500002500000),
    "grid": Workload(107520000000),
    "pool": Workload(2000000),
    "pool64": Workload(640000),
    "lines": Workload(115094),
    "wordfreq": Workload(23196744),
    "rsocket": Workload(575370976),
    "rsocket-request": Workload(11379440),
    "nats": Workload(19999900000, "nats"),
    "nats-workers": Workload(19900, "nats"),
    "idle": Workload(2),
    "trickle": Workload(2000),
}

ROWS = [
    Row("chain", "weir-kernels", "rust-stream-dyn", 4, "floor-chunk"),
    Row("chain", "weir-fused", "rust-stream-mono", 1, "floor-loop"),
    Row("chain", "weir", "rxjava", 1, "floor-fnptr"),
    Row("chain", "weir", "reactor"),
    Row("zip", "weir-kernels", "rust-stream-dyn", 4, "floor-loop"),
    Row("zip", "weir-kernels", "rust-stream-mono"),
    Row("zip", "weir", "rxjava", 3, "floor-fnptr"),
    Row("zip", "weir", "reactor"),
    Row("flatmap", "weir", "rxjava", 2, "floor-loop"),
    Row("flatmap", "weir", "reactor"),
    Row("flatmap", "weir", "rust-concat-dyn"),
    Row("groupby", "weir", "rxjava", 3, "floor-array"),
    Row("groupby", "weir", "reactor"),
    Row("groupby", "weir", "rust-fold-hashmap"),
    Row("boundary", "weir", "crossbeam", 5, "floor-rings"),
    Row("boundary", "weir", "moodycamel-spin", 2),
    Row("boundary", "weir", "go"),
    Row("subscribe", "weir", "rxjava-observeOn", 2, "floor-rings"),
    Row("subscribe", "weir", "reactor-publishOn"),
    Row("fanin", "weir", "crossbeam", 3, "floor-rings"),
    Row("fanin", "weir", "moodycamel-bulk-yield"),
    Row("fanin", "weir", "go"),
    Row("parmap-fine", "weir", "go", 1.7, "floor-split"),
    Row("parmap-fine", "weir", "tbb"),
    Row("parmap-fine", "weir", "tbb-hand-batched"),
    Row("parmap-coarse", "weir", "tbb", 0.97, "floor-split"),
    Row("parmap-coarse", "weir", "go"),
    Row("pingpong", "weir", "go", 4, "floor-switch"),
    Row("pingpong", "weir", "tokio-mpsc"),
    Row("pingpong2", "weir", "crossbeam", 2, "floor-spin"),
    Row("pingpong2", "weir", "ck_ring-spin"),
    Row("spawn", "weir", "tokio", 3, "floor-switch"),
    Row("spawn", "weir", "go"),
    Row("spawn", "weir", "tbb-task_group"),
    Row("parked", "weir", "go", 0.55),
    Row("parked", "weir", "tokio"),
    Row("timeout", "weir", "go", 2, "floor-switch"),
    Row("timeout", "weir", "tokio"),
    Row("blk", "weir", "rxjava-io", 4, "floor-spin"),
    Row("blk", "weir", "libuv"),
    Row("diamond", "weir", "alien-signals", 2, "floor-fnptr"),
    Row("diamond", "weir", "preact-signals"),
    Row("grid", "weir", "alien-signals", 2, "floor-fnptr"),
    Row("grid", "weir", "preact-signals"),
    Row("pool", "weir", "go-chan", 2, "floor-cas"),
    Row("pool", "weir", "hikari-bag"),
    Row("pool64", "weir", "go-chan", 2, "floor-cas"),
    Row("pool64", "weir", "tokio-semaphore"),
    Row("lines", "weir", "go-bufio", 2, "floor-memchr"),
    Row("lines", "weir", "grep"),
    Row("wordfreq", "weir", "tokio-read_until", 2, "floor-table"),
    Row("wordfreq", "weir", "go-bufio"),
    Row("nats", "weir", "nats.c", 0.9),
    Row("nats-workers", "weir-4", "weir-1", 3.5),
    Row("rsocket", "weir", "rsocket-java", 2),
    Row("rsocket", "weir", "rsocket-java-limitRate", 2),
    Row("rsocket-request", "weir", "rsocket-java"),
]

READS_TEXT = ["lines", "wordfreq"]

# These also run beside busy processes.
ACROSS_THREADS = (
    "boundary subscribe fanin parmap-fine parmap-coarse pingpong2 blk pool64 lines wordfreq".split()
)

# These also run on ten times the input, which has these checksums.
TENFOLD = {
    "chain": 161061280856660032,
    "zip": 143158593642681344,
    "flatmap": 799999980000000,
    "groupby": 16847225228781843112,
    "boundary": 4999999950000000,
    "subscribe": 4999999950000000,
    "fanin": 199999980000000,
    "parmap-fine": 16187927360361319723,
    "diamond": 150000025000000,
    "lines": 1150940,
    "wordfreq": 231967440,
}
