//! Object storage, against a real S3 server. `scripts/test --all` runs these.

mod proxy;
mod server;

use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use feedrace::prelude::*;
use feedrace::{WriteOptions, storage};
use proxy::Proxy;
use server::{ACCESS_KEY, PUBLIC_BUCKET, SECRET_KEY, bucket_at};

fn bucket(name: &str) -> String {
    bucket_at(server::port(), name, &[])
}

/// Each record is its id, and padding.
fn write(url: impl AsRef<Path>, ids: Range<u32>, size: usize) {
    let mut writer = WriteOptions::new().overwrite(true).create(url).unwrap();
    for id in ids {
        writer.write([&id.to_le_bytes(), vec![id as u8; size].as_slice()].concat()).unwrap();
    }
    writer.finish().unwrap();
}

fn id(record: Result<Bytes>) -> u32 {
    u32::from_le_bytes(*record.unwrap().first_chunk().unwrap())
}

fn ids(records: impl IntoIterator<Item = Result<Bytes>>) -> Vec<u32> {
    records.into_iter().map(id).collect()
}

fn first_error(records: Dataset<Bytes>) -> Error {
    records.iter().find_map(Result::err).expect("there is an error")
}

#[test]
fn folders_globs_and_shards_follow_the_local_rules() {
    let (bucket, folder) = (bucket("patterns"), tempfile::tempdir().unwrap());
    let names = [
        "a/x-00000-of-00002",
        "a/x-00001-of-00002",
        "a/y.gz",
        "a/deep/z 1%+.zz",
        "a-b/w",
        "a/_SUCCESS",
        "a/.hidden",
        "a/notes.json",
        "a/deep/_SUCCESS",
        "a/y.gz.idx",
        "a/lone.idx",
        "dump@2.x",
    ];
    for (first, name) in (0..).zip(names) {
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        write(folder.path().join(name), first..first + 1, 9);
        write(format!("{bucket}/{name}"), first..first + 1, 9);
    }
    for pattern in [
        "**/deep",
        "dump@2.x",
        "",
        "a",
        "a/",
        "a/x-*",
        "a/x@2",
        "a/y.gz",
        "*/?",
        "a/d*",
        "a/**/*.zz",
        "a*/[wy]*",
        "a/deep/z 1%+.zz",
    ] {
        let local = ids(Dataset::tfrecord(folder.path().join(pattern)));
        assert_eq!(ids(Dataset::tfrecord(format!("{bucket}/{pattern}"))), local, "{pattern}");
    }
    assert_eq!(storage::children(&bucket).unwrap(), ["a", "a-b", "dump@2.x"]);
    assert_eq!(first_error(Dataset::tfrecord(format!("{bucket}/b*"))).kind(), ErrorKind::NoFiles);
    assert_eq!(
        first_error(Dataset::tfrecord(format!("{bucket}/b"))).file(),
        Some("s3://patterns/b")
    );
}

#[test]
fn a_write_is_in_parts_and_appears_only_when_finished() {
    let url = &format!("{}/large", bucket("writes"));
    let mut writer = RecordWriter::create(url).unwrap();
    (0..20_u8).for_each(|id| writer.write(vec![id; 1 << 20]).unwrap());
    assert!(!storage::exists(url).unwrap());
    writer.finish().unwrap();
    assert!(Dataset::tfrecord(url).iter().map(|record| record.unwrap()[99]).eq(0..20));
    assert!(RecordWriter::create(url).unwrap_err().message().contains("exists"));
}

#[test]
fn every_record_arrives_once_through_cut_connections() {
    (0..20)
        .for_each(|n| write(format!("{}/{n:02}", bucket("cuts")), 100 * n..100 * n + 100, 45_000));
    let (port, proxy) = Proxy { cut_one_in: 10, ..Proxy::default() }.start(server::port());
    assert!(ids(Dataset::tfrecord(bucket_at(port, "cuts", &[]))).into_iter().eq(0..2000));
    assert!(proxy.cuts.load(SeqCst) > 0);
}

#[test]
fn a_consumer_may_pause_for_longer_than_any_timeout() {
    write(format!("{}/a", bucket("pauses")), 0..1000, 100_000);
    let url =
        bucket_at(server::port(), "pauses", &[("timeout", "3s"), ("pool_idle_timeout", "1s")]);
    let mut records = Dataset::tfrecord(url).iter();
    let first = ids(records.by_ref().take(5));
    std::thread::sleep(Duration::from_secs(7));
    assert!(first.into_iter().chain(ids(records)).eq(0..1000));
}

#[test]
fn a_listing_of_several_pages_is_complete() {
    let url = bucket("many");
    let target = url.clone();
    let writes = Dataset::range(0..2500)
        .map(move |n| write(format!("{target}/{n:04}"), n as u32..n as u32 + 1, 9));
    writes.with_pool(Pool::new(16)).reduce((), |(), ()| ()).unwrap();
    assert!(ids(Dataset::tfrecord(format!("{url}/*"))).into_iter().eq(0..2500));
    let mut mixed = ids(Dataset::list_files(url).interleave(8, Dataset::tfrecord));
    mixed.sort();
    assert!(mixed.into_iter().eq(0..2500));
}

#[test]
fn resuming_fetches_only_from_the_anchor_on() {
    let url = bucket("resumes");
    write(format!("{url}/a"), 0..100, 10_000);
    write(format!("{url}/b"), 100..2100, 10_000);
    write(format!("{url}/c.gz"), 2100..2200, 10_000);
    let mut records = Dataset::tfrecord(&url).iter();
    records.nth(1599);
    let in_plain = records.checkpoint().unwrap();
    records.nth(549);
    let in_gzip = records.checkpoint().unwrap();
    drop(records);

    let (port, proxy) = Proxy::default().start(server::port());
    let dataset = Dataset::tfrecord(bucket_at(port, "resumes", &[]));
    assert!(ids(dataset.resume_iter(&in_plain).unwrap()).into_iter().eq(1600..2200));
    let gets = proxy.gets.lock().unwrap().clone();
    assert!(!gets.iter().any(|get| get.contains("/resumes/a ")));
    let start = |get: &String| get.split_once("bytes=")?.1.split_once('-')?.0.parse::<u64>().ok();
    let lowest = gets.iter().filter(|get| get.contains("/resumes/b ")).map(start).min();
    assert!(lowest.flatten().is_some_and(|offset| offset > 14_000_000), "{lowest:?}");
    assert!(ids(dataset.resume_iter(&in_gzip).unwrap()).into_iter().eq(2150..2200));
}

#[test]
fn an_object_that_changes_under_a_reader_is_an_error() {
    let url = format!("{}/a", bucket("changes"));
    for (ids, size) in [(1..401, 100_000), (0..1, 9)] {
        write(&url, 0..400, 100_000);
        let mut records =
            Dataset::tfrecord(&url).with_pool(Pool::new(1).with_memory_budget(1)).iter();
        records.next();
        write(&url, ids, size);
        let error = records.find_map(Result::err).unwrap();
        assert!(error.message().contains("has changed"), "{error}");
    }
}

#[test]
fn ranks_and_indexes_work_on_objects() {
    let url = bucket("ranks");
    write(format!("{url}/a"), 0..500, 10_000);
    let shares: Vec<_> =
        (0..3).map(|rank| ids(Dataset::tfrecord(&url).for_rank(rank, 3))).collect();
    assert!(shares.iter().all(|share| share.len() > 150) && shares.concat().into_iter().eq(0..500));

    RecordIndex::open(&url).unwrap().save().unwrap();
    let index = RecordIndex::load(format!("{url}/a*"), [format!("{url}/a.idx")]).unwrap();
    let mut shuffled = ids(index.global_shuffle(1));
    assert!(id(index.get(7)) == 7 && !shuffled.is_sorted());
    shuffled.sort();
    assert!(shuffled.into_iter().eq(0..500));
}

#[tokio::test(flavor = "current_thread")]
async fn public_data_needs_no_keys_over_s3_or_http() {
    write(format!("{}/a", bucket(PUBLIC_BUCKET)), 0..1000, 9000);
    let endpoint = format!("http://127.0.0.1:{}", server::port());
    storage::configure("s3://public", [("endpoint", &*endpoint), ("skip_signature", "true")])
        .unwrap();
    for url in ["s3://public/a*".into(), format!("{endpoint}/public/a?token=1")] {
        assert!(
            ids(Dataset::tfrecord(url).stream().collect::<Vec<_>>().await).into_iter().eq(0..1000)
        );
    }
}

#[test]
fn a_tfds_folder_reads_the_same_from_a_bucket_and_through_a_signed_url() {
    let (bucket, folder) = (bucket(PUBLIC_BUCKET), feedrace::tfds::sample().unwrap());
    for name in storage::children(folder.path()).unwrap() {
        let url = format!("{bucket}/tfds/reach/1.0.0/{name}");
        let (draft, mut file) = feedrace::io::Draft::create(url.as_ref(), true).unwrap();
        std::io::copy(&mut std::fs::File::open(folder.path().join(name)).unwrap(), &mut file)
            .unwrap();
        draft.publish().unwrap();
    }
    let episodes = |tfds: Result<Tfds>| {
        let tfds = tfds.unwrap();
        assert!(!format!("{tfds:?}").contains("SECRET"));
        tfds.split("train[20%:90%]").iter().collect::<Result<Vec<_>>>().unwrap()
    };
    let local = episodes(Tfds::open(folder.path()));
    let signed = format!(
        "http://127.0.0.1:{}/public/tfds/reach/1.0.0/dataset_info.json?token=SECRET/PART",
        server::port()
    );
    assert_eq!(local.len(), 7);
    assert_eq!(episodes(Tfds::find("reach:1.*.*", format!("{bucket}/tfds"))), local);
    assert_eq!(episodes(Tfds::open(signed)), local);
}

#[test]
fn urls_that_are_signed_one_by_one_share_their_connections() {
    write(format!("{}/signed/a", bucket(PUBLIC_BUCKET)), 0..1, 9);
    let (port, proxy) = Proxy::default().start(server::port());
    for n in 0..50 {
        let url = format!("http://127.0.0.1:{port}/public/signed/a?token={n}");
        assert_eq!(ids(Dataset::tfrecord(url)), [0]);
    }
    assert!(proxy.gets.lock().unwrap()[49].contains("token=49"));
    assert!(proxy.connections.load(SeqCst) < 25);
}

#[test]
fn no_object_is_written_where_a_folder_is() {
    let bucket = bucket("folders");
    write(format!("{bucket}/day=1/a"), 0..1, 9);
    assert_eq!(ids(Dataset::tfrecord(format!("{bucket}/da?=1/*"))), [0]);
    for name in ["", "day=1", "new/"] {
        let refused = WriteOptions::new().overwrite(true).create(format!("{bucket}/{name}"));
        assert_eq!(refused.unwrap_err().message(), "this is a folder; name a file in it");
    }
}

#[test]
fn async_closures_may_block_for_storage() {
    let url = format!("{}/a", bucket("blocking"));
    write(&url, 0..1, 9);
    let read =
        Dataset::from_tensors(url).repeat(200).map_async(100, async |url| storage::read(url));
    assert_eq!(read.reduce(0, |bytes, file| bytes + file.len()).unwrap(), 200 * 29);
}

#[test]
fn credentials_show_in_no_error_and_no_checkpoint() {
    let url = format!("{}/a", bucket("secrets"));
    write(&url, 0..1, 9);
    let checkpoint =
        serde_json::to_string(&Dataset::tfrecord(&url).iter().checkpoint().unwrap()).unwrap();
    bucket_at(
        server::port(),
        "secrets",
        &[("secret_access_key", "WRONGSECRET"), ("token", "SECRETTOKEN")],
    );
    let signed =
        format!("http://me:SECRET@127.0.0.1:{}/secrets/a?signature=SECRET", server::port());
    for url in [
        &url,
        "s3://secrets/*",
        "s3://secrets/",
        &signed,
        "s3://me:SECRET/PART@secrets/a",
        "az://c//f?sig=SECRET",
    ] {
        let shown = format!(
            "{0} {0:?} {1:?}",
            first_error(Dataset::tfrecord(url)),
            feedrace::Files::from(url)
        );
        assert!(!shown.contains("SECRET") && !shown.contains(ACCESS_KEY), "{shown}");
    }
    assert!(!checkpoint.contains("SECRET") && !checkpoint.contains(ACCESS_KEY));
}

#[test]
fn the_command_takes_keys_from_the_environment_or_a_profile() {
    write(format!("{}/a", bucket("command")), 0..7, 9);
    let (home, endpoint) =
        (tempfile::tempdir().unwrap(), format!("http://127.0.0.1:{}", server::port()));
    let (credentials, config) = (home.path().join("credentials"), home.path().join("config"));
    let keys =
        format!("[work]\naws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n");
    std::fs::write(&credentials, keys).unwrap();
    std::fs::write(&config, "[profile work]\nregion = eu-west-1\n").unwrap();
    let by_keys = [("AWS_ACCESS_KEY_ID", ACCESS_KEY), ("AWS_SECRET_ACCESS_KEY", SECRET_KEY)];
    for variables in [by_keys.as_slice(), &[("AWS_PROFILE", "work")]] {
        let output = Command::new(env!("CARGO_BIN_EXE_feedrace"))
            .args(["count", "s3://command"])
            .env_clear()
            .envs([("AWS_SHARED_CREDENTIALS_FILE", &credentials), ("AWS_CONFIG_FILE", &config)])
            // Should the keys be missed, no real host is asked in their place.
            .envs([("AWS_ENDPOINT_URL", &endpoint), ("AWS_METADATA_ENDPOINT", &endpoint)])
            .envs(variables.iter().copied())
            .output()
            .unwrap();
        assert_eq!(output.stdout, b"7\n", "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn the_command_converts_from_and_to_urls() {
    let (bucket, endpoint) = (bucket("convert"), format!("http://127.0.0.1:{}", server::port()));
    let mut writer = RecordWriter::create(format!("{bucket}/in")).unwrap();
    (0..3).for_each(|id| writer.write_message(&Example::new().with("id", id)).unwrap());
    writer.finish().unwrap();
    let run = |call: &str, status| {
        let output = Command::new(env!("CARGO_BIN_EXE_feedrace"))
            .args(call.replace('~', &bucket).split(' '))
            .env_clear()
            .envs([("AWS_ACCESS_KEY_ID", ACCESS_KEY), ("AWS_SECRET_ACCESS_KEY", SECRET_KEY)])
            .envs([("AWS_ENDPOINT_URL", &endpoint), ("AWS_METADATA_ENDPOINT", &endpoint)])
            .output()
            .unwrap();
        let said = String::from_utf8_lossy_owned([output.stdout, output.stderr].concat());
        assert_eq!(output.status.code(), Some(status), "{call}: {said}");
        said
    };
    run("convert ~/in -o ~/a.csv.gz", 0);
    run("convert ~/a.csv.gz -o ~/b.parquet", 0);
    run("convert ~/b.parquet -o ~/c.jsonl", 0);
    run("convert ~/c.jsonl -o ~/d@2.gz", 0);
    run("shuffle ~/d@2.gz -o ~/e", 0);
    assert_eq!(run("count ~/e", 0), "3\n");
    assert_eq!(run("convert ~/d@2.gz --to csv -o -", 0), "id\n0\n2\n1\n");
    assert!(run("convert ~/in -o ~/c.jsonl", 2).contains("--force"));
    assert!(run("convert ~/in -fo ~/in", 2).contains("also an input"));
    run("convert ~/in -fo ~/c.jsonl", 0);
}
