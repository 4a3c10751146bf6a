//! A real S3 server on loopback: SeaweedFS, which `scripts/s3-env` puts on the path.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use feedrace::storage;

pub(crate) const ACCESS_KEY: &str = "STATICACCESSKEY";
pub(crate) const SECRET_KEY: &str = "STATICSECRETKEY";
/// Anyone may read this one.
pub(crate) const PUBLIC_BUCKET: &str = "public";

/// The shell outlives this process only until its input closes, and takes the server with it.
const SCRIPT: &str = r#"folder=$(mktemp -d) && cd "$folder" && printf %s "$IDENTITIES" > s3.json
weed server -dir=. -s3.config=s3.json "$@" > log 2>&1 & read -r _; kill -9 $!; rm -rf "$folder""#;

struct Server {
    port: u16,
    filer_port: u16,
    _shell: Child,
}

static SERVER: LazyLock<Server> = LazyLock::new(start);

/// The server's port. It starts on first use.
pub(crate) fn port() -> u16 {
    SERVER.port
}

/// To SeaweedFS, a bucket is a folder of its filer.
fn create_bucket(name: &str) {
    let mut filer = TcpStream::connect(("127.0.0.1", SERVER.filer_port)).unwrap();
    write!(filer, "POST /buckets/{name}/ HTTP/1.0\r\nContent-Length: 0\r\n\r\n").unwrap();
    let response = std::io::read_to_string(filer).unwrap();
    assert!(response.contains(" 201 ") || response.contains("exists"), "{response}");
}

/// Points a bucket at the server, or at a proxy before it, and gives its URL.
pub(crate) fn bucket_at(port: u16, name: &str, more: &[(&str, &str)]) -> String {
    create_bucket(name);
    let (url, endpoint) = (format!("s3://{name}"), format!("http://127.0.0.1:{port}"));
    let options = [
        ("endpoint", &*endpoint),
        ("access_key_id", ACCESS_KEY),
        ("secret_access_key", SECRET_KEY),
    ];
    storage::configure(&url, options.iter().chain(more).copied()).unwrap();
    url
}

fn start() -> Server {
    let version = Command::new("weed").arg("version").output();
    version.expect("these tests need SeaweedFS's `weed`; `source scripts/s3-env` installs it");
    let services = ["master", "volume", "filer", "s3"];
    let listeners = [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let ports = listeners.map(|listener| listener.local_addr().unwrap().port());
    let port_options = services.iter().zip(ports.chunks(2)).flat_map(|(service, ports)| {
        [format!("-{service}.port={}", ports[0]), format!("-{service}.port.grpc={}", ports[1])]
    });
    let identities = serde_json::json!({ "identities": [
        { "name": "tests", "actions": ["Admin"], "credentials": [{ "accessKey": ACCESS_KEY, "secretKey": SECRET_KEY }] },
        { "name": "anonymous", "actions": [format!("Read:{PUBLIC_BUCKET}"), format!("List:{PUBLIC_BUCKET}")] },
    ]});
    let shell = Command::new("sh")
        .args([
            "-c",
            SCRIPT,
            "sh",
            "-s3",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-s3.port.iceberg=0",
        ])
        .args([
            "-master.telemetry=false",
            "-master.peers=none",
            "-master.volumeSizeLimitMB=1024",
            "-volume.max=200",
        ])
        .args(["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"])
        .args(port_options)
        .env("IDENTITIES", identities.to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
    let (server, began) =
        (Server { port: ports[6], filer_port: ports[4], _shell: shell.unwrap() }, Instant::now());
    while [server.port, server.filer_port]
        .iter()
        .any(|&port| TcpStream::connect(("127.0.0.1", port)).is_err())
    {
        assert!(began.elapsed() < Duration::from_secs(120), "the S3 server has not started");
        std::thread::sleep(Duration::from_millis(50));
    }
    server
}
