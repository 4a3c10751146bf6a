//! Caches, `save` and `load`.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use feedrace::Stacking;
use feedrace::prelude::*;

use crate::resume::assert_resumes_everywhere;
use crate::support::{all, edit, misfit, only_error, outcomes, record, spec, write};

/// Both kinds of cache.
fn caches<T: feedrace::Savable + Clone + Sync>(
    input: Dataset<T>,
    folder: &Path,
) -> [Dataset<T>; 2] {
    [input.clone().cache(), input.cache_on_disk(folder.join("cache"))]
}

/// The dataset, and the number of elements that it has made.
fn counted<T: Send + 'static>(dataset: Dataset<T>) -> (Dataset<T>, Arc<AtomicUsize>) {
    let made = Arc::new(AtomicUsize::new(0));
    let counter = made.clone();
    (dataset.inspect(move |_| _ = counter.fetch_add(1, Relaxed)), made)
}

fn rows_with_misfits(folder: &Path) -> Dataset<Features> {
    let make = |n| if n % 9 == 4 { misfit() } else { record(n, 0) };
    write(folder, "a.data", (0..20).map(make));
    write(folder, "b.data", (20..40).map(make));
    Dataset::list_files(folder.join("*.data")).interleave(2, Dataset::tfrecord).parse(spec())
}

#[test]
fn a_cache_gives_the_same_elements_errors_and_origins_without_its_input() {
    let folder = tempfile::tempdir().unwrap();
    let (input, made) = counted(rows_with_misfits(folder.path()).shuffle(8, 1));
    let later = |rows: Dataset<Features>| {
        let is_7 = |row: &Features| row.dense::<i64>("id").unwrap()[0] == 7;
        outcomes(rows.try_map(move |row| if is_7(&row) { Err("7") } else { Ok(row) }).batch(3))
    };
    let expected = later(input.clone().epoch(0));
    for cached in caches(input, folder.path()) {
        made.store(0, Relaxed);
        assert_eq!(cached.clone().take(2).iter().flatten().count(), 2);
        made.store(0, Relaxed);
        assert_eq!(later(cached.clone().epoch(3)), expected);
        assert!(made.swap(0, Relaxed) >= 36);
        assert_eq!(later(cached), expected);
        assert_eq!(made.load(Relaxed), 0);
    }
}

#[test]
fn caches_resume_whether_or_not_they_are_filled() {
    let folder = tempfile::tempdir().unwrap();
    let input = rows_with_misfits(folder.path()).ignore_errors(None).shuffle(8, 1);
    assert_resumes_everywhere(|| input.clone().cache().repeat(2).epoch(0));
    let filled = input.clone().cache();
    assert_resumes_everywhere(|| filled.clone().epoch(0));
    assert_resumes_everywhere(|| {
        input.clone().cache_on_disk(folder.path().join("kept")).repeat(2).epoch(0)
    });
    let builds = AtomicUsize::new(0);
    let fresh = || folder.path().join(builds.fetch_add(1, Relaxed).to_string());
    assert_resumes_everywhere(|| input.clone().cache_on_disk(fresh()).repeat(2).epoch(0));
}

#[test]
fn a_passing_io_error_is_not_cached() {
    let folder = tempfile::tempdir().unwrap();
    let failures = Arc::new(AtomicUsize::new(0));
    let left = failures.clone();
    let flaky = Dataset::range(0..5).try_map(move |n| match n == 3 && left.swap(0, Relaxed) > 0 {
        true => Err(std::io::Error::other("the mount is away")),
        false => Ok(n),
    });
    for cached in caches(flaky.ignore_errors(None), folder.path()) {
        failures.store(1, Relaxed);
        assert_eq!(all(&cached), [0, 1, 2, 4]);
        assert_eq!(all(&cached), [0, 1, 2, 3, 4]);
    }
}

#[test]
fn a_stale_or_damaged_cache_is_refused_with_the_reason() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, path) = (folder.path().join("cache"), write(folder.path(), "data", [record(1, 0)]));
    let build = || Dataset::tfrecord(&path).map(|record| Dense::scalar(record.len() as i64));
    let refusal =
        |dataset: Dataset<Dense<i64>>| only_error(&dataset.cache_on_disk(&cache)).to_string();
    all(&build().cache_on_disk(&cache));
    assert!(refusal(build().take(1)).contains("another pipeline"));
    assert!(refusal(build().ensure_spec(ElementSpec::scalar::<i64>())).contains("another spec"));
    edit(&path, Vec::clear);
    assert!(refusal(build()).contains("sizes have changed"));
    edit(&cache.join("elements.tfrecord"), Vec::clear);
    assert!(refusal(build()).contains("bytes that were written"));
    edit(&cache.join("manifest.json"), |json| *json = br#"{"version": 2}"#.into());
    assert!(refusal(build()).contains("newer feedrace"));
}

#[test]
fn passes_may_fill_a_cache_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let build = || Dataset::range(0..20_000).cache_on_disk(folder.path());
    let mut passes = [(); 4].map(|()| build().iter());
    passes.iter_mut().for_each(|pass| assert_eq!(pass.next().unwrap().unwrap(), 0));
    std::thread::scope(|scope| {
        for pass in passes {
            scope.spawn(|| assert!(pass.map(Result::unwrap).eq(1..20_000)));
        }
    });
    assert!(all(&Dataset::<i64>::load(&folder).unwrap()).into_iter().eq(0..20_000));
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
}

#[test]
fn ranks_get_each_element_once_with_a_cache_on_either_side() {
    let folder = tempfile::tempdir().unwrap();
    let [before, after, saved] = ["before", "after", "saved"].map(|name| folder.path().join(name));
    let numbers = Dataset::range(0..50).shuffle(9, 1);
    numbers.save(&saved).unwrap();
    let shares: [&dyn Fn(usize) -> Dataset<i64>; 3] = [
        &|rank| numbers.clone().cache_on_disk(&before).for_rank(rank, 3),
        &|rank| numbers.clone().for_rank(rank, 3).cache_on_disk(&after),
        &|rank| Dataset::load(&saved).unwrap().for_rank(rank, 3),
    ];
    for share in shares.iter().chain(&shares) {
        let mut seen: Vec<_> = (0..3).flat_map(|rank| all(&share(rank))).collect();
        seen.sort();
        assert!(seen.into_iter().eq(0..50));
    }
    assert_resumes_everywhere(|| shares[2](1));
}

#[test]
fn a_failed_save_leaves_nothing_to_load() {
    let folder = tempfile::tempdir().unwrap();
    assert!(Dataset::range(250..260).try_map(u8::try_from).save(&folder).is_err());
    assert!(Dataset::range(0..1).repeat(None).save(&folder).is_err());
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    assert_eq!(Dataset::<u8>::load(&folder).unwrap_err().kind(), ErrorKind::NoFiles);
    assert_eq!(Dataset::range(0..0).save(&folder).unwrap(), 0);
    assert_eq!(all(&Dataset::<i64>::load(&folder).unwrap()), [0; 0]);
    assert_eq!(Dataset::<u8>::load(&folder).unwrap_err().kind(), ErrorKind::WrongType);
}

type Assorted = (Features, Vec<String>, (bool, f32, Bytes));

/// Every kind of value, and a failed element.
fn assorted() -> Dataset<Assorted> {
    let make = |n: i64| {
        let inner = Features::new()
            .with("ragged", Ragged::from_rows([vec![], vec![n as f64]]).nest([0, 2])?)
            .with("sparse", Sparse::<Bytes>::new([n], ["s"], [4])?);
        let mut features = Features::new().with("inner", inner);
        features.insert("ragged", Dense::from_iter(0..n), Stacking::Ragged);
        let filler = Tensor::from(Dense::scalar(9_u8));
        features.insert("padded", Dense::from_iter(0..n as u8), Stacking::Padded(filler.into()));
        Ok::<_, Error>((features, vec![n.to_string()], (n == 1, 0.5, Bytes::from("b"))))
    };
    Dataset::from_iter([1, 4, 2]).try_map(make)
}

/// A stored folder must open in every later release.
#[test]
fn a_version_1_folder_loads() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/api/saved_v1");
    assert!(folder.join("manifest.json").exists());
    let (input, made) = counted(assorted());
    assert_eq!(outcomes(input.cache_on_disk(&folder)), outcomes(assorted()));
    assert_eq!(made.load(Relaxed), 0);
    let batch =
        |elements: Dataset<Assorted>| all(&elements.map(|all| all.0).ignore_errors(1).batch(2));
    assert_eq!(batch(Dataset::load(folder).unwrap()), batch(assorted()));
}
