//! Shows from outside the shapes that tensors have inside a loop, which halves each record's values.
//!
//! `cargo run --example loop_shapes -- FILE KEY`, where KEY is a list of floats.

mod common;

use feedrace::ndarray::Axis;
use feedrace::prelude::*;

fn main() -> Result<()> {
    let traced = common::float_lists().transform_traced("pool", |values, scope| {
        scope.named_loop("while").invariants([shape![_]]).run(
            values,
            |x| x.len() > 1,
            |x| {
                let count = x.len() / 2;
                let pairs =
                    scope.name("pairs", Dense::<f32>::new([count, 2], &x.as_slice()[..2 * count])?);
                Ok(scope.name("sums", Dense::from(pairs.view().sum_axis(Axis(1)))))
            },
        )
    });
    common::print(traced.map(|(_, trace)| trace))
}
