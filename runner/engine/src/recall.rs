//! Answers that are already paid for, by an earlier attempt of this run or by another run.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use sealbench_record::{Answer, Episode, Plan, Record, Remaining, Request, Stage};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub type Key = [u8; 16];

/// They lie in a temporary file, and only their keys in memory.
#[derive(Default)]
pub struct Recall {
    places: HashMap<Key, (u64, u32)>,
    file: Option<File>,
    written: u64,
}

/// Gives the calls of one stage their keys, in the order in which they are made.
#[derive(Default)]
pub struct Keys {
    occurrences: HashMap<Key, u32>,
}

impl Keys {
    /// From the item, replicate, stage, model and request, and how often that was asked before.
    pub fn next(
        &mut self,
        plan: &Plan,
        episode: &Episode,
        stage: &Stage,
        request: &Request,
    ) -> Option<Key> {
        let model = plan.models.get(&request.model)?.identity()?;
        let messages = Vec::from_iter(stage.messages(request).map(|record| &record.message));
        let asked = key(&(
            model.as_bytes(),
            messages,
            stage.tools(request),
            request.max_output_tokens,
            &request.options,
        ));
        let occurrence = self.occurrences.entry(asked).and_modify(|nth| *nth += 1).or_default();
        Some(key(&(&episode.item.id, episode.replicate, &stage.name, asked, occurrence)))
    }
}

fn reading_key(episode: &Episode, stage: &Stage, nth: usize) -> Key {
    key(&(&episode.item.id, episode.replicate, &stage.name, nth))
}

fn key(parts: &impl Serialize) -> Key {
    let hash = blake3::hash(&serde_json::to_vec(parts).expect("requests have only string keys"));
    *hash.as_bytes().first_chunk().expect("a hash is longer than a key")
}

impl Recall {
    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// Keeps an attempt of this run, so that playing it again goes the same way.
    pub fn add_attempt(&mut self, plan: &Plan, episode: &Episode) -> io::Result<()> {
        for stage in episode.stages() {
            for (nth, reading) in stage.readings.iter().enumerate() {
                self.put(reading_key(episode, stage, nth), reading)?;
            }
        }
        self.add_answers(plan, episode, false)
    }

    /// `plan` is that of the run that the episode is from.
    pub fn add_answers(
        &mut self,
        plan: &Plan,
        episode: &Episode,
        is_other_run: bool,
    ) -> io::Result<()> {
        for stage in episode.stages().filter(|stage| !stage.is_adopted) {
            let mut keys = Keys::default();
            for call in &stage.calls {
                let key = keys.next(plan, episode, stage, &call.request);
                let Some((key, answer)) = key.zip(call.answer()) else { continue };
                // The other run may have had another price.
                let usd = answer.usd.filter(|_| !is_other_run);
                let answer = Answer {
                    usd,
                    undelivered: None,
                    reused: answer.reused || is_other_run,
                    ..answer.clone()
                };
                stage.reply(call).map_or(Ok(()), |record| self.put(key, &(record, answer)))?;
            }
        }
        Ok(())
    }

    pub fn answer(&self, key: Key) -> io::Result<Option<(Record, Answer)>> {
        self.get(key)
    }

    /// What the stage was told at its next reading, the last time that it got this far.
    pub fn next_reading(&self, episode: &Episode) -> io::Result<Option<Remaining>> {
        let stage = episode.current();
        if self.is_empty() {
            Ok(None)
        } else {
            self.get(reading_key(episode, stage, stage.readings.len()))
        }
    }

    /// The first value of a key stands.
    fn put(&mut self, key: Key, value: &impl Serialize) -> io::Result<()> {
        if let Entry::Vacant(place) = self.places.entry(key) {
            let (file, json) =
                (self.file.take().map_or_else(tempfile::tempfile, Ok)?, serde_json::to_vec(value)?);
            self.file.insert(file).write_all(&json)?;
            place.insert((self.written, json.len().try_into().map_err(io::Error::other)?));
            self.written += json.len() as u64;
        }
        Ok(())
    }

    fn get<T: DeserializeOwned>(&self, key: Key) -> io::Result<Option<T>> {
        let Some((&(offset, length), file)) = self.places.get(&key).zip(self.file.as_ref()) else {
            return Ok(None);
        };
        let mut json = vec![0; length as usize];
        file.read_exact_at(&mut json, offset)?;
        Ok(Some(serde_json::from_slice(&json)?))
    }
}
