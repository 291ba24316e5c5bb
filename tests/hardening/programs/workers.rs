// Threads free each other's blocks, one panics, and a child runs.
use std::sync::mpsc;
use std::{panic, process, thread};

#[inline(never)]
fn parcel(number: usize) -> Vec<u8> {
    vec![number as u8; 100 + number % 100]
}

fn main() {
    let (sender, receiver) = mpsc::sync_channel(16);
    let senders: Vec<_> = (0..8)
        .map(|_| {
            let sender = sender.clone();
            thread::spawn(move || (0..5000).for_each(|number| sender.send(parcel(number)).unwrap()))
        })
        .collect();
    drop(sender);
    println!("{}", receiver.iter().flatten().map(u64::from).sum::<u64>());
    senders.into_iter().for_each(|sender| sender.join().unwrap());
    panic::set_hook(Box::new(|_| eprintln!("a thread panics")));
    println!("{}", thread::spawn(|| panic!()).join().is_err());
    println!("{}", process::Command::new("sh").args(["-c", "exit 5"]).status().unwrap());
    process::exit(3);
}
