//! The loop of the `loop` workload.

use feedrace::prelude::*;

pub(crate) const DISCOUNT: f32 = 0.99;

pub(crate) fn discounted_returns(reward: &Dense<f32>, scope: &Scope) -> Result<Dense<f32>> {
    let mut returns = scope.tensor_array::<f32>(reward.len());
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
}
