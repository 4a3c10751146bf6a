//! Keeps the count, mean and standard deviation of all values so far in a `Variable`.
//!
//! `cargo run --example running_stats -- FILE KEY`, where KEY is a list of floats.

mod common;

use feedrace::prelude::*;

fn main() -> Result<()> {
    // Welford's method: the count, the mean, and the sum of squared distances from it.
    let moments = Variable::<f64>::new([0.0; 3]);
    common::print(common::float_lists().transform_with(moments, "stats", |moments, values, _| {
        for &value in values.as_slice() {
            let (count, distance) = (moments.read()[0], f64::from(value) - moments.read()[1]);
            let shift = distance / (count + 1.0);
            moments.add([1.0, shift, count * shift * distance])?;
        }
        let [count, mean, squares] = [0, 1, 2].map(|index| moments.read()[index]);
        Ok(format!("count {count}, mean {mean:.3}, deviation {:.3}", (squares / count).sqrt()))
    }))
}
