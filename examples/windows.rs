//! Cuts each record's values into sliding windows. The last ones are shorter, so they are ragged.
//!
//! `cargo run --example windows -- FILE KEY`, where KEY is a list of floats.

mod common;

use feedrace::prelude::*;

const SIZE: usize = 3;
const SHIFT: usize = 2;

fn main() -> Result<()> {
    let windows = common::float_lists().transform("windows", |values, scope| {
        let values = values.as_slice();
        let windows = scope.growing_array::<f32>().element_shape(shape![_]).infer_shape(false);
        let (_, windows) = scope.while_loop(
            (0, windows),
            |(start, _)| *start < values.len(),
            |(start, mut windows)| {
                windows.push(&values[start..values.len().min(start + SIZE)])?;
                Ok((start + SHIFT, windows))
            },
        )?;
        windows.stack_ragged()
    });
    common::print(windows.map(|windows| {
        format!("{:?}", windows.iter_rows().map(|window| window.as_slice()).collect::<Vec<_>>())
    }))
}
