//! Futures streams, crossbeam-channel and tokio. `../../../README.md` gives the protocol.
mod channels;
mod streams;
mod tasks;

use std::time::{Duration, Instant};
use std::{env, hint::black_box, process};

// tokio aligns each task to cache lines, at which glibc's allocator is slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MILLION: u64 = 1_000_000;

fn report(per_operation: f64, checksum: u64) {
    let names: Vec<String> = env::args().skip(1).collect();
    println!("{} {per_operation:.3} {checksum}", names.join(" "));
}

fn measure(operations: u64, run: impl Fn() -> u64) {
    let runs = env::var("REPS").map_or(5, |reps| reps.parse().expect("REPS is a number"));
    let first = Instant::now();
    for _ in 0..runs {
        let began = Instant::now();
        let checksum = black_box(run());
        report(began.elapsed().as_nanos() as f64 / operations as f64, checksum);
        if first.elapsed() > Duration::from_secs(1) {
            break;
        }
    }
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["chain", "rust-stream-mono"] => streams::chain_mono(),
        ["chain", "rust-stream-dyn"] => streams::chain_dyn(),
        ["zip", "rust-stream-mono"] => streams::zip_mono(),
        ["zip", "rust-stream-dyn"] => streams::zip_dyn(),
        ["flatmap", "rust-concat-dyn"] => streams::concat_dyn(),
        ["groupby", "rust-fold-hashmap"] => streams::fold_hashmap(),
        ["boundary", "crossbeam"] => channels::transfer(1, 10 * MILLION),
        ["fanin", "crossbeam"] => channels::transfer(4, MILLION),
        ["pingpong2", "crossbeam"] => channels::pingpong(200_000),
        ["pingpong", "tokio-mpsc"] => tasks::pingpong(2 * MILLION),
        ["spawn", "tokio"] => tasks::spawn(),
        ["parked", "tokio"] => tasks::parked(),
        ["timeout", "tokio"] => tasks::timeout(),
        ["pool64", "tokio-semaphore"] => tasks::pool(64, 10_000),
        ["wordfreq", "tokio-read_until"] => tasks::wordfreq(),
        _ => {
            eprintln!("no such workload and variant");
            process::exit(2)
        }
    }
}
