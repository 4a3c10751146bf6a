//! Bulk decoding of packed varints, with the best kernel that the processor has.

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "SIMD loads and stores, and calls that need a processor feature")]
mod x86;

mod portable;

use std::sync::LazyLock;

pub(crate) use portable::{CONTINUES, fold};

/// Appends all varints of a run, or returns `None` if one is unfinished or over ten bytes.
type Kernel = fn(&[u8], &mut Vec<i64>) -> Option<()>;

/// Names the kernel to use, so that each can be timed on one machine.
const CHOICE_VARIABLE: &str = "FEEDRACE_SIMD";

/// The kernels that can run here, best first.
fn kernels() -> impl Iterator<Item = (&'static str, Kernel)> {
    #[cfg(target_arch = "x86_64")]
    let simd = x86::kernels();
    #[cfg(not(target_arch = "x86_64"))]
    let simd = std::iter::empty();
    simd.chain([("portable", portable::decode as Kernel)])
}

static CHOSEN: LazyLock<Kernel> = LazyLock::new(|| {
    let choice = std::env::var(CHOICE_VARIABLE).unwrap_or_default();
    let chosen = kernels().find(|&(name, _)| name == choice).or_else(|| kernels().next());
    chosen.expect("the portable kernel always runs").1
});

/// Appends the varints of a packed run. On `None`, some of them may have been appended.
#[inline]
pub(crate) fn decode(run: &[u8], out: &mut Vec<i64>) -> Option<()> {
    #[cfg(fuzzing)]
    assert_kernels_agree(run);
    CHOSEN(run, out)
}

/// How many varints end in a run.
pub(crate) fn count(run: &[u8]) -> usize {
    // Sums that fit a byte are taken many at a time.
    let ends = |part: &[u8]| part.iter().map(|&byte| u8::from(byte < 0x80)).sum::<u8>();
    run.chunks(128).map(ends).map(usize::from).sum()
}

/// Compares every kernel that can run here with its twin, which takes one varint at a time.
#[cfg(any(test, fuzzing))]
fn assert_kernels_agree(run: &[u8]) {
    fn twin(mut run: &[u8]) -> Option<Vec<i64>> {
        let mut values = vec![-7];
        while !run.is_empty() {
            let value;
            (value, run) = crate::wire::varint(run)?;
            values.push(value as i64);
        }
        Some(values)
    }
    let expected = twin(run);
    for (name, kernel) in kernels() {
        let mut values = vec![-7];
        let decoded = kernel(run, &mut values).map(|()| values);
        assert_eq!(decoded, expected, "{name} on {run:02x?}");
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::assert_kernels_agree;

    /// Varints of random bits and of widths up to `widest`, which may be too wide.
    fn run(widest: usize) -> impl Strategy<Value = Vec<u8>> {
        let varint = (vec(0x80..=0xff_u8, 0..widest), 0..0x80_u8);
        vec(varint, 0..150).prop_map(|varints| {
            varints.into_iter().flat_map(|(head, last)| head.into_iter().chain([last])).collect()
        })
    }

    proptest! {
        #![proptest_config(crate::seeded(1500))]

        #[test]
        fn every_kernel_agrees_with_the_twin(
            run in (1..=11_usize).prop_flat_map(run),
            cut in any::<prop::sample::Index>(),
        ) {
            assert_kernels_agree(&run);
            assert_kernels_agree(&run[..cut.index(run.len() + 1)]);
        }
    }

    #[test]
    fn every_width_at_every_place_agrees_with_the_twin() {
        for before in 0..140 {
            for width in (1..=12).chain([63, 64, 65, 130]) {
                for after in [0, 1, 7, 70] {
                    let parts = [vec![5; before], vec![0xd3; width - 1], vec![1; after + 1]];
                    assert_kernels_agree(&parts.concat());
                }
            }
        }
    }
}
