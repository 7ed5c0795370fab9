//! A run's apps, programs and tool servers, and what one episode holds of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use sealbench_outside::{App, Lease, Program, Said, Server, Session, Turn, Visit};
use sealbench_record::{Cast, Endpoint, Fault, Plan, Probe};
use serde_json::Value;
use tokio::sync::{Mutex, OwnedMutexGuard};

#[derive(Default)]
pub struct Outside {
    pub apps: BTreeMap<String, Arc<App>>,
    /// By the role that each plays.
    pub programs: BTreeMap<String, Arc<Program>>,
    pub servers: BTreeMap<String, Arc<Server>>,
    /// Held by the episode that is using an app whose evidence is read.
    turn: Arc<Mutex<()>>,
}

#[derive(Default)]
pub struct Visits {
    apps: BTreeMap<String, Visit>,
    leases: BTreeMap<String, Lease>,
    sessions: BTreeMap<String, Session>,
    _turn: Option<OwnedMutexGuard<()>>,
}

impl Outside {
    pub fn is_empty(&self) -> bool {
        self.apps.is_empty() && self.programs.is_empty()
    }

    /// Waits for all that an episode of this cast must have to itself. Every episode takes them
    /// in one order, and before any of the budget, so none waits for one that waits for it.
    pub async fn begin(&self, plan: &Plan, cast: &Cast) -> Visits {
        let plugins = || cast.plugins().map(|index| &plan.plugins[index]);
        let roles = BTreeSet::from_iter(plugins().flat_map(|plugin| &plugin.models));
        // A run that adopts its plays takes their evidence from the record.
        let inspected = plugins().flat_map(|plugin| &plugin.apps).filter(|_| plan.origin.is_none());
        let mut apps = BTreeSet::from_iter(inspected);
        for role in &roles {
            if let Endpoint::App { name, .. } = &plan.models[*role].endpoint {
                apps.insert(name);
            }
        }
        let mut visits = Visits::default();
        if apps.iter().any(|name| plan.apps[*name].exclusive) {
            visits._turn = Some(self.turn.clone().lock_owned().await);
        }
        for (role, program) in &self.programs {
            if roles.contains(role) {
                visits.leases.insert(role.clone(), program.lease().await);
            }
        }
        visits.apps =
            apps.into_iter().map(|name| (name.clone(), self.apps[name].visit())).collect();
        visits
    }
}

impl Visits {
    /// With what a program printed meanwhile.
    pub async fn say(
        &mut self,
        role: &str,
        endpoint: &Endpoint,
        turn: &Turn<'_>,
        deadline: Duration,
    ) -> (Result<Said, Fault>, String) {
        if let Endpoint::App { name, .. } = endpoint {
            return (self.app(name).say(turn, deadline).await, String::new());
        }
        let lease =
            self.leases.get_mut(role).expect("a granted program is leased as the episode begins");
        (lease.say(turn, deadline).await, lease.take_printed())
    }

    pub async fn probe(&mut self, app: &str, probe: &Probe) -> Result<(Value, bool), Fault> {
        self.app(app).probe(probe).await
    }

    fn app(&mut self, name: &str) -> &mut Visit {
        self.apps.get_mut(name).expect("a granted app is visited as the episode begins")
    }

    pub async fn session(&mut self, outside: &Outside, name: &str) -> Result<&Session, Fault> {
        if !self.sessions.contains_key(name) {
            self.sessions.insert(name.into(), outside.servers[name].connect().await?);
        }
        Ok(&self.sessions[name])
    }

    /// The one among these servers that is connected and has this tool.
    pub fn offering<'a>(
        &self,
        servers: &'a [String],
        tool: &str,
    ) -> Option<(&'a String, &Session)> {
        let mut connected =
            servers.iter().filter_map(|name| Some((name, self.sessions.get(name)?)));
        connected.find(|(_, session)| session.tools().iter().any(|offered| offered.name == tool))
    }
}
