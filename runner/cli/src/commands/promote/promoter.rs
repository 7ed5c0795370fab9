//! Who promotes, and whether they had a hand in a run.

use std::path::{Path, PathBuf};

use sealbench_ledger::{Run, Signed, author, is_same_author};
use sealbench_record::RunFolder;
use sealbench_record::seal::SEAL;
use sealbench_signature::{
    Error, Key, Signer, beside, check, check_signers, check_text, fingerprint_in,
};

use super::{Refusal, refuse_if};
use crate::commands::sign::unlock;
use crate::failure::Failure;

const SOMEONE_ELSE: &str = "someone else must promote it";
/// Signed only to find the key among the allowed signers. It is kept nowhere.
const PROBE: &[u8] = b"sealbench promoter\n";

pub struct Promoter {
    name: String,
    key: Option<Key>,
    /// The allowed signers, and who they say the promoter is.
    signers: Option<(PathBuf, Result<Signer, Error>)>,
}

impl Promoter {
    pub fn new(key: Option<&Path>, signers: Option<&Path>) -> Result<Self, Failure> {
        let key = key.map(|path| unlock(Key::read(path)?, path)).transpose().map_err(bad_input)?;
        let probe = key.as_ref().map(|key| key.sign(PROBE)).transpose().map_err(bad_input)?;
        signers.map_or(Ok(()), check_signers).map_err(bad_input)?;
        let signers =
            signers.zip(probe).map(|(it, probe)| (it.into(), check_text(&probe, it, PROBE)));
        Ok(Self { name: author(), key, signers })
    }

    pub fn checks_signers(&self) -> bool {
        self.signers.is_some()
    }

    pub(super) fn check_is_no_author(&self, run: &Run) -> Result<(), Refusal> {
        let is_author = run.authors.iter().any(|author| is_same_author(author, &self.name));
        let (name, id) = (&self.name, run.id());
        refuse_if(is_author, format!("you ({name}) authored run {id:.12}; {SOMEONE_ELSE}"))
    }

    /// Whoever signed a run counts as its author. Only `SEAL` is read.
    pub(super) fn check_is_no_signer(&self, run: &RunFolder) -> Result<(), Refusal> {
        let (signature, path) = (beside(run.path()), run.path().display());
        let is_signer = match (&self.signers, &self.key) {
            (Some((_, Err(why))), _) => {
                return Err(Refusal(format!("your key does not count: {why}")));
            }
            (Some((signers, Ok(promoter))), _) => check(&signature, signers, &run.read(SEAL)?)
                .map_err(|why| Refusal(format!("{path}: {why}")))?
                .is_same_as(promoter),
            (None, Some(key)) => fingerprint_in(&signature).is_ok_and(|it| it == key.fingerprint()),
            (None, None) => false,
        };
        refuse_if(is_signer, format!("you signed {path}; {SOMEONE_ELSE}"))
    }

    pub fn sign(&self, statement: &str) -> Result<Option<Signed>, Failure> {
        let Some(key) = &self.key else { return Ok(None) };
        let listed = self.signers.as_ref().and_then(|(_, signer)| signer.as_ref().ok());
        Ok(Some(Signed {
            fingerprint: key.fingerprint(),
            principals: listed.map(|signer| signer.principals.clone()),
            signature: key.sign(statement.as_bytes()).map_err(bad_input)?,
        }))
    }
}

fn bad_input(error: Error) -> Failure {
    Failure::Input { message: error.to_string(), hint: None }
}
