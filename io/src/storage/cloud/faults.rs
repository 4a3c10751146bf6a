//! Errors of `object_store` in words that are safe to show.

use feedrace_ops::{Error, error, without_credentials};
use object_store::Error as Fault;

/// A request's URL may be signed, and a refusal's body may quote keys and tokens. So only the
/// body's error code is kept, and the fault itself is not kept as a cause.
pub(super) fn explain(fault: Fault) -> Error {
    let text = fault.to_string();
    let (summary, body) = text.split_at(body_start(&text));
    let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<'));
    let code = code.map(|(code, _)| format!(" ({code})")).unwrap_or_default();
    match fault {
        Fault::NotFound { .. } => error!(Io, "there is no such object{code}"),
        Fault::PermissionDenied { .. } | Fault::Unauthenticated { .. } => {
            error!(Io, "access is denied{code}; check the credentials, or ask for anonymous access")
        }
        Fault::UnknownConfigurationKey { key, .. } => {
            error!(InvalidArgument, "there is no option {key:?}")
        }
        _ => {
            let words: Vec<_> = summary.split_whitespace().map(without_credentials).collect();
            let causes = std::iter::successors(Some(&fault as &dyn std::error::Error), |error| {
                error.source()
            });
            let root = causes.filter(|cause| cause.is::<std::io::Error>()).last();
            let root = root.map(|cause| format!(": {cause}")).unwrap_or_default();
            error!(Io, "{}{code}{root}", words.join(" ").trim_end_matches(':'))
        }
    }
}

/// A body in plain text shows only by what `object_store` writes before it.
fn body_start(text: &str) -> usize {
    let after_status = |lead: &str| {
        let status = text.find(lead)? + lead.len();
        Some(status + text[status..].find(':')?)
    };
    let plain = ["status code: ", "error response"].into_iter().filter_map(after_status);
    plain.chain(text.find(['<', '{', '\n'])).min().unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neither_a_signed_url_nor_a_body_is_shown() {
        let source =
            "GET https://me:SECRET@host/key?sig=SECRET failed: <Code>Slow</Code><Key>SECRET</Key>";
        let error = explain(Fault::Generic { store: "S3", source: source.into() });
        assert_eq!(error.message(), "Generic S3 error: GET https://host/key failed (Slow)");
    }

    #[test]
    fn a_body_in_plain_text_is_not_shown() {
        for refusal in ["non-2xx status code: 400 Bad Request", "error response"] {
            let source = format!("Server returned {refusal}: cannot GET /key?sig=SECRET");
            let error = explain(Fault::Generic { store: "S3", source: source.into() });
            assert_eq!(error.message(), format!("Generic S3 error: Server returned {refusal}"));
        }
    }
}
