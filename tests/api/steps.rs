//! Steps and their windows.

use feedrace::prelude::*;
use proptest::prelude::*;

use crate::resume::assert_resumes_everywhere;
use crate::support::{all, only_error, seeded, sorted};

/// Step `n` of episode `id` has the state `100 * id + n + 1`, that many words, and a long frame.
fn episode(id: i64, len: i64) -> Features {
    let states = || (0..len).map(|step| 100 * id + step + 1);
    let frames: Vec<_> = states().map(|state| vec![state as u8; 1000]).collect();
    let observation = Features::new()
        .with("frame", Dense::<Bytes>::vector(frames))
        .with("state", Dense::from_iter(states()));
    let steps = Features::new()
        .with("observation", observation)
        .with("words", Ragged::from_rows(states().map(|state| vec![state; state as usize % 3])));
    Features::new().with("id", Dense::scalar(id)).with("steps", steps)
}

fn episodes(lens: &[i64]) -> Dataset<Features> {
    (0..).zip(lens).map(|(id, &len)| episode(id, len)).collect()
}

fn states(step: &Features) -> Vec<i64> {
    step.group("observation").unwrap().dense::<i64>("state").unwrap().as_slice().into()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn windows_never_cross_an_episode(
        lens in prop::collection::vec(0..6_i64, 0..5),
        first in -7..4_i64,
        len in 1..8_i64,
        is_edge: bool,
    ) {
        let (offsets, fill) = (first as isize..=(first + len - 1) as isize, if is_edge { Fill::Edge } else { Fill::Zeros });
        let steps = Steps::new().window("observation", offsets.clone(), fill).window("words", offsets, fill);
        let found = all(&episodes(&lens).steps(steps.with_episode().with_step_number()));
        let places = (0..).zip(&lens).flat_map(|(id, &len)| (0..len).map(move |step| (id, step, len)));
        prop_assert_eq!(found.len(), places.clone().count());
        for (window, (id, step, steps)) in found.iter().zip(places) {
            let rows = step + first..step + first + len;
            let mask: Vec<_> = rows.clone().map(|row| (0..steps).contains(&row)).collect();
            let state = |(row, &is_within): (i64, _)| {
                if is_within || is_edge { 100 * id + row.clamp(0, steps - 1) + 1 } else { 0 }
            };
            let expected: Vec<_> = rows.zip(&mask).map(state).collect();
            let words = Ragged::from_rows(expected.iter().map(|&state| vec![state; state as usize % 3]));
            prop_assert_eq!(states(window), expected);
            prop_assert_eq!(window.ragged::<i64>("words")?, &words);
            prop_assert_eq!(window.group("masks")?.dense::<bool>("observation")?.as_slice(), mask);
            prop_assert_eq!(window.group("episode")?.dense::<i64>("id")?[0], id);
            prop_assert_eq!(window.dense::<i64>("step_number")?[0], step);
        }
    }
}

#[test]
fn windows_share_the_frames_that_they_have_in_common() {
    let windows = all(&episodes(&[3]).steps(Steps::new().history("observation", 2, Fill::Edge)));
    let address = |step: usize, place: usize| {
        windows[step].group("observation").unwrap().dense::<Bytes>("frame").unwrap()[place].as_ptr()
    };
    assert_eq!([address(0, 1), address(1, 0)], [address(0, 0); 2]);
    assert_eq!(address(2, 0), address(1, 1));
}

#[test]
fn the_longer_path_counts_and_the_spec_says_so() {
    let folder = feedrace::tfds::sample().unwrap();
    let reach = Tfds::open(folder.path()).unwrap().keep_images_encoded();
    let steps = Steps::new().history("observation/state", 3, Fill::Zeros).history(
        "observation",
        2,
        Fill::Edge,
    );
    let steps = reach.split("train").steps(steps.with_episode().with_step_number());
    let spec = steps.element_spec().unwrap().clone();
    assert_eq!(
        spec.get("observation").unwrap().to_string(),
        "{image: dense bytes [2], state: dense int32 [3]}"
    );
    assert_eq!(all(&steps.map(|step| step).ensure_spec(spec)).len(), 30);
}

#[test]
fn a_weighted_mix_of_windows_resumes_everywhere() {
    let windows = |lens| episodes(lens).steps(Steps::new().history("observation", 2, Fill::Zeros));
    assert_resumes_everywhere(|| {
        let inputs = [(windows(&[3, 0, 9]), 3.0), (windows(&[1, 4]), 1.0)];
        Dataset::sample_from_datasets(inputs, 1, WhenEmpty::Drain).shuffle(6, 1).batch(2)
    });
}

#[test]
fn ranks_share_out_whole_episodes() {
    let steps = episodes(&[2, 3, 1]).steps(Steps::new());
    let share =
        |rank| sorted(all(&steps.clone().for_rank(rank, 2)).iter().flat_map(states).collect());
    assert_eq!([share(0), share(1)], [[1, 2, 201], [101, 102, 103]]);
}

#[test]
fn a_bad_episode_costs_only_itself() {
    let with_steps = |name, len| {
        let mut bad = episode(1, 2);
        let steps = bad.group_mut("steps").unwrap();
        *steps = steps.clone().with(name, Dense::<i64>::zeros([len]).unwrap());
        bad
    };
    for (bad, message) in [
        (Features::new(), "needs this group"),
        (with_steps("extra", 5), "5 rows, another 2"),
        (with_steps("step_number", 2), "of their own"),
    ] {
        let steps = Dataset::from_iter([episode(0, 2), bad]).steps(Steps::new().with_step_number());
        let error = only_error(&steps);
        assert!(error.record() == Some(1) && error.message().contains(message), "{error}");
        assert_eq!(steps.iter().flatten().count(), 2);
    }
}

#[test]
fn a_window_must_name_something_and_have_a_sane_length() {
    for (path, len, kind) in [
        ("observation/stat", 2, ErrorKind::MissingFeature),
        ("words", 0, ErrorKind::InvalidArgument),
        ("words", usize::MAX, ErrorKind::Limit),
    ] {
        let error = only_error(&episodes(&[2]).steps(Steps::new().future(path, len, Fill::Edge)));
        assert_eq!((error.kind(), error.feature()), (kind, Some(path)));
    }
}

#[test]
fn a_batch_of_episodes_is_not_taken_for_one() {
    let folder = feedrace::tfds::sample().unwrap();
    let batches = Tfds::open(folder.path()).unwrap().split("train").ragged_batch(2);
    let error = batches.clone().shuffle(2, 1).steps(Steps::new()).element_spec().unwrap_err();
    assert!(error.message().contains("batch after `steps`"), "{error}");
    assert!(batches.unbatch().steps(Steps::new()).element_spec().is_ok());
}
