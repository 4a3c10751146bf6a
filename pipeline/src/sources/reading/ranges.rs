//! Reads an object in order, through several requests at a time.
//!
//! Each asks for a bounded range and is read to its end at once. So no connection waits for the
//! consumer, and a dropped one costs little.

use std::collections::VecDeque;
use std::ops::Range;

use feedrace_io::storage::Object;
use feedrace_ops::{Bytes, Result};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::supply::BLOCK_SIZE;
use crate::exec::Claim;
use crate::stage::Pass;

const RANGE_SIZE: u64 = 4 << 20;
/// What the objects that are being read side by side request ahead. Those that wait their turn
/// request half as much, and those whose reader has had to wait twice as much.
pub(crate) const BYTES_AHEAD: u64 = 128 << 20;
const LEAST_AHEAD: usize = 2;

#[derive(Clone, Copy, PartialEq)]
enum Urgency {
    AwaitingTurn,
    BeingRead,
    FallingBehind,
}

pub(crate) struct Ranges {
    object: Object,
    unrequested: Range<u64>,
    requests: VecDeque<BoxFuture<'static, Result<Bytes>>>,
    arrived: Bytes,
    ahead: usize,
    /// Two are read before the object's turn.
    blocks_given: u64,
    urgency: Urgency,
    claim: Claim,
}

impl Ranges {
    pub(super) fn new(object: Object, bytes: Range<u64>, pass: &Pass) -> Self {
        Self {
            object,
            unrequested: bytes,
            requests: VecDeque::new(),
            arrived: Bytes::new(),
            ahead: (BYTES_AHEAD / RANGE_SIZE) as usize / pass.width(),
            blocks_given: 0,
            urgency: Urgency::AwaitingTurn,
            claim: pass.workers().claim(),
        }
    }

    pub(super) async fn next_block(&mut self) -> Result<Bytes> {
        if self.arrived.is_empty() {
            self.request_more();
            if let Some(mut request) = self.requests.pop_front() {
                self.arrived = match (&mut request).now_or_never() {
                    Some(arrived) => arrived?,
                    None => {
                        if self.urgency == Urgency::BeingRead {
                            self.urgency = Urgency::FallingBehind;
                            self.request_more();
                        }
                        request.await?
                    }
                };
            }
            self.request_more();
        } else if self.urgency == Urgency::AwaitingTurn && self.blocks_given > 1 {
            self.urgency = Urgency::BeingRead;
            self.request_more();
        }
        self.blocks_given += 1;
        Ok(self.arrived.split_to(self.arrived.len().min(BLOCK_SIZE)))
    }

    pub(super) fn is_done(&self) -> bool {
        self.arrived.is_empty() && self.requests.is_empty() && self.unrequested.is_empty()
    }

    fn request_more(&mut self) {
        let ahead = LEAST_AHEAD.max(match self.urgency {
            Urgency::AwaitingTurn => self.ahead / 2,
            Urgency::BeingRead => self.ahead,
            Urgency::FallingBehind => 2 * self.ahead,
        });
        self.note_claim();
        while self.requests.len() < ahead && !self.unrequested.is_empty() && self.claim.has_room() {
            let Range { start, end } = self.unrequested;
            self.unrequested.start = end.min(start + RANGE_SIZE);
            self.requests.push_back(self.object.fetch(start..self.unrequested.start).boxed());
            self.note_claim();
        }
    }

    fn note_claim(&mut self) {
        self.claim.set(self.requests.len() * RANGE_SIZE.min(self.object.size()) as usize);
    }
}
