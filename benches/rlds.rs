//! The RLDS job: steps, windows, a shuffle, batches and decoding.
//!
//! `compare_rlds.py` runs each check as a process of its own: `rlds CHECK FOLDER`.

mod memory;

use std::time::{Duration, Instant};

use feedrace::BoxError;
use feedrace::prelude::*;
use serde_json::{Value, json};

const FEATURES: [&str; 4] = [
    "steps/action",
    "steps/language_instruction",
    "steps/observation/image",
    "steps/observation/state",
];
const BUFFER: usize = 10_000;
const LARGE_BUFFER: usize = 250_000;
const BATCH: usize = 128;
const WARM_UP_BATCHES: usize = 10;
const TIMED: Duration = Duration::from_secs(2);

fn main() -> Result<(), BoxError> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [check, folder] = &arguments[..] else { return Err("usage: rlds CHECK FOLDER".into()) };
    let tfds = Tfds::open(folder)?.select(FEATURES)?.keep_images_encoded();
    let report = match check.as_str() {
        "digest" => digest(&tfds)?,
        "time" => time(&tfds)?,
        "epochs" => epochs(&tfds)?,
        "endless" => endless(&tfds)?,
        "resume" => resume(&tfds)?,
        _ => return Err("the checks are digest, time, epochs, endless and resume".into()),
    };
    println!("{report}");
    Ok(())
}

fn windows(episodes: Dataset<Features>) -> Dataset<Features> {
    episodes.steps(Steps::new().history("observation", 2, Fill::Edge).future(
        "action",
        4,
        Fill::Zeros,
    ))
}

fn batches(windows: Dataset<Features>, tfds: &Tfds) -> Dataset<Features> {
    windows.batch(BATCH).decode_tfds_images(tfds).prefetch(Auto)
}

/// The first batch in stored order, with the mean of each frame in place of its pixels.
fn digest(tfds: &Tfds) -> Result<Value, BoxError> {
    let batch = batches(windows(tfds.split("train")), tfds).take(1).get_single_element()?;
    let (observation, masks) = (batch.group("observation")?, batch.group("masks")?);
    let images = observation.dense::<u8>("image")?;
    let mean = |frame: &[u8]| frame.iter().map(|&n| f64::from(n)).sum::<f64>() / frame.len() as f64;
    let frames = images.as_slice().chunks(images.shape()[2..].iter().product());
    Ok(json!({
        "action": batch.dense::<f32>("action")?.as_slice(),
        "action_mask": masks.dense::<bool>("action")?.as_slice(),
        "state": observation.dense::<f32>("state")?.as_slice(),
        "observation_mask": masks.dense::<bool>("observation")?.as_slice(),
        "image": frames.map(mean).collect::<Vec<_>>(),
    }))
}

fn time(tfds: &Tfds) -> Result<Value, BoxError> {
    let endless = windows(tfds.split("train").repeat(None)).shuffle(BUFFER, 1);
    let (started, mut batches) = (Instant::now(), batches(endless, tfds).iter());
    batches.next().transpose()?;
    let first_seconds = started.elapsed().as_secs_f64();
    batches.by_ref().take(WARM_UP_BATCHES).try_for_each(|batch| batch.map(drop))?;
    let (began, mut count) = (Instant::now(), 0);
    while began.elapsed() < TIMED {
        count += batches.next().transpose()?.and_then(|batch| batch.batch_size()).unwrap_or(0);
    }
    Ok(json!({
        "steps_per_second": count as f64 / began.elapsed().as_secs_f64(),
        "first_seconds": first_seconds,
        "peak_megabytes": memory::megabytes("VmHWM")?,
    }))
}

/// The most memory that has been resident by the end of each of 100 epochs.
fn epochs(tfds: &Tfds) -> Result<Value, BoxError> {
    let episodes = tfds.clone().shuffle_files(1).split("train");
    let dataset = batches(windows(episodes).shuffle(BUFFER, 1), tfds);
    let epoch = |_| {
        dataset.iter().try_for_each(|batch| batch.map(drop))?;
        memory::megabytes("VmHWM")
    };
    Ok(json!({"peak_megabytes": (0..100).map(epoch).collect::<Result<Vec<_>, _>>()?}))
}

/// As [`epochs`], in one pass that repeats before its shuffle.
fn endless(tfds: &Tfds) -> Result<Value, BoxError> {
    let episodes = tfds.clone().shuffle_files(1).split("train");
    let steps = windows(episodes.clone().epoch(0)).reduce(0, |steps, _| steps + 1)?;
    let mut batches = batches(windows(episodes.repeat(None)).shuffle(BUFFER, 1), tfds).iter();
    let epoch = |_| {
        batches.by_ref().take(steps / BATCH).try_for_each(|batch| batch.map(drop))?;
        memory::megabytes("VmHWM")
    };
    Ok(json!({"peak_megabytes": (0..100).map(epoch).collect::<Result<Vec<_>, _>>()?}))
}

/// Resumes so late in a run that the replay has its full length, of about N ln N steps.
fn resume(tfds: &Tfds) -> Result<Value, BoxError> {
    const PASSED: u64 = 4_000_000;
    let shuffled = windows(tfds.split("train").repeat(None)).shuffle(LARGE_BUFFER, 1);
    let dataset = batches(shuffled.skip(PASSED), tfds);
    let mut unbroken = dataset.iter();
    unbroken.next().transpose()?;
    let (saved, expected) = (unbroken.checkpoint()?, unbroken.next().transpose()?);
    let peak_megabytes = memory::megabytes("VmHWM")?;
    drop(unbroken);

    let began = Instant::now();
    let mut resumed = dataset.resume_iter(&saved)?;
    let found = resumed.next().transpose()?;
    let resume_seconds = began.elapsed().as_secs_f64();
    if found != expected {
        return Err("the resumed run gave another batch".into());
    }
    Ok(json!({
        "resume_seconds": resume_seconds,
        "checkpoint_bytes": serde_json::to_string(&saved)?.len(),
        "peak_megabytes": peak_megabytes,
    }))
}
