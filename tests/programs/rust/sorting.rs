//! Sorts and hashes on the main thread and on another.
use std::collections::HashMap;
use std::hint::black_box;

#[inline(never)]
fn sort_and_count(rounds: u64) -> usize {
    let mut counts = HashMap::new();
    for round in 0..rounds {
        let mut words: Vec<String> = (0..2000u64)
            .map(|i| ((i + round) * 7919 % 10007).to_string())
            .collect();
        words.sort();
        for word in words {
            *counts.entry(word).or_insert(0u64) += 1;
        }
    }
    counts.len()
}

fn main() {
    let other = std::thread::spawn(|| black_box(sort_and_count(black_box(1500))));
    black_box(sort_and_count(black_box(1500)));
    other.join().unwrap();
}
