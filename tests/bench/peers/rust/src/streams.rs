//! Streams on one thread: `mono` is fused by the compiler, and `dyn` is boxed stage by stage.
use crate::{measure, MILLION};
use futures::stream::{self, LocalBoxStream};
use futures::{future::ready, FutureExt, Stream, StreamExt};
use std::{collections::HashMap, hint::black_box};

fn input() -> Vec<u64> {
    (0..10 * MILLION).map(|i| (i * 2654435761) & 0xffff_ffff).collect()
}

fn items(numbers: &[u64]) -> impl Stream<Item = u64> + '_ {
    stream::iter(black_box(numbers).iter().copied())
}

fn boxed<'a>(numbers: impl Stream<Item = u64> + 'a) -> LocalBoxStream<'a, u64> {
    black_box(numbers.boxed_local())
}

/// These streams never wait, and under `block_on` some take several times the instructions.
fn sum(numbers: impl Stream<Item = u64>) -> u64 {
    numbers.fold(0, |total, v| ready(total + v)).now_or_never().unwrap()
}

pub fn chain_mono() {
    let x = input();
    measure(10 * MILLION, || {
        sum(items(&x).map(|v| 3 * v + 1).filter(|v| ready(v % 2 == 0)).map(|v| v >> 1))
    });
}

pub fn chain_dyn() {
    let x = input();
    measure(10 * MILLION, || {
        let tripled = boxed(boxed(items(&x)).map(|v| 3 * v + 1));
        let even = boxed(tripled.filter(|v| ready(v % 2 == 0)));
        sum(boxed(even.map(|v| v >> 1)))
    });
}

pub fn zip_mono() {
    let x = input();
    let (left, right) = x.split_at(x.len() / 2);
    measure(5 * MILLION, || sum(items(left).zip(items(right)).map(|(a, b)| a ^ b)));
}

pub fn zip_dyn() {
    let x = input();
    let (left, right) = x.split_at(x.len() / 2);
    measure(5 * MILLION, || {
        let pairs = boxed(items(left)).zip(boxed(items(right)));
        sum(boxed(pairs.map(|(a, b)| a ^ b)))
    });
}

/// One inner stream at a time, which is less than the workload asks.
pub fn concat_dyn() {
    let four_from = |i: u64| boxed(stream::iter(4 * i..4 * i + 4));
    measure(4 * MILLION, || sum(boxed(boxed(stream::iter(0..MILLION)).flat_map(four_from))));
}

/// No stream for each group, which is less than the workload asks.
pub fn fold_hashmap() {
    let x = input();
    measure(5 * MILLION, || {
        let mut totals = HashMap::<u64, u64, ahash::RandomState>::default();
        let adding = items(&x[..x.len() / 2]).for_each(|v| {
            *totals.entry(v % 1000).or_default() += v;
            ready(())
        });
        adding.now_or_never().unwrap();
        totals.iter().map(|(key, total)| (key + 1) * total).sum()
    });
}
