//! Writes and reads `journal.jsonl`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::{
    Ending, Episode, Error, Event, Item, PluginLimits, Result, Results, RunEvent, Stage, now_ms,
};

/// The most that a suite can let one plugin put out.
const MAX_LINE_MB: u64 = PluginLimits::MOST_OUTPUT_MB as u64;

/// Either `run`, or `episode` and `event`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<R, E> {
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<R>,
    #[serde(skip_serializing_if = "Option::is_none")]
    episode: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<E>,
}

impl Line<&RunEvent, &Event> {
    fn write_to(&self, buffer: &mut Vec<u8>) {
        serde_json::to_writer(&mut *buffer, self).expect("events have only string keys");
        buffer.push(b'\n');
    }
}

/// The append-only file that episodes share.
pub struct Journal {
    path: PathBuf,
    file: File,
    /// Set by a failed write, after which nothing may follow what could be half a line.
    failure: Mutex<Option<String>>,
    unsynced: AtomicBool,
}

impl Journal {
    pub(crate) fn new(path: PathBuf, file: File) -> Self {
        Self { path, file, failure: Mutex::default(), unsynced: AtomicBool::default() }
    }

    pub fn note(&self, event: &RunEvent) -> Result<()> {
        let mut line = Vec::new();
        Line { run: Some(event), episode: None, event: None }.write_to(&mut line);
        self.append(&line)
    }

    /// Makes what was written survive a power cut. It survives a kill without this.
    pub fn sync(&self) -> Result<()> {
        if self.unsynced.swap(false, Ordering::Relaxed) {
            self.file.sync_data().map_err(Error::at(&self.path))?;
        }
        Ok(())
    }

    fn append(&self, lines: &[u8]) -> Result<()> {
        let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        if failure.is_none() {
            *failure = (&self.file).write_all(lines).err().map(|error| error.to_string());
            self.unsynced.store(true, Ordering::Relaxed);
        }
        failure.as_deref().map_or(Ok(()), |why| Err(Error::at(&self.path)(io::Error::other(why))))
    }
}

/// Builds an episode from events, and holds their lines until they are flushed.
pub struct Recorder {
    episode: Episode,
    pending: Vec<u8>,
}

impl Recorder {
    pub fn open(index: u64, item: Item, replicate: u32) -> Self {
        let episode = Episode { index, ..Episode::default() };
        let mut recorder = Self { episode, pending: Vec::with_capacity(1024) };
        recorder.note(Event::Opened { item, replicate, at_ms: now_ms() });
        recorder
    }

    pub fn episode(&self) -> &Episode {
        &self.episode
    }

    /// Panics on an event that a reader would reject, so that none is ever written.
    pub fn note(&mut self, event: Event) {
        let line = Line { run: None, episode: Some(self.episode.index), event: Some(&event) };
        line.write_to(&mut self.pending);
        self.episode.apply(event).expect("the engine writes well-formed episodes");
    }

    /// Copies a stage that took place elsewhere: all that a judge or the digest can see of it.
    pub fn adopt(&mut self, stage: Stage, was: Option<Results>) {
        let Stage { name, counting, ms, .. } = stage;
        if !name.is_empty() {
            self.note(Event::Judging { judge: name, counting });
        }
        self.note(Event::Adopted { was });
        stage.records.into_iter().for_each(|record| self.note(Event::Record(record)));
        stage.toolsets.into_iter().for_each(|tools| self.note(Event::Tools(tools)));
        for (number, call) in (0..).zip(stage.calls) {
            let answer = call.answer().cloned();
            self.note(Event::Asked(call.request));
            answer
                .into_iter()
                .for_each(|answer| self.note(Event::Recalled { call: number, answer }));
        }
        let consulted = |what| Event::Consulted { what: Box::new(what), ms: 0 };
        let ending = stage.ending.map(|ending| match ending {
            Ending::Played(output) => Event::Played { output, ms },
            Ending::Judged(verdict) => Event::Judged { verdict, ms },
            Ending::Broke(breakage) => Event::Broke { breakage, ms },
        });
        (stage.consultations.into_iter().map(consulted))
            .chain(stage.checks.into_iter().map(Event::Check))
            .chain(stage.reached.map(Event::Reached))
            .chain(stage.state.map(Event::State))
            .chain(stage.why_ended.map(Event::Ending))
            .chain((!stage.printed.is_empty()).then_some(Event::Printed(stage.printed)))
            .chain(ending)
            .for_each(|event| self.note(event));
    }

    /// Ends it without writing it anywhere.
    pub fn into_episode(self, finished: bool) -> Episode {
        Episode { finished, ..self.episode }
    }

    pub fn flush(&mut self, journal: &Journal) -> Result<()> {
        journal.append(&self.pending)?;
        self.pending.clear();
        self.pending.shrink_to(1024);
        Ok(())
    }

    pub fn close(mut self, finished: bool, journal: &Journal) -> Result<Episode> {
        self.note(Event::Closed { finished });
        self.flush(journal)?;
        Ok(self.episode)
    }
}

#[derive(Debug)]
pub enum Entry {
    Run(RunEvent),
    Episode(Box<Episode>),
}

/// Streams a journal, holding only the episodes that are open at each point.
///
/// Episodes come in the order in which they ended. Those that a kill left open come last.
pub struct Entries {
    path: PathBuf,
    reader: BufReader<File>,
    line: Vec<u8>,
    line_number: u64,
    open: BTreeMap<u64, Box<Episode>>,
    is_skimming: bool,
}

impl Entries {
    pub(crate) fn new(path: PathBuf, file: File) -> Self {
        let reader = BufReader::with_capacity(1 << 16, file);
        Self {
            path,
            reader,
            line: Vec::new(),
            line_number: 0,
            open: BTreeMap::new(),
            is_skimming: false,
        }
    }

    /// Gives each attempt as it opens, with only its item, and parses no other line.
    pub(crate) fn skimmed(self) -> Self {
        Self { is_skimming: true, ..self }
    }

    fn read(&mut self) -> Result<Option<Entry>> {
        loop {
            self.line.clear();
            self.line_number += 1;
            let read = (&mut self.reader).take(MAX_LINE_MB << 20).read_until(b'\n', &mut self.line);
            if read.map_err(Error::at(&self.path))? as u64 == MAX_LINE_MB << 20 {
                let detail = format!("line {} is longer than {MAX_LINE_MB} MB", self.line_number);
                return Err(Error::malformed(&self.path, detail));
            }
            // A kill can tear the last line, which then never happened.
            if !self.line.ends_with(b"\n") {
                return Ok(self.open.pop_first().map(|(_, episode)| Entry::Episode(episode)));
            }
            if self.is_skimming && !is_opening(&self.line) {
                continue;
            }
            match self.take_line() {
                Ok(None) => {}
                Ok(entry) => return Ok(entry),
                Err(why) => {
                    let detail = format!("line {}: {why}", self.line_number);
                    return Err(Error::malformed(&self.path, detail));
                }
            }
        }
    }

    fn take_line(&mut self) -> std::result::Result<Option<Entry>, String> {
        // Checking the whole line at once is quicker than checking each of its strings.
        let line = str::from_utf8(&self.line).map_err(|error| error.to_string())?;
        let line: Line<Box<RunEvent>, Event> =
            serde_json::from_str(line).map_err(|e| e.to_string())?;
        let (index, event) = match line {
            Line { run: Some(event), episode: None, event: None } => {
                return Ok(Some(Entry::Run(*event)));
            }
            Line { run: None, episode: Some(index), event: Some(event) } => (index, event),
            _ => return Err("it is neither a run's event nor an episode's".into()),
        };
        let mut ended = None;
        if matches!(event, Event::Opened { .. }) {
            ended = self.open.insert(index, Box::new(Episode { index, ..Episode::default() }));
        }
        let closes = self.is_skimming || matches!(event, Event::Closed { .. });
        self.open.get_mut(&index).ok_or("its episode is not open")?.apply(event)?;
        if closes {
            ended = self.open.remove(&index);
        }
        Ok(ended.map(Entry::Episode))
    }
}

/// As [`Recorder`] writes it.
fn is_opening(line: &[u8]) -> bool {
    let event = line.iter().position(|byte| *byte == b',').map(|comma| &line[comma..]);
    event.is_some_and(|event| event.starts_with(br#","event":{"opened":"#))
}

impl Iterator for Entries {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
