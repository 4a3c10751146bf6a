//! Turns each episode's rewards into discounted returns, with a TensorArray in a `while_loop`.
//!
//! `cargo run --example returns -- FILE KEY`, where KEY is a list of floats.

mod common;

use feedrace::prelude::*;

const DISCOUNT: f32 = 0.99;

fn main() -> Result<()> {
    let returns = common::float_lists().transform("returns", |reward, scope| {
        // Declaring the shape of a slot lets an episode with no steps be stacked too.
        let mut returns = scope.tensor_array::<f32>(reward.len()).element_shape([]);
        scope.while_loop(
            (reward.len(), 0.0),
            |&(step, _)| step > 0,
            |(step, total)| {
                let total = reward[step - 1] + DISCOUNT * total;
                returns.write(step - 1, total)?;
                Ok((step - 1, total))
            },
        )?;
        returns.into_stacked()
    });
    common::print(returns.map(|returns| format!("{:?}", returns.as_slice())))
}
