//! Tasks of tokio, which have no stacks.
use crate::{measure, report, MILLION};
use std::future::{poll_fn, Future};
use std::sync::{Arc, Mutex};
use std::{collections::HashMap, env, fs, mem, task::Poll, time::Duration};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{mpsc, Semaphore};
use tokio::{task, time};

fn one_thread() -> Runtime {
    Builder::new_current_thread().enable_time().build().unwrap()
}

/// In a task, since the future that `block_on` polls itself is slower to wake.
fn measure_task<F: Future<Output = u64> + Send + 'static>(operations: u64, run: impl Fn() -> F) {
    let runtime = one_thread();
    measure(operations, || runtime.block_on(runtime.spawn(run())).unwrap());
}

/// Suspends once and is runnable at once; `task::yield_now` would also poll the drivers.
async fn suspend() {
    let mut first = true;
    poll_fn(|context| {
        if !mem::take(&mut first) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}

/// tokio has no rendezvous, so the channels hold one item.
pub fn pingpong(trips: u64) {
    measure_task(trips, || async move {
        let (there, mut inbox) = mpsc::channel(1);
        let (reply, mut back) = mpsc::channel(1);
        task::spawn(async move {
            while let Some(ball) = inbox.recv().await {
                reply.send(ball + 1).await.unwrap();
            }
        });
        let mut ball = 0u64;
        for _ in 0..trips {
            there.send(ball).await.unwrap();
            ball = back.recv().await.unwrap();
        }
        ball
    });
}

pub fn spawn() {
    measure_task(MILLION, || async {
        let (mut sum, mut batch) = (0, Vec::with_capacity(100));
        for first in (0..MILLION).step_by(100) {
            batch.extend((first..first + 100).map(|i| task::spawn(async move { i })));
            for task in batch.drain(..) {
                sum += task.await.unwrap();
            }
        }
        sum
    });
}

fn resident_bytes() -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let mut words = status.split_whitespace().skip_while(|&word| word != "VmRSS:");
    words.nth(1).unwrap().parse::<f64>().unwrap() * 1024.0
}

pub fn parked() {
    const TASKS: usize = 100_000;
    one_thread().block_on(async {
        let (before, gate) = (resident_bytes(), Arc::new(Semaphore::new(0)));
        for _ in 0..TASKS {
            let gate = gate.clone();
            task::spawn(async move { drop(gate.acquire().await) });
        }
        // Tasks start in order, so this one ends after all the others have parked.
        task::spawn(async {}).await.unwrap();
        let waiting = Arc::strong_count(&gate) - 1;
        report((resident_bytes() - before) / TASKS as f64, waiting as u64);
    });
}

pub fn timeout() {
    measure_task(MILLION, || async {
        let mut sum = 0;
        for i in 0..MILLION {
            let operation = async {
                suspend().await;
                i
            };
            sum += time::timeout(Duration::from_secs(1), operation).await.unwrap();
        }
        sum
    });
}

struct Pool {
    permits: Semaphore,
    idle: Mutex<Vec<u64>>,
}

async fn use_pool(pool: Arc<Pool>, times: u64) {
    for _ in 0..times {
        let _permit = pool.permits.acquire().await.unwrap();
        let uses = pool.idle.lock().unwrap().pop().unwrap();
        suspend().await;
        pool.idle.lock().unwrap().push(uses + 1);
    }
}

pub fn pool(users: u64, each: u64) {
    let runtime = Builder::new_multi_thread().worker_threads(2).build().unwrap();
    measure(users * each, || {
        let pool = Arc::new(Pool { permits: Semaphore::new(8), idle: Mutex::new(vec![0; 8]) });
        let tasks = (0..users).map(|_| runtime.spawn(use_pool(pool.clone(), each)));
        runtime.block_on(futures::future::try_join_all(tasks)).unwrap();
        let idle = pool.idle.lock().unwrap();
        idle.iter().sum()
    });
}

async fn count_words() -> Vec<u64> {
    let file = tokio::fs::File::open(env::var("TEXT").unwrap()).await.unwrap();
    let mut text = BufReader::with_capacity(1 << 20, file);
    let mut counts = HashMap::<Vec<u8>, u64, ahash::RandomState>::default();
    let mut line = Vec::new();
    while text.read_until(b'\n', &mut line).await.unwrap() > 0 {
        for word in line[..line.len() - 1].split(|&byte| byte == b' ') {
            if let Some(count) = counts.get_mut(word) {
                *count += 1;
            } else {
                counts.insert(word.into(), 1);
            }
        }
        line.clear();
    }
    counts.into_values().collect()
}

pub fn wordfreq() {
    let runtime = one_thread();
    measure(3 * MILLION, || {
        let mut counts = runtime.block_on(count_words());
        counts.sort_unstable();
        counts.iter().rev().zip(1..=10).map(|(count, rank)| count * rank).sum()
    });
}
