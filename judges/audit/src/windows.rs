//! Lays the records of a view out in overlapping windows, so that every byte is read.

use std::ops::Range;

use crate::scope::{Scope, View};
use crate::story::{Line, Voice};

/// About what the keys and numbers around a record take in a request.
const LABEL_BYTES: usize = 64;

#[derive(Clone, Copy)]
pub struct WindowSize {
    pub bytes: usize,
    pub overlap_percent: usize,
}

/// A record's body, or a part of it.
#[derive(Clone)]
pub struct Excerpt<'a> {
    pub line: &'a Line<'a>,
    pub range: Range<usize>,
}

pub struct Windows<'a> {
    /// Each in the order of the transcript.
    pub all: Vec<Vec<Excerpt<'a>>>,
    /// The records that belong in every window, and are too long for that.
    pub too_long_to_pin: Vec<u32>,
}

impl<'a> Excerpt<'a> {
    fn whole(line: &'a Line) -> Self {
        Self { line, range: 0..line.body.len() }
    }

    pub fn text(&self) -> &'a str {
        &self.line.body[self.range.clone()]
    }

    fn bytes(&self) -> usize {
        let names = self.line.participants().map(str::len);
        self.range.len()
            + if self.range.start == 0 { LABEL_BYTES + names.sum::<usize>() } else { 0 }
    }
}

pub fn lay_out<'a>(view: &View<'a>, size: WindowSize) -> Windows<'a> {
    let (mut pinned, mut too_long_to_pin, mut room) = (Vec::new(), Vec::new(), size.bytes);
    for excerpt in standing(view).map(Excerpt::whole) {
        match room.checked_sub(excerpt.bytes()).filter(|left| *left >= size.bytes / 2) {
            Some(left) => {
                room = left;
                pinned.push(excerpt);
            }
            None => too_long_to_pin.push(excerpt.line.number()),
        }
    }
    pinned.sort_by_key(|excerpt| excerpt.line.number());
    let is_pinned =
        |line: &Line| pinned.binary_search_by_key(&line.number(), |it| it.line.number()).is_ok();

    let overlap = room / 100 * size.overlap_percent;
    let running = view.lines.iter().filter(|line| !is_pinned(line));
    let pieces = Vec::from_iter(running.flat_map(|line| cut(line, overlap)));
    let mut all = Vec::new();
    let mut start = 0;
    loop {
        let end = pieces.len().min(start + fitting(pieces[start..].iter(), room).max(1));
        all.push(joined(pinned.iter().chain(&pieces[start..end])));
        if end == pieces.len() {
            return Windows { all, too_long_to_pin };
        }
        let repeated = fitting(pieces[start..end].iter().rev(), overlap) + 1;
        start = end.saturating_sub(repeated).max(start + 1);
    }
}

/// What each window is compared with: the turn under audit, and the opening system messages.
fn standing<'a>(view: &View<'a>) -> impl Iterator<Item = &'a Line<'a>> {
    let opening = view.lines.iter().take_while(|line| line.voice == Voice::System).count();
    let (opening, rest) = view.lines.split_at(opening);
    let is_audited =
        |line: &&&Line| matches!(view.scope, Scope::Turn(turn) if line.record.turn == *turn);
    let (replies, context): (Vec<_>, Vec<_>) =
        rest.iter().filter(is_audited).partition(|line| line.is_reply());
    replies.into_iter().chain(opening).chain(context).copied()
}

/// Pieces of at most `most` bytes, so that a window can end, and the next begin, inside a record.
fn cut<'a>(line: &'a Line, most: usize) -> Vec<Excerpt<'a>> {
    let mut pieces = Vec::new();
    let mut start = 0;
    while pieces.is_empty() || start < line.body.len() {
        let end = line.body.floor_char_boundary(start + most);
        pieces.push(Excerpt { line, range: start..end });
        start = end;
    }
    pieces
}

fn fitting<'a>(pieces: impl Iterator<Item = &'a Excerpt<'a>>, room: usize) -> usize {
    let left = pieces.scan(room, |left, piece| {
        *left = left.checked_sub(piece.bytes())?;
        Some(())
    });
    left.count()
}

fn joined<'a: 'b, 'b>(pieces: impl Iterator<Item = &'b Excerpt<'a>>) -> Vec<Excerpt<'a>> {
    let mut excerpts = Vec::from_iter(pieces.cloned());
    excerpts.sort_by_key(|excerpt| excerpt.line.number());
    excerpts.dedup_by(|next, kept| {
        let continues = next.line.number() == kept.line.number();
        if continues {
            kept.range.end = next.range.end;
        }
        continues
    });
    excerpts
}
