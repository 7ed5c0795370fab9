//! The most that a run could cost, found without calling a model.

use std::collections::BTreeMap;
use std::time::Duration;

use sealbench_record::{Check, Episode, EpisodeLimits, Limit, Remaining, Usd};
use sealbench_sandbox::{Ask, Chat, Halt, Host, Kind, Note, Reply, Told};

use super::{Code, LoadedPlugin, Prepared};
use crate::conversation::{self, Conversation};
use crate::episode::seed;
use crate::role::Role;

impl Prepared {
    /// If every episode is played and no request is sent twice. `None` where some plugin has
    /// neither a limit nor a single call that would bound it, or calls a model without a price.
    pub async fn worst_case(mut self) -> sealbench_record::Result<Option<Usd>> {
        let mut total = Usd(0);
        while let Some(episode) = self.episodes.next().transpose()? {
            for index in self.plan.casts[episode.item.cast].plugins() {
                let Some(most) = self.most_for(&self.plugins[index], &episode).await else {
                    return Ok(None);
                };
                total = total + most;
            }
        }
        Ok(Some(total))
    }

    async fn most_for(&self, loaded: &LoadedPlugin, episode: &Episode) -> Option<Usd> {
        let limits = loaded.limits(&self.plan.limits);
        let mut dearest = Usd(0);
        // What an app or a program spends is outside any bound, as the plan says beside this.
        for role in loaded.pinned.models.iter().filter(|role| self.roles[*role].client().is_some())
        {
            let (input, output) = self
                .roles
                .get(role)?
                .model
                .price
                .as_ref()?
                .dearest(limits.tokens.unwrap_or(u64::MAX));
            dearest = dearest.max(input).max(output);
        }
        if dearest == Usd(0) {
            return Some(dearest);
        }
        let mut rehearsal = Rehearsal { episode, roles: &self.roles, limits, most: Some(Usd(0)) };
        if let Code::Sandboxed(plugin) = &loaded.code
            && loaded.description.calls_once
            && loaded.kind == Kind::Scenario
        {
            let settings = loaded.settings.render(&episode.item).ok()?.to_string();
            plugin.play(settings, seed(self.plan.seed, episode), &mut rehearsal).await;
        } else {
            rehearsal.most = None;
        }
        [rehearsal.most, limits.usd, limits.tokens.map(|tokens| dearest.times(tokens))]
            .into_iter()
            .flatten()
            .min()
    }
}

/// Lets a scenario run as far as its call, and prices that.
struct Rehearsal<'a> {
    episode: &'a Episode,
    roles: &'a BTreeMap<String, Role>,
    limits: EpisodeLimits,
    most: Option<Usd>,
}

impl Host for Rehearsal<'_> {
    fn episode(&self) -> &Episode {
        self.episode
    }

    async fn chat(&mut self, chat: Chat) -> Result<Result<Reply, Limit>, Halt> {
        if let Some(role) = self.roles.get(&chat.model) {
            let stage = &self.episode.play;
            let resolved = Conversation::default().resolve(stage, &chat.model, chat.messages);
            let input = resolved.input_size(
                stage,
                &chat.model,
                &chat.tools,
                &chat.options,
                role.image_tokens(),
            );
            self.most = role
                .bound(&input, conversation::output_cap(&role.model, chat.max_output_tokens))
                .usd;
        }
        Err(Halt::RunStopped)
    }

    fn add(&mut self, _: Note) -> u32 {
        0
    }

    fn check(&mut self, _: Check) {}

    fn left(&mut self) -> Remaining {
        self.limits
    }

    async fn ask(&mut self, ask: Ask) -> Result<Told, Halt> {
        if matches!(ask, Ask::SetState(_) | Ask::SetEnding(_)) {
            return Ok(Told::Nothing);
        }
        self.most = None;
        Err(Halt::RunStopped)
    }

    fn worked(&mut self, _: Duration) -> Result<(), Halt> {
        Ok(())
    }
}
