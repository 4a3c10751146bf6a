//! JPEG and PNG, whole and in a window. In a fuzzing build, the `png` crate checks no checksums.

#![no_main]

use feedrace_fuzz::{base64, conformance_cases};
use feedrace_ops::Bytes;
use feedrace_ops::image::{Decoder, Header};
use feedrace_ops::ndarray::s;

feedrace_fuzz::target!(seeds, check);

#[derive(prost::Message)]
struct Case {
    #[prost(bytes = "bytes", tag = 1)]
    image: Bytes,
    /// The channels, and the window's top, left, height and width.
    #[prost(bytes, tag = 2)]
    choices: Vec<u8>,
}

fn seeds() -> Vec<Case> {
    let images = conformance_cases("images").into_iter().filter_map(|case| base64(&case["image"]));
    images.map(|image| Case { image, choices: vec![0, 9, 17, 8, 5] }).collect()
}

fn check(Case { image, choices }: Case) {
    let Ok(Header { height, width, .. }) = Header::read(&image) else { return };
    let choose = |at, count: usize| choices.get(at).map_or(0, |&byte| usize::from(byte) % count);
    let (top, left) = (choose(1, height), choose(2, width));
    let (rows, columns) = (1 + choose(3, height - top), 1 + choose(4, width - left));

    let decoder = Decoder::new().channels(choose(0, 5)).max_pixels(1 << 14);
    let window = decoder.decode_window::<u8>(&image, [top, left, rows, columns]);
    // A window may pass over damage that stops the whole.
    let Ok(whole) = decoder.decode::<u8>(&image) else { return };
    let part = whole.view().slice_move(s![top..top + rows, left..left + columns, ..]);
    assert_eq!(window.unwrap().view(), part.into_dyn());
}
