//! Seven-segment digits on 8 by 8 pixels, moved about and under noise.

use std::path::Path;

use feedrace::Random;
use feedrace::prelude::*;

/// The values of an image.
pub const PIXELS: usize = SIDE * SIDE;
/// The digits.
pub const CLASSES: usize = 10;

pub(crate) const TRAIN: &str = "train@4.tfrecord";
pub(crate) const TEST: &str = "test@1.tfrecord";

const SIDE: usize = 8;
const TRAIN_IMAGES: i64 = 12_000;
const TEST_IMAGES: i64 = 2_000;

/// The first and the last row and column of each segment, clockwise from the top, then the middle.
const SEGMENTS: [[usize; 4]; 7] = [
    [0, 0, 0, 4],
    [0, 3, 4, 4],
    [3, 6, 4, 4],
    [6, 6, 0, 4],
    [3, 6, 0, 0],
    [0, 3, 0, 0],
    [3, 3, 0, 4],
];
/// A bit for each segment that a digit lights.
const LIT: [u8; CLASSES] = [0x3f, 0x06, 0x5b, 0x4f, 0x66, 0x6d, 0x7d, 0x07, 0x7f, 0x6f];

pub(crate) fn spec() -> Spec {
    Spec::new().fixed::<i64>("id", []).fixed::<i64>("label", []).fixed::<f32>("pixels", [PIXELS])
}

/// The training images are sorted by label, as real data often is.
pub(crate) fn write_shards_once(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder)?;
    for (seed, name, count) in [(1, TRAIN, TRAIN_IMAGES), (2, TEST, TEST_IMAGES)] {
        if feedrace::Files::from(folder.join(name))
            .expand()
            .iter()
            .flatten()
            .all(|shard| shard.exists())
        {
            continue;
        }
        let mut writer = ShardedWriter::create(folder.join(name))?;
        for example in Dataset::range(0..count).map_seeded(seed, move |id, random| {
            let label = id * CLASSES as i64 / count;
            Example::new()
                .with("id", id)
                .with("label", label)
                .with("pixels", draw(label as usize, random))
        }) {
            writer.write_message(&example?)?;
        }
        writer.finish()?;
    }
    Ok(())
}

fn draw(digit: usize, random: &mut Random) -> Vec<f32> {
    let (down, across) = (random.below(2), random.below(2));
    let mut pixels: Vec<_> = (0..PIXELS).map(|_| 0.6 * (random.uniform() as f32 - 0.5)).collect();
    let lit = (0..).zip(SEGMENTS).filter(|(bit, _)| LIT[digit] >> bit & 1 == 1);
    for (_, [top, bottom, left, right]) in lit {
        for row in top..=bottom {
            let start = (down + row) * SIDE + across;
            pixels[start + left..=start + right].iter_mut().for_each(|pixel| *pixel += 0.7);
        }
    }
    pixels
}
