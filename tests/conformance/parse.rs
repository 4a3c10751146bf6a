//! `parse.jsonl`. Each case goes through the parser, and through every way a pipeline can batch.

use feedrace::Described;
use feedrace::prelude::*;
use serde_json::Value;

use crate::tensor_json::{assert_same, kind_name, records};

pub(crate) fn run(case: &Value) {
    let spec = match Spec::from_json(&case["spec"].to_string()) {
        Ok(spec) => spec,
        Err(error) => return check(case, Err(error)),
    };
    assert_eq!(Spec::from_json(&spec.to_json()).unwrap().to_json(), spec.to_json());
    let records = records(&case["records"]);
    let mut parser = Parser::new(&spec).unwrap();
    let dataset = Dataset::from_iter(records.clone());
    let first = |parsed: Dataset<Features>| {
        let outcome = parsed.iter().next().unwrap();
        outcome.inspect(|features| features.check(parsed.element_spec().unwrap()).unwrap())
    };

    if case["batched"] == false {
        check(case, parser.parse(&records[0]).map_err(|error| error.at_record(0)));
        return check(case, first(dataset.parse(spec)));
    }
    // The second time shows that nothing is left over from the first.
    check(case, parser.parse_batch(&records));
    check(case, parser.parse_batch(&records));
    if !records.is_empty() {
        let parsed = dataset.clone().parse(spec.clone());
        check(case, first(parsed.clone().batch(records.len())));
        check(case, first(parsed.map(|unfused| unfused).batch(records.len())));
        check(case, first(dataset.batch(records.len()).parse(spec)));
    }
}

#[track_caller]
fn check(case: &Value, outcome: Result<Features>) {
    let Some(expected) = case.get("error") else {
        return assert_same(&outcome.unwrap(), &case["expect"]);
    };
    let error = outcome.unwrap_err();
    assert_eq!(kind_name(error.kind()), expected["kind"], "{error}");
    if expected.get("feature").is_some() || error.kind() == ErrorKind::Malformed {
        assert_eq!(error.feature(), expected["feature"].as_str(), "{error}");
    }
    if expected.get("record").is_some() || error.kind() == ErrorKind::BadSpec {
        assert_eq!(error.record(), expected["record"].as_u64(), "{error}");
    }
}
