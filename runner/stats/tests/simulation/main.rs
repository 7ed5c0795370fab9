//! Error rates over simulated nights. `--nocapture` prints the tables of `docs/statistics.md`.

mod cases;
mod false_alarms;
mod night;
mod power;
mod table;
