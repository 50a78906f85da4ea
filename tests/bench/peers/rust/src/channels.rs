//! Threads and crossbeam-channel, which spins, then yields, then sleeps.
use crate::measure;
use crossbeam_channel::bounded;
use std::thread;

pub fn transfer(producers: u64, each: u64) {
    measure(producers * each, || {
        let (sender, receiver) = bounded(1024);
        for sender in vec![sender; producers as usize] {
            thread::spawn(move || (0..each).for_each(|i| sender.send(i).unwrap()));
        }
        receiver.iter().sum()
    });
}

pub fn pingpong(trips: u64) {
    measure(trips, || {
        let (there, inbox) = bounded(0);
        let (reply, back) = bounded(0);
        thread::spawn(move || inbox.iter().for_each(|ball| reply.send(ball + 1).unwrap()));
        (0..trips).fold(0u64, |ball, _| {
            there.send(ball).unwrap();
            back.recv().unwrap()
        })
    });
}
