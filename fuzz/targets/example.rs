//! Example records and specs of every kind, against `prost`.
//!
//! In a fuzzing build, every packed run of integers goes through each kernel and its twin.

#![no_main]

use feedrace_fuzz::parsing::{self, Case};
use feedrace_io::Spec;
use feedrace_io::proto::Example;

feedrace_fuzz::target!(seeds, parsing::check);

/// Adds runs that are longer than a kernel's window, with varints of up to each width.
fn seeds() -> Vec<Case> {
    let run = |widest: u32| {
        let ids: Vec<i64> = (0..100).map(|at| 1 << (7 * (at * at % 11 % widest))).collect();
        let spec = Spec::new().ragged::<i64>("ids", []).to_json().into();
        Case { spec, records: vec![Example::new().with("ids", ids).to_bytes()] }
    };
    parsing::seeds(false).into_iter().chain((1..=10).map(run)).collect()
}
