//! Times `while_loop` with a TensorArray against a plain loop over a `Vec`, on one core.

mod returns;

use std::hint::black_box;
use std::time::Instant;

use feedrace::prelude::*;

use self::returns::{DISCOUNT, discounted_returns};

fn plain(reward: &[f32]) -> Vec<f32> {
    let (mut returns, mut total) = (vec![0.0; reward.len()], 0.0);
    for step in (0..reward.len()).rev() {
        total = reward[step] + DISCOUNT * total;
        returns[step] = total;
    }
    returns
}

/// The least of several tries, in nanoseconds a step.
fn time<R>(episodes: &[Dense<f32>], run: impl Fn(&Dense<f32>) -> R) -> f64 {
    let steps: usize = episodes.iter().map(Dense::len).sum();
    let once = |_| {
        let start = Instant::now();
        episodes.iter().for_each(|episode| drop(black_box(run(black_box(episode)))));
        start.elapsed().as_secs_f64() * 1e9 / steps as f64
    };
    (0..200).map(once).fold(f64::INFINITY, f64::min)
}

fn main() {
    let scope = Scope::new();
    println!(
        "| Steps | Plain loop, ns a step | `while_loop` | Ratio |\n| --- | ---: | ---: | ---: |"
    );
    for (shortest, longest, count) in [(5, 15, 5000), (20, 200, 1000), (100_000, 100_000, 2)] {
        let length = |episode: usize| shortest + episode * 7919 % (longest - shortest + 1);
        let episodes: Vec<Dense<f32>> =
            (0..count).map(|n| (0..length(n)).map(|step| step as f32).collect()).collect();
        assert_eq!(
            discounted_returns(&episodes[1], &scope).unwrap().as_slice(),
            plain(episodes[1].as_slice())
        );
        let theirs = time(&episodes, |episode| plain(episode.as_slice()));
        let ours = time(&episodes, |episode| discounted_returns(episode, &scope));
        println!("| {shortest} to {longest} | {theirs:.2} | {ours:.2} | {:.2} |", ours / theirs);
    }
}
